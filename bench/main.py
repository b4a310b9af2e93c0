"""Compares Lamina with PyTorch, in fp32 on the CPU."""

import argparse
import os
import sys

import torch

import parity
import speed
from program import Lamina


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("it must be at least 1")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument(
        "job",
        nargs="?",
        choices=["speed", "parity"],
        default="speed",
        help="speed (the default) times whole training steps; parity checks that both learn the same",
    )
    parser.add_argument(
        "--threads", type=count, default=len(os.sched_getaffinity(0)), help="default: %(default)s"
    )
    parser.add_argument("--backend", default="cpu", help="Lamina's; default: %(default)s")
    timing = parser.add_argument_group("speed")
    timing.add_argument("--networks", nargs="+", choices=speed.WORKLOADS, default=list(speed.WORKLOADS))
    timing.add_argument(
        "--modes",
        nargs="+",
        choices=speed.MODES,
        default=["channels_last"],
        help="PyTorch's modes to try; the ratio is against the fastest. Default: channels_last",
    )
    timing.add_argument("--rounds", type=count, default=5, help="turns for each side; default: %(default)s")
    timing.add_argument("--steps", type=count, help="timed steps a turn; default: a few seconds' worth")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    torch.set_num_threads(arguments.threads)
    torch.manual_seed(0)
    lamina = Lamina(arguments.backend, arguments.threads)
    if arguments.job == "parity":
        return 0 if parity.check(lamina) else 1
    speed.compare(lamina, arguments.networks, arguments.modes, arguments.rounds, arguments.steps)
    return 0


if __name__ == "__main__":
    sys.exit(main())
