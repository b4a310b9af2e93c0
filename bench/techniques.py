"""Compares clipping, accumulation, multipliers, freezing and the weights' average with PyTorch's."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel

from parity import relative_error, report, run_training, tensors_of
from program import Lamina

BATCH, SAMPLES, EPOCHS = 4, 22, 2
RATE, DECAY = 0.1, 0.05
LAYERS = [
    {"type": "conv", "channels": 4, "kernel": 3, "bias": False},
    "batch_norm",
    "tanh",
    {"type": "conv", "channels": 4, "kernel": 3},
    "flatten",
    {"type": "dense", "units": 3},
]


def make_model() -> nn.Sequential:
    norm = nn.BatchNorm2d(4)
    assert norm.running_mean is not None
    nn.init.normal_(norm.running_mean)
    return nn.Sequential(
        nn.Conv2d(2, 4, 3, bias=False), norm, nn.Tanh(), nn.Conv2d(4, 4, 3), nn.Flatten(), nn.Linear(16, 3)
    )


@dataclass(frozen=True)
class Technique:
    """Lamina's `train` keys, and what they mean in PyTorch."""

    keys: dict[str, Any]
    clip: Callable[[nn.Module], object] = lambda _: None
    multipliers: Callable[[str], tuple[float, float]] = lambda _: (1, 1)
    frozen_layers: tuple[int, ...] = ()


TECHNIQUES = [
    Technique({"clip_norm": 0.5}, clip=lambda model: nn.utils.clip_grad_norm_(model.parameters(), 0.5)),
    Technique({"clip_value": 0.05}, clip=lambda model: nn.utils.clip_grad_value_(model.parameters(), 0.05)),
    Technique({"accumulate": 4}),
    Technique(
        {"multipliers": [{"match": "5", "lr": 3}, {"match": "*.bias", "weight_decay": 0}]},
        multipliers=lambda name: (3 if name.startswith("5") else 1, 0 if name.endswith("bias") else 1),
    ),
    Technique({"freeze": ["0", "1"]}, frozen_layers=(0, 1)),
    Technique({"freeze": ["1", "3"]}, frozen_layers=(1, 3)),
    Technique({"ema": 0.8}),
]


def train_torch(technique: Technique, model: nn.Sequential, inputs: Tensor, labels: Tensor) -> nn.Module:
    for place in technique.frozen_layers:
        model[place].eval().requires_grad_(False)
    groups = []
    for name, parameter in model.named_parameters():
        rate, decay = technique.multipliers(name)
        groups.append({"params": parameter, "lr": RATE * rate, "weight_decay": DECAY * decay})
    optimizer = torch.optim.SGD(groups, momentum=0.9)

    def mix(old: Tensor, new: Tensor, earlier: Tensor | int) -> Tensor:
        keep = technique.keys.get("ema", 0)
        return torch.lerp(old.float(), new.float(), (1 - keep) / (1 - keep ** (int(earlier) + 1)))

    average = AveragedModel(model, avg_fn=mix, use_buffers=True)
    for step in torch.arange(SAMPLES).split(BATCH * technique.keys.get("accumulate", 1)) * EPOCHS:
        optimizer.zero_grad()
        for batch in step.split(BATCH):
            loss = nn.functional.cross_entropy(model(inputs[batch]), labels[batch], reduction="sum")
            torch.autograd.backward(loss / len(step))
        technique.clip(model)
        optimizer.step()
        average.update_parameters(model)
    return average.module


def check_technique(lamina: Lamina, technique: Technique) -> bool:
    model = make_model()
    inputs, labels = torch.randn(SAMPLES, 2, 6, 6), torch.randint(3, (SAMPLES,))
    optimizer = {"lr": RATE, "momentum": 0.9, "weight_decay": DECAY}
    config = {
        "model": {"input": [2, 6, 6], "layers": LAYERS},
        "train": {"epochs": EPOCHS, "batch": BATCH, "optimizer": optimizer, **technique.keys},
    }
    start = tensors_of(model)
    ours = run_training(lamina, config, start, inputs, labels).tensors
    theirs = tensors_of(train_torch(technique, model, inputs, labels))
    moves = [torch.cat([(side[name] - start[name]).flatten() for name in start]) for side in (ours, theirs)]
    return report(
        str(technique.keys).translate(str.maketrans("", "", "'{}"))[:47], relative_error(*moves), 2e-5
    )


def check(lamina: Lamina) -> bool:
    agreements = [check_technique(lamina, technique) for technique in TECHNIQUES]
    return all(agreements)
