"""Results as Markdown tables, printed a row at a time."""

import os
import platform
import re
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean, median

from timing import Turns


def processor() -> str:
    facts = Path("/proc/cpuinfo").read_text()
    model = re.search(r"^model name\s*: (.*)$", facts, re.MULTILINE)
    vectors = [
        flag for flag in ("avx2", "avx512f", "avx512_bf16", "amx_bf16", "asimd") if f" {flag}" in facts
    ]
    name = model[1] if model else platform.machine()
    return f"{name} ({', '.join(vectors)}), {len(os.sched_getaffinity(0))} cores"


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_head(*columns: str) -> None:
    print()
    print_row(*columns)
    print("|---" * len(columns) + "|")


def figure(value: float) -> str:
    """At least three significant digits, and no exponent."""
    return f"{value:,.{sum(value < limit for limit in (100, 10, 1, 0.1))}f}"


def median_cell(turns: Turns, side: str) -> str:
    return figure(median(turns[side])) if side in turns else "-"


def lead_over(turns: Turns, rivals: list[str]) -> float:
    """How many times as fast Lamina is as the fastest of the rivals."""
    return min(median(turns[rival]) for rival in rivals) / median(turns["Lamina"])


def lead_by_round(turns: Turns, rivals: list[str]) -> str:
    leads = [min(turns[rival][i] for rival in rivals) / ours for i, ours in enumerate(turns["Lamina"])]
    return f"{min(leads):.2f} to {max(leads):.2f}"


class Summary:
    """The ratios of each family of networks."""

    def __init__(self) -> None:
        self.ratios: dict[str, dict[str, float]] = defaultdict(dict)

    def add(self, family: str, network: str, ratio: float) -> None:
        self.ratios[family][network] = ratio

    def print(self, title: str) -> None:
        print_head(title, "networks", "geometric mean", "lowest")
        for family, ratios in self.ratios.items():
            lowest = min(ratios, key=ratios.__getitem__)
            mean = geometric_mean(ratios.values())
            print_row(family, len(ratios), f"{mean:.2f}", f"{ratios[lowest]:.2f}, {lowest}")
