"""Times whole training steps, or inference, against PyTorch."""

import sys
from functools import partial

import torch

from contest import Contest
from program import Lamina
from tables import Summary, lead_by_round, lead_over, median_cell, print_head, print_row, processor
from timing import Timer, Turns, take_turns, timer_of
from torch_steps import device_of, prepare_step
from workloads import Workload, family_of, workload_of

# How many times as fast as PyTorch's eager mode Lamina aims to be on CUDA. In training it also aims to be no
# slower than torch.compile.
TRAINING_TARGETS = {"fashion": 2.0, "resnet20": 2.0, "resnet50": 1.3}
INFERENCE_TARGET = 2.0
# On the CPU, where steps take seconds, a mode that is this much slower than another in a trial step retires.
HOPELESS = 1.25


def require_same_size(lamina: Lamina, name: str, workload: Workload) -> None:
    ours = lamina.run("inspect", workload.config)["parameters"]
    theirs = sum(parameter.numel() for parameter in workload.model().parameters())
    if ours != theirs:
        sys.exit(f"{name} has {ours} parameters in Lamina, but {theirs} in PyTorch")


def race(contest: Contest, workload: Workload) -> Turns:
    """A mode that retired has only the time of its trial."""
    modes = {mode: timer_of(prepare_step(contest, workload, mode)) for mode in contest.modes}
    trials = {mode: timer(1) for mode, timer in modes.items()}
    best = min(trials.values())
    timers: dict[str, Timer] = {"Lamina": partial(contest.time_lamina, workload)}
    timers |= {
        mode: modes[mode] for mode, trial in trials.items() if contest.on_cuda or trial < HOPELESS * best
    }
    turns = take_turns(timers, contest.rounds, contest.steps_at(best))
    return {mode: [trial] * contest.rounds for mode, trial in trials.items()} | turns


def verdicts(contest: Contest, name: str, turns: Turns) -> list[str]:
    """Eager is the faster of its memory formats."""
    eager = [mode for mode in contest.modes if mode != "compile"]
    aims = [("eager", eager, TRAINING_TARGETS.get(name) if contest.training else INFERENCE_TARGET)]
    if contest.training and name in TRAINING_TARGETS and "compile" in turns:
        aims.append(("compile", ["compile"], 1.0))
    leads = [(rival, lead_over(turns, modes), target) for rival, modes, target in aims if modes and target]
    return [
        f"{name}: {lead:.2f}x {rival}; the target is {target}x: {'met' if lead >= target else 'MISSED'}"
        for rival, lead, target in leads
    ]


def compare(contest: Contest, names: list[str]) -> None:
    lamina = contest.lamina
    # By default PyTorch lets cuDNN use TF32, even in fp32.
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = lamina.precision != "fp32"
    torch.backends.cudnn.benchmark = True
    machine = torch.cuda.get_device_name(device_of(contest)) if contest.on_cuda else processor()
    print(f"{machine}; {lamina.precision} on {lamina.threads} threads; PyTorch {torch.__version__}")
    unit = "a training step" if contest.training else "an inference"
    print(f"Milliseconds {unit}: medians of {contest.rounds} rounds.")
    print_head("network", "batch", "Lamina", *contest.modes, "ratio", "by round")

    summary, lines = Summary(), []
    for name in names:
        workload = workload_of(name)
        require_same_size(lamina, name, workload)
        turns = race(contest, workload)
        times = [median_cell(turns, side) for side in ["Lamina", *contest.modes]]
        lead = lead_over(turns, contest.modes)
        print_row(
            name, contest.batch_of(workload), *times, f"{lead:.2f}", lead_by_round(turns, contest.modes)
        )
        summary.add(family_of(name), name, lead)
        lines += verdicts(contest, name, turns) if contest.on_cuda else []
    summary.print("against PyTorch")
    print("", *lines, sep="\n")
