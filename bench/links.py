"""Times two ranks in network namespaces, over a link of capped bandwidth. It needs root and iproute2."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median
from typing import Any

from contest import Contest
from program import Lamina
from ranks import PER_RANK
from tables import processor
from workloads import SHIPPED, Workload

# Addresses that are set aside for examples. Only the two namespaces know them.
HOSTS = ["192.0.2.1", "192.0.2.2"]
DEVICE = "link0"


def namespace(host: str) -> str:
    return f"lamina-{os.getpid()}-{host}"


def within(host: str, *words: str) -> bytes:
    return subprocess.check_output(["ip", "netns", "exec", namespace(host), *words])


def link(host: str) -> dict[str, Any]:
    return dict(json.loads(within(host, "ip", "-json", "-statistics", "link", "show", DEVICE))[0])


@contextmanager
def two_hosts(lamina: Lamina) -> Iterator[Lamina]:
    with ExitStack() as stack:
        for host in HOSTS:
            subprocess.check_call(["ip", "netns", "add", namespace(host)])
            stack.callback(subprocess.call, ["ip", "netns", "delete", namespace(host)])
        peer = ["peer", "name", DEVICE, "netns", namespace(HOSTS[1])]
        within(HOSTS[0], "ip", "link", "add", DEVICE, "type", "veth", *peer)
        for host in HOSTS:
            within(host, "ip", "address", "add", f"{host}/30", "dev", DEVICE)
            for device in ["lo", DEVICE]:
                within(host, "ip", "link", "set", device, "up")
        while any(link(host)["operstate"] != "UP" for host in HOSTS):
            time.sleep(0.1)

        # mpiexec calls it as it would call ssh: with -x, the host and a command for a shell.
        shell = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "enter"
        shell.write_text(
            f'#!/bin/sh\nhost=$2; shift 2\nexec ip netns exec "{namespace("$host")}" sh -c "$*"\n'
        )
        shell.chmod(0o755)
        launcher = ["ip", "netns", "exec", namespace(HOSTS[0]), "mpiexec.mpich", "-n", "2"]
        launcher += [
            "-launcher",
            "ssh",
            "-launcher-exec",
            str(shell),
            "-hosts",
            ",".join(HOSTS),
            "-iface",
            DEVICE,
        ]
        # Otherwise the ranks find that they share memory, and pass the link by.
        launcher += ["-genv", "UCX_TLS", "tcp,self", "-genv", "UCX_NET_DEVICES", DEVICE]
        yield replace(lamina, threads=1, launcher=tuple(launcher))


def cap(bytes_per_second: float) -> None:
    """The burst is one of the largest packets, so that an idle link saves up no credit to speak of."""
    limits = ["rate", f"{8 * bytes_per_second:.0f}bit", "burst", "72kb", "latency", "500ms"]
    for host in HOSTS:
        within(host, "tc", "qdisc", "replace", "dev", DEVICE, "root", "tbf", *limits)


def bytes_carried() -> int:
    return int(link(HOSTS[0])["stats64"]["tx"]["bytes"])


@dataclass(frozen=True)
class Trial:
    contest: Contest
    workload: Workload
    steps: int
    warmup: int = 3

    def run(self, *overrides: str) -> dict[str, float]:
        before = bytes_carried()
        words = self.contest.bench_words(self.workload, self.steps)
        result = self.contest.lamina.run("bench", *words, "--warmup", self.warmup, PER_RANK, *overrides)
        return {**result, "carried": (bytes_carried() - before) / (1 + self.warmup + self.steps)}

    def apart_ms(self) -> float:
        """The same work on both hosts at once, with nothing sent."""
        half = replace(self.contest, batch=self.contest.batch_of(self.workload) // 2)
        words = half.bench_words(self.workload, self.steps)
        lines = half.lamina.call(
            "bench", *words, "--warmup", self.warmup, "distributed.communicator=none"
        ).splitlines()
        return max(float(json.loads(line)["median_ms"]) for line in lines)


def cap_for(trial: Trial, share_of_compute: float) -> float:
    """Makes the sending of a step's gradients take this share of its compute time."""
    cap(1e10)
    rate = replace(trial, steps=1).run()["bytes_sent"] / (share_of_compute * trial.apart_ms() / 1000)
    cap(rate)
    return rate


def measure_overlap(contest: Contest, name: str, batch: int, steps: int) -> None:
    trial = Trial(replace(contest, batch=batch), SHIPPED[name], contest.steps or steps)
    rate = cap_for(trial, 0.5)
    ways = {
        "allreduce": [],
        "in one bucket": ["distributed.bucket_kb=1000000"],
        "sharded": ["distributed.strategy=sharded"],
        "global statistics": ["distributed.statistics=global"],
    }
    turns = [
        (trial.apart_ms(), {way: trial.run(*words) for way, words in ways.items()})
        for _ in range(contest.rounds)
    ]
    apart = median(turn[0] for turn in turns)
    print(f"\n{name}, batch {batch}, on {8e-6 * rate:.0f} Mbit/s; with nothing sent, {apart:.2f} ms")
    print(f"{'':<20}{'step ms':>12}{'transfer ms':>12}{'exposed ms':>12}{'hidden':>12}")
    for way in ways:
        step, carried, exposed = (
            median(turn[1][way][key] for turn in turns) for key in ["median_ms", "carried", "exposed_ms"]
        )
        transfer = 1000 * carried / rate
        print(
            f"{way:<20}{step:>12.2f}{transfer:>12.2f}{exposed:>12.2f}{1 - (step - apart) / transfer:>12.0%}",
            flush=True,
        )


def measure_slow_link(contest: Contest) -> None:
    # The steps are a whole number of both strategies' periods, once the lazy interval has had time to grow.
    trial = Trial(replace(contest, batch=4), SHIPPED["edsr"], contest.steps or 24, warmup=7)
    rate = cap_for(trial, 3)
    ways = {
        "allreduce": [],
        "allreduce in bf16": ["distributed.wire=bf16"],
        "lazy, 18 layers": ["distributed.strategy=lazy", "distributed.layers=18"],
        "local_sgd": ["distributed.strategy=local_sgd"],
    }
    turns = [{way: trial.run(*words) for way, words in ways.items()} for _ in range(contest.rounds)]
    steps = {way: median(turn[way]["step_ms"] for turn in turns) for way in ways}
    print(f"\nEDSR, batch {trial.contest.batch}, on {8e-6 * rate:.0f} Mbit/s; mean steps")
    print(f"{'':<20}{'step ms':>12}{'MB sent':>12}{'speed-up':>12}")
    for way, step in steps.items():
        sent, ratio = 1e-6 * turns[0][way]["bytes_sent"], steps["allreduce"] / step
        print(f"{way:<20}{step:>12.1f}{sent:>12.2f}{ratio:>11.2f}x", flush=True)


def compare(contest: Contest, _names: list[str]) -> None:
    print(f"{processor()}; a thread a rank; medians of {contest.rounds} rounds")
    with two_hosts(contest.lamina) as lamina:
        measure_overlap(replace(contest, lamina=lamina), "resnet20", 128, 40)
        measure_overlap(replace(contest, lamina=lamina), "resnet18", 8, 5)
        measure_slow_link(replace(contest, lamina=lamina))
