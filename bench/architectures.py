"""Seeded random networks, so that speed is also measured on shapes that nothing was tuned for.

A network is a list of layers as a config spells them. That one list gives Lamina's file and PyTorch's module.
"""

import json
import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

CLASSES = 10
ACTIVATIONS: dict[str, Callable[..., nn.Module]] = {
    "relu": nn.ReLU,
    "relu6": nn.ReLU6,
    "leaky_relu": nn.LeakyReLU,
    "silu": nn.SiLU,
    "hard_swish": nn.Hardswish,
}

Layer = dict[str, Any]


@dataclass(frozen=True)
class Architecture:
    batch: tuple[int, ...]
    layers: list[Layer]

    def config(self) -> str:
        lines = ["task: classify", f"train: {{batch: {self.batch[0]}}}", "model:"]
        lines += [f"  input: {list(self.batch[1:])}", "  layers:"]
        lines += ["    - " + json.dumps(layer).replace('"', "") for layer in self.layers]
        return "\n".join(lines) + "\n"

    def module(self) -> nn.Module:
        return Network(self)


class Designer:
    """Each method adds layers that read the named one, and returns the name of the last."""

    def __init__(self, seed: int, inputs: int) -> None:
        self.random = random.Random(seed)
        self.layers: list[Layer] = []
        self.channels = {"input": inputs}
        self.activation = self.random.choice(["relu", "relu", *ACTIVATIONS])
        self.normalised = self.random.random() < 0.8

    def add(self, kind: str, *sources: str, **options: Any) -> str:
        name = f"{kind}_{len(self.layers)}"
        self.layers.append({"type": kind, "name": name, "from": list(sources), **options})
        given = [self.channels[source] for source in sources]
        self.channels[name] = sum(given) if kind == "concat" else options.get("channels", given[0])
        return name

    def conv(self, x: str, channels: int, kernel: int, **options: int) -> str:
        options = {"padding": options.get("dilation", 1) * (kernel // 2), **options}
        y = self.add("conv", x, channels=channels, kernel=kernel, bias=not self.normalised, **options)
        return self.add("batch_norm", y) if self.normalised else y

    def unit(self, x: str, channels: int, kernel: int, **options: int) -> str:
        return self.add(self.activation, self.conv(x, channels, kernel, **options))

    def rejoin(self, branch: str, x: str, kernel: int) -> str:
        return self.add("add", self.conv(branch, self.channels[x], kernel), x)

    def plain(self, x: str) -> str:
        return self.unit(x, self.channels[x], self.random.choice([3, 5, 5, 7]))

    def dilated(self, x: str) -> str:
        return self.unit(x, self.channels[x], 3, dilation=self.random.randint(2, 4))

    def residual(self, x: str) -> str:
        return self.add(self.activation, self.rejoin(self.unit(x, self.channels[x], 3), x, 3))

    def grouped(self, x: str) -> str:
        groups = self.random.choice([2, 3, 4, 8])
        width = groups * max(2, self.channels[x] // groups)
        branch = self.unit(self.unit(x, width, 1), width, 3, groups=groups)
        return self.add(self.activation, self.rejoin(branch, x, 1))

    def inverted(self, x: str) -> str:
        width = self.channels[x] * self.random.randint(2, 4)
        branch = self.unit(self.unit(x, width, 1), width, self.random.choice([3, 3, 5, 7]), groups=width)
        return self.rejoin(branch, x, 1)

    def branches(self, x: str) -> str:
        channels = self.channels[x]
        kernels = self.random.sample([1, 3, 5], self.random.randint(2, 3))
        parts = [self.unit(x, self.random.randint(channels // 4, channels // 2), each) for each in kernels]
        return self.add("concat", *parts)

    def halve(self, x: str, channels: int) -> str:
        way = self.random.choice(["conv", "conv", "separable", "max_pool", "avg_pool"])
        kernel = self.random.choice([3, 3, 5])
        if way == "conv":
            return self.unit(x, channels, kernel, stride=2)
        if way == "separable":
            inputs = self.channels[x]
            return self.unit(self.unit(x, inputs, kernel, stride=2, groups=inputs), channels, 1)
        return self.unit(self.add(way, x, kernel=2), channels, 3)


def design(seed: int) -> Architecture:
    """Every fourth seed gives a network of volumes."""
    volumes = seed % 4 == 3
    designer = Designer(seed, inputs=(3, 1, 3, 2, 5)[seed % 5])
    dice = designer.random
    sides = [dice.randint(17, 33) for _ in range(3)] if volumes else [dice.randint(45, 131) for _ in range(2)]
    kinds = [designer.plain, designer.dilated, designer.residual]
    kinds = dice.sample([*kinds, designer.grouped, designer.inverted, designer.branches], 3)

    channels = dice.randint(9, 21) if volumes else dice.randint(13, 45)
    x = designer.unit("input", channels, dice.choice([3, 5, 7]), stride=dice.randint(1, 2))
    for stage in range(2 if volumes else dice.randint(3, 4)):
        if stage > 0:
            channels = round(channels * dice.uniform(1.4, 2.1))
            x = designer.halve(x, channels)
        for _ in range(dice.randint(1, 2)):
            x = dice.choice(kinds)(x)
    designer.add("dense", designer.add("flatten", designer.add("global_avg_pool", x)), units=CLASSES)
    batch = dice.choice([3, 4, 6] if volumes else [7, 8, 12, 16])
    return Architecture((batch, designer.channels["input"], *sides), designer.layers)


class Add(nn.Module):
    def forward(self, branch: Tensor, x: Tensor) -> Tensor:
        return branch.add_(x)


class Concat(nn.Module):
    def forward(self, *parts: Tensor) -> Tensor:
        return torch.cat(parts, 1)


def module_of(layer: Layer, x: Tensor) -> nn.Module:
    """For an input like `x`. Activations and sums work in place: nothing else reads their input."""

    def spatial(name: str, *arguments: int, **options: int) -> nn.Module:
        module: nn.Module = getattr(nn, f"{name}{x.dim() - 2}d")(*arguments, **options)
        return module

    options = {key: layer[key] for key in ("stride", "padding", "dilation", "groups", "bias") if key in layer}
    makers: dict[str, Callable[[], nn.Module]] = {
        "conv": lambda: spatial("Conv", x.shape[1], layer["channels"], layer["kernel"], **options),
        "batch_norm": lambda: spatial("BatchNorm", x.shape[1]),
        "max_pool": lambda: spatial("MaxPool", layer["kernel"]),
        "avg_pool": lambda: spatial("AvgPool", layer["kernel"]),
        "global_avg_pool": lambda: spatial("AdaptiveAvgPool", 1),
        "dense": lambda: nn.Linear(x.shape[1], layer["units"]),
        "flatten": nn.Flatten,
        "add": Add,
        "concat": Concat,
    }
    kind = layer["type"]
    return ACTIVATIONS[kind](inplace=True) if kind in ACTIVATIONS else makers[kind]()


class Network(nn.Module):
    """Its tensors have the config's names."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.sources = {layer["name"]: layer["from"] for layer in architecture.layers}
        self.last_readers = {source: name for name, sources in self.sources.items() for source in sources}
        values = {"input": torch.zeros(1, *architecture.batch[1:])}
        for layer in architecture.layers:
            inputs = [values[source] for source in layer["from"]]
            module = module_of(layer, inputs[0]).eval()
            self.add_module(layer["name"], module)
            with torch.no_grad():
                values[layer["name"]] = module(*inputs)
        self.train()

    def forward(self, x: Tensor) -> Tensor:
        values = {"input": x}
        for name, module in self.named_children():
            # A value is dropped at its last reader, as it would be in code written by hand.
            inputs = [
                values.pop(source) if self.last_readers[source] == name else values[source]
                for source in self.sources[name]
            ]
            x = values[name] = module(*inputs)
        return x
