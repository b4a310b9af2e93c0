"""Times whole training steps. The two sides take turns, since a machine's speed drifts."""

import json
import os
import platform
import re
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

import torch
from torch import Tensor, nn

import networks
from program import CONFIGS, Lamina, Sgd

MODES = ["channels_last", "contiguous", "compile"]
WARMUP_STEPS = 3


@dataclass(frozen=True)
class Workload:
    config: Path
    model: Callable[[], nn.Module]
    batch: tuple[int, ...]
    steps: int
    sgd: Sgd
    loss: str = "cross_entropy"


WORKLOADS = {
    "fashion": Workload(CONFIGS / "fashion-mnist.yaml", networks.fashion, (128, 1, 28, 28), 30, Sgd(0.01)),
    "resnet20": Workload(
        CONFIGS / "models/resnet20.yaml", networks.resnet20, (128, 3, 32, 32), 15, Sgd(0.01)
    ),
    "resnet18": Workload(
        CONFIGS / "models/resnet18.yaml", networks.resnet18, (32, 3, 224, 224), 3, Sgd(0.01)
    ),
    "edsr": Workload(CONFIGS / "models/edsr.yaml", networks.edsr, (16, 3, 48, 48), 3, Sgd(1e-4), "mse"),
}

# Takes so many steps, and returns their median in milliseconds.
Timer = Callable[[int], float]


def time_lamina(lamina: Lamina, workload: Workload, steps: int) -> float:
    settings = [f"train.loss={workload.loss}", f"train.optimizer={json.dumps(workload.sgd.for_lamina())}"]
    result = lamina.run(
        "bench", workload.config, "--train", "--batch", workload.batch[0], "--steps", steps, *settings
    )
    return float(result["median_ms"])


def torch_timer(workload: Workload, mode: str) -> Timer:
    model = workload.model()
    inputs = torch.rand(workload.batch) * 2 - 1
    if mode != "contiguous":
        for parameter in model.parameters():
            if parameter.dim() == 4:
                parameter.data = parameter.data.to(memory_format=torch.channels_last)
        inputs = inputs.to(memory_format=torch.channels_last)
    optimizer = workload.sgd.for_torch(model)
    with torch.no_grad():
        outputs = model(inputs)

    criterion: nn.Module
    if workload.loss == "mse":
        criterion, targets = nn.MSELoss(), torch.rand_like(outputs)
    else:
        criterion, targets = nn.CrossEntropyLoss(), torch.randint(outputs.shape[1], outputs.shape[:1])
    forward: Callable[[Tensor], Tensor] = torch.compile(model) if mode == "compile" else model

    def step() -> float:
        start = time.perf_counter()
        optimizer.zero_grad()
        criterion(forward(inputs), targets).backward()
        optimizer.step()
        return (time.perf_counter() - start) * 1000

    def timer(steps: int) -> float:
        step()  # The other side has just had the caches.
        return median(step() for _ in range(steps))

    for _ in range(WARMUP_STEPS):
        step()
    return timer


def require_same_size(lamina: Lamina, name: str, workload: Workload) -> None:
    ours = lamina.run("inspect", workload.config)["parameters"]
    theirs = sum(parameter.numel() for parameter in workload.model().parameters())
    if ours != theirs:
        sys.exit(f"{name} has {ours} parameters in Lamina, but {theirs} in PyTorch")


def processor() -> str:
    model = re.search(r"^model name\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    name = model[1] if model else platform.machine()
    return f"{name} ({torch.backends.cpu.get_cpu_capability()}), {len(os.sched_getaffinity(0))} cores"


def compare(lamina: Lamina, names: list[str], modes: list[str], rounds: int, steps: int | None) -> None:
    print(f"{processor()}; fp32 on {lamina.threads} threads; PyTorch {torch.__version__}")
    print(f"Milliseconds a training step: medians of {rounds} rounds.\n")
    columns = ["batch", "lamina", *modes, "ratio", "by round"]
    print(f"{'network':<10}" + "".join(f"{column:>15}" for column in columns), flush=True)

    for name in names:
        workload = WORKLOADS[name]
        require_same_size(lamina, name, workload)
        timers: list[Timer] = [partial(time_lamina, lamina, workload)]
        timers += [torch_timer(workload, mode) for mode in modes]
        turns = [[timer(steps or workload.steps) for timer in timers] for _ in range(rounds)]

        medians = [median(times) for times in zip(*turns, strict=True)]
        ratios = [min(turn[1:]) / turn[0] for turn in turns]
        cells = [str(workload.batch[0]), *(f"{value:.1f}" for value in medians)]
        cells += [f"{min(medians[1:]) / medians[0]:.2f}x", f"{min(ratios):.2f} to {max(ratios):.2f}"]
        print(f"{name:<10}" + "".join(f"{cell:>15}" for cell in cells), flush=True)
