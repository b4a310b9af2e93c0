"""Times two ranks on this host against one, and against PyTorch's DistributedDataParallel."""

import os
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median

import torch
import torch.distributed
import torch.multiprocessing
from torch import nn

import speed
from program import Lamina

PER_RANK = "distributed.statistics=per_rank"


def on_ranks(lamina: Lamina, ranks: int) -> Lamina:
    return replace(lamina, threads=1, launcher=("mpiexec.mpich", "-n", str(ranks)))


def data_parallel(model: nn.Module) -> speed.Forward:
    """With every option that saves it time."""
    wrapped: speed.Forward = nn.parallel.DistributedDataParallel(
        model, broadcast_buffers=False, gradient_as_bucket_view=True, static_graph=True
    )
    return wrapped


def torch_rank(rank: int, contest: speed.Contest, name: str, folder: Path) -> None:
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    warnings.simplefilter("ignore", FutureWarning)
    torch.set_num_threads(1)
    torch.distributed.init_process_group("gloo", (folder / "meeting").as_uri(), world_size=2, rank=rank)
    workload = speed.WORKLOADS[name]
    half = replace(contest, batch=contest.batch_of(workload) // 2)
    milliseconds = speed.torch_timer(half, workload, "channels_last", data_parallel)(
        contest.steps_of(workload)
    )
    (folder / str(rank)).write_text(str(milliseconds))
    torch.distributed.barrier()
    os._exit(0)  # Gloo now and then aborts as it is torn down.


def time_torch(contest: speed.Contest, name: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.spawn(torch_rank, (contest, name, Path(folder)), nprocs=2)
        return float((Path(folder) / "0").read_text())


def compare(contest: speed.Contest, names: list[str]) -> None:
    print(f"{speed.processor()}; a thread a rank; PyTorch {torch.__version__} with gloo")
    print(f"Milliseconds a training step: medians of {contest.rounds} rounds.")
    for name in names:
        workload = speed.WORKLOADS[name]

        def ours(ranks: int, *overrides: str, workload: speed.Workload = workload) -> float:
            shared = replace(contest, lamina=on_ranks(contest.lamina, ranks))
            return speed.time_lamina(shared, workload, 2 * contest.steps_of(workload), overrides)

        timers: dict[str, Callable[[], float]] = {
            "one rank": partial(ours, 1),
            "two ranks": partial(ours, 2, PER_RANK),
            "two, global statistics": partial(ours, 2),
            "two, sharded": partial(ours, 2, PER_RANK, "distributed.strategy=sharded"),
            "two of PyTorch": partial(time_torch, contest, name),
        }
        turns = [{side: timer() for side, timer in timers.items()} for _ in range(contest.rounds)]
        times = {side: median(turn[side] for turn in turns) for side in timers}
        print(f"\n{name}, batch {contest.batch_of(workload)}")
        print(f"{'':<24}{'ms':>10}{'of twice one':>15}{'to PyTorch':>15}")
        for side, value in times.items():
            share, ratio = times["one rank"] / 2 / value, times["two of PyTorch"] / value
            print(f"{side:<24}{value:>10.2f}{share:>15.1%}{ratio:>14.2f}x", flush=True)
