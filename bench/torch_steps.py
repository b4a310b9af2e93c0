"""PyTorch's side of a comparison: its training step or inference, in each of its modes."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from contest import Contest
from workloads import Workload

MODES = ["channels_last", "contiguous", "compile"]
HALF_TYPES = {"bf16": torch.bfloat16, "fp16": torch.float16}
CHANNELS_LAST = {4: torch.channels_last, 5: torch.channels_last_3d}

Forward = Callable[[Tensor], Any]
Step = Callable[[], object]


def device_of(contest: Contest) -> torch.device:
    return torch.device(contest.lamina.backend if contest.on_cuda else "cpu")


def criterion_of(workload: Workload, outputs: Any) -> Forward:
    """The loss against random targets, for outputs like these."""
    if workload.loss is None:
        return lambda heads: sum(head.square().mean() for head in heads)
    if workload.loss == "mse":
        pictures = torch.rand_like(outputs, dtype=torch.float32)
        return lambda given: nn.functional.mse_loss(given, pictures)
    labels = torch.randint(outputs.shape[1], outputs.shape[:1], device=outputs.device)
    return lambda given: nn.functional.cross_entropy(given, labels)


def training_step(
    contest: Contest, workload: Workload, model: nn.Module, forward: Forward, inputs: Tensor
) -> Step:
    """The batch is on the device already, which spares PyTorch a copy that Lamina makes."""
    device = device_of(contest)
    inputs = inputs.to(device)
    optimizer = workload.sgd.for_torch(model)
    half = HALF_TYPES.get(contest.lamina.precision)
    criterion: Forward | None = None

    def step() -> object:
        nonlocal criterion
        optimizer.zero_grad()
        with torch.autocast(device.type, half, enabled=half is not None):
            outputs = forward(inputs)
            criterion = criterion or criterion_of(workload, outputs)
            loss = criterion(outputs)
        loss.backward()
        optimizer.step()
        return loss.item()  # It waits for the device.

    return step


def inference_step(contest: Contest, model: nn.Module, forward: Forward, inputs: Tensor) -> Step:
    """From the host's memory to the host's memory, as in Lamina."""
    device = device_of(contest)
    dtype = HALF_TYPES.get(contest.lamina.precision, torch.float32)
    model.to(dtype).eval()

    def step() -> object:
        with torch.inference_mode():
            outputs = forward(inputs.to(device).to(dtype))
            return [head.cpu() for head in outputs] if isinstance(outputs, tuple) else outputs.cpu()

    return step


def prepare_step(
    contest: Contest,
    workload: Workload,
    mode: str,
    wrap: Callable[[nn.Module], Forward] = lambda model: model,
) -> Step:
    """The first steps, which compile, choose algorithms and allocate, are taken here."""
    model = workload.model().to(device_of(contest))
    inputs = torch.rand(contest.batch_of(workload), *workload.batch[1:]) * 2 - 1
    if mode != "contiguous":
        for tensor in [inputs, *model.parameters()]:
            if tensor.dim() in CHANNELS_LAST:
                tensor.data = tensor.data.to(memory_format=CHANNELS_LAST[tensor.dim()])
    forward: Forward = torch.compile(model, dynamic=False) if mode == "compile" else wrap(model)
    if contest.training:
        step = training_step(contest, workload, model, forward, inputs)
    else:
        step = inference_step(contest, model, forward, inputs)
    for _ in range(3 if contest.on_cuda else 1):
        step()
    return step
