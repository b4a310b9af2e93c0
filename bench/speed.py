"""Times whole training steps, or inference. The two sides take turns, since a machine's speed drifts."""

import json
import os
import platform
import re
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

import torch
from torch import Tensor, nn

import networks
from program import CONFIGS, Lamina, Sgd

MODES = ["channels_last", "contiguous", "compile"]
HALF_TYPES = {"bf16": torch.bfloat16, "fp16": torch.float16}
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
    "resnet50": Workload(
        CONFIGS / "models/resnet50.yaml", networks.resnet50, (256, 3, 224, 224), 3, Sgd(0.01)
    ),
    "edsr": Workload(CONFIGS / "models/edsr.yaml", networks.edsr, (16, 3, 48, 48), 3, Sgd(1e-4), "mse"),
}

# How many times as fast as PyTorch's eager mode Lamina aims to be on CUDA. In training it also aims to be no
# slower than torch.compile.
TRAINING_TARGETS = {"fashion": 2.0, "resnet20": 2.0, "resnet50": 1.3}
INFERENCE_TARGET = 2.0

# Takes so many steps, and returns their median in milliseconds.
Timer = Callable[[int], float]
Forward = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class Contest:
    lamina: Lamina
    training: bool
    modes: list[str]
    rounds: int
    steps: int | None
    batch: int | None

    @property
    def device(self) -> torch.device:
        """PyTorch's."""
        return torch.device(self.lamina.backend if self.lamina.backend.startswith("cuda") else "cpu")

    def batch_of(self, workload: Workload) -> int:
        return self.batch or (workload.batch[0] if self.training else 1)

    def steps_of(self, workload: Workload) -> int:
        return self.steps or workload.steps * (5 if self.device.type == "cuda" else 1) * (
            1 if self.training else 10
        )


def bench_words(contest: Contest, workload: Workload, steps: int) -> list[object]:
    words: list[object] = [workload.config, "--batch", contest.batch_of(workload), "--steps", steps]
    if contest.training:
        optimizer = json.dumps(workload.sgd.for_lamina())
        words += ["--train", f"train.loss={workload.loss}", f"train.optimizer={optimizer}"]
    return words


def time_lamina(contest: Contest, workload: Workload, steps: int, overrides: Sequence[str] = ()) -> float:
    return float(contest.lamina.run("bench", *bench_words(contest, workload, steps), *overrides)["median_ms"])


def training_step(
    contest: Contest, workload: Workload, model: nn.Module, forward: Forward, inputs: Tensor
) -> Callable[[], object]:
    """The batch is on the device already, which spares PyTorch a copy that Lamina makes."""
    inputs = inputs.to(contest.device)
    optimizer = workload.sgd.for_torch(model)
    half = HALF_TYPES.get(contest.lamina.precision)
    with torch.no_grad():
        outputs = model(inputs)

    criterion: nn.Module
    if workload.loss == "mse":
        criterion, targets = nn.MSELoss(), torch.rand_like(outputs)
    else:
        criterion = nn.CrossEntropyLoss()
        targets = torch.randint(outputs.shape[1], outputs.shape[:1], device=contest.device)

    def step() -> object:
        optimizer.zero_grad()
        with torch.autocast(contest.device.type, half, enabled=half is not None):
            loss = criterion(forward(inputs), targets)
        loss.backward()
        optimizer.step()
        return loss.item()  # It waits for the device.

    return step


def inference_step(
    contest: Contest, model: nn.Module, forward: Forward, inputs: Tensor
) -> Callable[[], object]:
    """From the host's memory to the host's memory, as in Lamina."""
    dtype = HALF_TYPES.get(contest.lamina.precision, torch.float32)
    model.to(dtype).eval()

    def step() -> object:
        with torch.inference_mode():
            return forward(inputs.to(contest.device).to(dtype)).cpu()

    return step


def torch_timer(
    contest: Contest,
    workload: Workload,
    mode: str,
    wrap: Callable[[nn.Module], Forward] = lambda model: model,
) -> Timer:
    model = workload.model().to(contest.device)
    inputs = torch.rand(contest.batch_of(workload), *workload.batch[1:]) * 2 - 1
    if mode != "contiguous":
        for parameter in model.parameters():
            if parameter.dim() == 4:
                parameter.data = parameter.data.to(memory_format=torch.channels_last)
        inputs = inputs.to(memory_format=torch.channels_last)
    forward: Forward = torch.compile(model, dynamic=False) if mode == "compile" else wrap(model)
    if contest.training:
        step = training_step(contest, workload, model, forward, inputs)
    else:
        step = inference_step(contest, model, forward, inputs)

    def timed_step() -> float:
        start = time.perf_counter()
        step()
        return (time.perf_counter() - start) * 1000

    def timer(steps: int) -> float:
        step()  # The other side has just had the caches.
        return median(timed_step() for _ in range(steps))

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


def print_targets(contest: Contest, name: str, ours: float, theirs: dict[str, float]) -> None:
    """Eager is the faster of its memory formats."""
    eager = min((value for mode, value in theirs.items() if mode != "compile"), default=None)
    aims = [("eager", eager, TRAINING_TARGETS.get(name) if contest.training else INFERENCE_TARGET)]
    if contest.training and name in TRAINING_TARGETS:
        aims.append(("compile", theirs.get("compile"), 1.0))
    for rival, value, target in aims:
        if value is not None and target is not None:
            verdict = "met" if value / ours >= target else "MISSED"
            print(f"  {value / ours:.2f}x {rival}; the target is {target}x: {verdict}", flush=True)


def compare(contest: Contest, names: list[str]) -> None:
    lamina = contest.lamina
    on_cuda = contest.device.type == "cuda"
    # By default PyTorch lets cuDNN use TF32, even in fp32.
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = lamina.precision != "fp32"
    torch.backends.cudnn.benchmark = True
    machine = torch.cuda.get_device_name(contest.device) if on_cuda else processor()
    print(f"{machine}; {lamina.precision} on {lamina.threads} threads; PyTorch {torch.__version__}")
    unit = "a training step" if contest.training else "an inference"
    print(f"Milliseconds {unit}: medians of {contest.rounds} rounds.\n")
    columns = ["batch", "lamina", *contest.modes, "ratio", "by round"]
    print(f"{'network':<10}" + "".join(f"{column:>15}" for column in columns), flush=True)

    for name in names:
        workload = WORKLOADS[name]
        require_same_size(lamina, name, workload)
        timers: list[Timer] = [partial(time_lamina, contest, workload)]
        timers += [torch_timer(contest, workload, mode) for mode in contest.modes]
        turns = [[timer(contest.steps_of(workload)) for timer in timers] for _ in range(contest.rounds)]

        ours, *theirs = (median(times) for times in zip(*turns, strict=True))
        ratios = [min(turn[1:]) / turn[0] for turn in turns]
        cells = [str(contest.batch_of(workload)), *(f"{value:.2f}" for value in [ours, *theirs])]
        cells += [f"{min(theirs) / ours:.2f}x", f"{min(ratios):.2f} to {max(ratios):.2f}"]
        print(f"{name:<10}" + "".join(f"{cell:>15}" for cell in cells), flush=True)
        if on_cuda:
            print_targets(contest, name, ours, dict(zip(contest.modes, theirs, strict=True)))
