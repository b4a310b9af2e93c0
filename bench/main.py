"""Compares Lamina with PyTorch, at equal precision, on the CPU or on CUDA."""

import argparse
import importlib
import os
import sys

import torch

import links
import parity
import ranks
import speed
from program import Lamina

# For each job, its module and what it compares.
CHECKS = {
    "parity": ("parity", "what both learn in fp32"),
    "parts": ("parts", "each layer, loss and optimizer"),
    "techniques": ("techniques", "clipping, accumulation, multipliers, freezing and averaging"),
    "networks": ("published", "the shipped networks with torchvision's"),
    "pretrained": ("pretrained", "timm's ResNets on photos"),
    "pictures": ("pictures", "decoding and preprocessing with Pillow, torchvision and OpenCV"),
    "onnx": ("onnx_models", "imported and exported models with ONNX Runtime"),
    "readers": ("readers", "a run's files as TensorBoard and safetensors read them"),
    "detection": ("detection", "Darknet networks with OpenCV, and AP with pycocotools"),
    "strategies": ("strategies", "what the distributed strategies learn"),
}


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("it must be at least 1")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument(
        "job",
        nargs="?",
        choices=["speed", "latency", "ranks", "links", "learning", *CHECKS],
        default="speed",
        help="speed (the default) times whole training steps, and latency inference; ranks times two ranks "
        "against one and against DistributedDataParallel, and links times them over a slow link, as root; "
        "learning checks that "
        "Lamina's loss falls; " + "; ".join(f"{job} compares {what}" for job, (_, what) in CHECKS.items()),
    )
    parser.add_argument(
        "--threads", type=count, default=len(os.sched_getaffinity(0)), help="default: %(default)s"
    )
    parser.add_argument(
        "--backend",
        default="cpu",
        help="Lamina's; with cuda, PyTorch is timed there too. Default: %(default)s",
    )
    parser.add_argument(
        "--precision", choices=["fp32", "tf32", "bf16", "fp16"], default="fp32", help="default: %(default)s"
    )
    timing = parser.add_argument_group("speed, latency, ranks and links")
    timing.add_argument(
        "--networks", nargs="+", choices=speed.WORKLOADS, default=["fashion", "resnet20", "resnet18", "edsr"]
    )
    timing.add_argument("--batch", type=count, help="default: the network's own for speed, and 1 for latency")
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
    lamina = Lamina(arguments.backend, arguments.threads, arguments.precision)
    if arguments.job == "learning":
        return 0 if parity.check_learning(lamina) else 1
    if arguments.job in CHECKS:
        # Each imports the peers that it alone needs.
        return 0 if importlib.import_module(CHECKS[arguments.job][0]).check(lamina) else 1
    contest = speed.Contest(
        lamina,
        arguments.job != "latency",
        arguments.modes,
        arguments.rounds,
        arguments.steps,
        arguments.batch,
    )
    if arguments.job == "links":
        links.compare(contest)
    else:
        (ranks if arguments.job == "ranks" else speed).compare(contest, arguments.networks)
    return 0


if __name__ == "__main__":
    sys.exit(main())
