"""The peak resident memory of training, with each side in a process of its own."""

import json
import pickle
import sys
import tempfile
from pathlib import Path

import torch

from contest import Contest
from footprint import footprint_of
from tables import print_head, print_row, processor
from torch_steps import prepare_step
from workloads import Workload, workload_of

# The second step meets the optimizer's state and what the first left with the allocator.
STEPS = 2
# Enough for the loader's queue to be full during a step.
TRAINED_BATCHES = 4


def train_words(contest: Contest, workload: Workload, folder: Path) -> list[str]:
    """A whole run, with its loader, validation and checkpoints."""
    batch = contest.batch_of(workload)
    settings = {
        "data.train": {"type": "synthetic", "samples": TRAINED_BATCHES * batch},
        "data.val": {"type": "synthetic", "samples": batch},
        "train.epochs": 1,
        "train.batch": batch,
        "train.optimizer": workload.sgd.for_lamina(),
    }
    overrides = [f"{key}={json.dumps(value)}" for key, value in settings.items()]
    return contest.lamina.words("train", workload.config, "--out", folder / "run", *overrides)


def torch_words(contest: Contest, name: str, mode: str, folder: Path) -> list[object]:
    order = folder / f"{mode}.pickle"
    order.write_bytes(pickle.dumps((contest, name, mode)))
    return [sys.executable, __file__, order]


def train_torch(contest: Contest, name: str, mode: str) -> None:
    torch.set_num_threads(contest.lamina.threads)
    step = prepare_step(contest, workload_of(name), mode)
    for _ in range(STEPS - 1):
        step()


def compare(contest: Contest, names: list[str]) -> None:
    lamina = contest.lamina
    idle = footprint_of([sys.executable, "-c", "import torch"]).mebibytes
    print(f"{processor()}; {lamina.precision} on {lamina.threads} threads; PyTorch {torch.__version__}")
    print(f"Peak resident MiB in training. Of PyTorch's, {idle:,.0f} are there once it is imported.")
    print_head("network", "batch", "`bench --train`", "`train`", *contest.modes, "shares of PyTorch's least")
    for name in names:
        workload = workload_of(name)
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            bench = lamina.words("bench", *contest.bench_words(workload, STEPS - 1), "--warmup", 0)
            ours = [
                footprint_of(words).mebibytes for words in (bench, train_words(contest, workload, folder))
            ]
            theirs = [
                footprint_of(torch_words(contest, name, mode, folder)).mebibytes for mode in contest.modes
            ]
        shares = " and ".join(f"{each / min(theirs):.2f}" for each in ours)
        print_row(name, contest.batch_of(workload), *(f"{each:,.0f}" for each in ours + theirs), shares)


if __name__ == "__main__":
    train_torch(*pickle.loads(Path(sys.argv[1]).read_bytes()))
