"""Sets each kernel's time against what this machine's arithmetic and memory allow."""

import json
import subprocess
from dataclasses import dataclass
from typing import Any

from contest import Contest
from program import helper
from tables import figure, print_head, print_row, processor
from workloads import family_of, label_of, model_of, workload_of

# Kernels that take less of a step than this are added up in one row.
LEAST_SHARE = 0.01


@dataclass(frozen=True)
class Ceilings:
    gflops: float
    # Gigabytes a second, by the bytes that the threads go through together, in rising order.
    rates: list[tuple[int, float]]

    def rate_for(self, size: int) -> float:
        """As if the kernel found its tensors in the nearest cache that has room for them."""
        return next((rate for most, rate in self.rates if size <= most), self.rates[-1][1])


@dataclass
class Cost:
    """Of the steps that run one kernel on the same shapes, in milliseconds."""

    layer: str
    steps: int = 0
    taken: float = 0
    arithmetic: float = 0
    memory: float = 0
    least: float = 0

    def add(self, step: dict[str, Any], ceilings: Ceilings) -> None:
        arithmetic = 2e-6 * step["multiply_adds"] / ceilings.gflops
        memory = 1e-6 * step["tensor_bytes"] / ceilings.rate_for(step["tensor_bytes"])
        self.steps += 1
        self.taken += step["median_ms"]
        self.arithmetic += arithmetic
        self.memory += memory
        self.least += max(arithmetic, memory)

    def cells(self) -> list[object]:
        shares = [f"{each / self.taken:.0%}" for each in (self.arithmetic, self.memory)]
        return [self.layer, self.steps, figure(self.taken), figure(self.least), *shares]


def measure_ceilings(contest: Contest) -> Ceilings:
    words = [str(helper("bench_ceilings")), str(contest.lamina.threads)]
    result = json.loads(subprocess.run(words, stdout=subprocess.PIPE, check=True).stdout)
    gflops = result["gflops"]
    return Ceilings(gflops.get(contest.lamina.precision, gflops["fp32"]), [*map(tuple, result["rates"])])


def profile_of(contest: Contest, name: str) -> list[dict[str, Any]]:
    def bench(steps: int, *more: str) -> dict[str, Any]:
        words = [model_of(name), "--steps", steps]
        if family_of(name) != "files":
            words = contest.bench_words(workload_of(name), steps)
        return contest.lamina.run("bench", *words, "--warmup", 0, *more)

    steps = bench(contest.steps_at(bench(1)["median_ms"]), "--profile")["profile"]
    return [step for step in steps if not step["hoisted"]]


def print_costs(profile: list[dict[str, Any]], ceilings: Ceilings) -> None:
    def kernel_of(step: dict[str, Any]) -> tuple[str, str]:
        return f"{step['op']}: {step['variant']}", step["shapes"]

    costs: dict[tuple[str, str], Cost] = {}
    whole, rest = Cost("in all"), Cost("the rest")
    for step in profile:
        costs.setdefault(kernel_of(step), Cost(step["layer"])).add(step, ceilings)
        whole.add(step, ceilings)
    shown = {kernel: cost for kernel, cost in costs.items() if cost.taken >= LEAST_SHARE * whole.taken}
    for step in profile:
        if kernel_of(step) not in shown:
            rest.add(step, ceilings)

    print_head("first layer", "steps", "ms", "ceilings' ms", "of arithmetic", "of memory", "kernel", "shapes")
    for kernel, cost in sorted(shown.items(), key=lambda item: -item[1].taken):
        print_row(*cost.cells(), *kernel)
    for cost in (rest, whole):
        if cost.steps > 0:
            print_row(*cost.cells(), "", "")


def compare(contest: Contest, names: list[str]) -> None:
    ceilings = measure_ceilings(contest)
    rates = ", ".join(f"{rate:.0f} up to {size / 2**20:g} MiB" for size, rate in ceilings.rates)
    print(f"{processor()}; {contest.lamina.precision} on {contest.lamina.threads} threads")
    print(f"Ceilings: {ceilings.gflops:.0f} GFLOP/s; GB/s: {rates}.")
    print("Arithmetic is the direct algorithm's, so Winograd kernels can pass 100%.")
    for name in names:
        print(f"\n{label_of(name)}, {'a training step' if contest.training else 'inference'}")
        print_costs(profile_of(contest, name), ceilings)
