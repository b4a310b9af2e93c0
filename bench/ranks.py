"""Times two ranks on this host against one, and against PyTorch's DistributedDataParallel."""

import os
import tempfile
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median

import torch
import torch.distributed
import torch.multiprocessing
from torch import nn

from contest import Contest
from program import Lamina
from tables import processor
from timing import Timer, take_turns, timer_of
from torch_steps import Forward, prepare_step
from workloads import Workload, workload_of

PER_RANK = "distributed.statistics=per_rank"
# Enough for a turn to start with untimed ones: DistributedDataParallel rebuilds its buckets in the second.
LEAST_STEPS = 8


def on_ranks(lamina: Lamina, ranks: int) -> Lamina:
    return replace(lamina, threads=1, launcher=("mpiexec.mpich", "-n", str(ranks)))


def data_parallel(model: nn.Module) -> Forward:
    """With every option that saves it time."""
    wrapped: Forward = nn.parallel.DistributedDataParallel(
        model, broadcast_buffers=False, gradient_as_bucket_view=True, static_graph=True
    )
    return wrapped


def torch_rank(rank: int, contest: Contest, name: str, steps: int, folder: Path) -> None:
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    warnings.simplefilter("ignore", FutureWarning)
    torch.set_num_threads(1)
    torch.distributed.init_process_group("gloo", (folder / "meeting").as_uri(), world_size=2, rank=rank)
    workload = workload_of(name)
    half = replace(contest, batch=contest.batch_of(workload) // 2)
    milliseconds = timer_of(prepare_step(half, workload, "channels_last", data_parallel))(steps)
    (folder / str(rank)).write_text(str(milliseconds))
    torch.distributed.barrier()
    os._exit(0)  # Gloo now and then aborts as it is torn down.


def time_torch(contest: Contest, name: str, steps: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.spawn(torch_rank, (contest, name, steps, Path(folder)), nprocs=2)
        return float((Path(folder) / "0").read_text())


def lamina_timer(contest: Contest, workload: Workload, ranks: int, *overrides: str) -> Timer:
    shared = replace(contest, lamina=on_ranks(contest.lamina, ranks))
    return partial(shared.time_lamina, workload, overrides=overrides)


def compare(contest: Contest, names: list[str]) -> None:
    print(f"{processor()}; a thread a rank; PyTorch {torch.__version__} with gloo")
    print(f"Milliseconds a training step: medians of {contest.rounds} rounds.")
    for name in names:
        workload = workload_of(name)
        ours = partial(lamina_timer, contest, workload)
        timers: dict[str, Timer] = {
            "one rank": ours(1),
            "two ranks": ours(2, PER_RANK),
            "two, global statistics": ours(2),
            "two, sharded": ours(2, PER_RANK, "distributed.strategy=sharded"),
            "two of PyTorch": partial(time_torch, contest, name),
        }
        steps = max(contest.steps_at(timers["two ranks"](1)), contest.steps or LEAST_STEPS)
        times = {side: median(each) for side, each in take_turns(timers, contest.rounds, steps).items()}
        print(f"\n{name}, batch {contest.batch_of(workload)}")
        print(f"{'':<24}{'ms':>10}{'of twice one':>15}{'to PyTorch':>15}")
        for side, value in times.items():
            share, ratio = times["one rank"] / 2 / value, times["two of PyTorch"] / value
            print(f"{side:<24}{value:>10.2f}{share:>15.1%}{ratio:>14.2f}x", flush=True)
