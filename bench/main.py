"""Compares Lamina with its peers at equal precision, on the CPU or on CUDA, and times its commands."""

import argparse
import importlib
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import torch

import parity
import workloads
from contest import Contest
from program import Lamina
from torch_steps import MODES

# Without these, ONNX Runtime and OpenVINO report each use to their makers.
NO_TELEMETRY = {"ORT_DISABLE_TELEMETRY": "1", "CI": "true"}


@dataclass(frozen=True)
class Timing:
    module: str
    what: str
    networks: tuple[str, ...] = ()
    training: bool = True
    seconds: float = 0.3
    takes_files: bool = False


TIMINGS = {
    "speed": Timing("speed", "training steps against PyTorch", ("shipped", "random")),
    "latency": Timing("speed", "inference against PyTorch", ("shipped",), training=False),
    "inference": Timing(
        "inference",
        "inference against ONNX Runtime, OpenVINO and ncnn",
        ("shipped", "files", "random"),
        training=False,
        seconds=0.1,
        takes_files=True,
    ),
    "memory": Timing("memory", "peak memory in training against PyTorch", ("resnet50", "mobilenetv2")),
    "layers": Timing("layers", "a training step's kernels against the machine's ceilings", ("resnet50",)),
    "inference-layers": Timing(
        "layers", "the same for inference", ("resnet50",), training=False, takes_files=True
    ),
    "commands": Timing("commands", "whole commands, on small inputs and large ones"),
    "ranks": Timing(
        "ranks",
        "two ranks against one and against DistributedDataParallel",
        ("fashion", "resnet20", "resnet18", "edsr"),
        seconds=2,
    ),
    "links": Timing("links", "two ranks over a slow link, as root"),
}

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
    "accuracy": ("accuracy", "Fashion-MNIST's accuracy in bf16 with that in fp32"),
    "strategies": ("strategies", "what the distributed strategies learn"),
}


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("it must be at least 1")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    jobs = [f"{job} measures {timing.what}" for job, timing in TIMINGS.items()]
    jobs += ["learning checks that Lamina's loss falls"]
    jobs += [f"{job} compares {what}" for job, (_, what) in CHECKS.items()]
    parser.add_argument(
        "job",
        nargs="?",
        choices=[*TIMINGS, "learning", *CHECKS],
        default="speed",
        metavar="JOB",
        help="; ".join(jobs) + ". Default: %(default)s",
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
    timing = parser.add_argument_group("measurements")
    timing.add_argument(
        "--networks",
        nargs="+",
        metavar="NAME",
        help=f"any of {', '.join(workloads.SHIPPED)}, or shipped for them all; "
        "random-SEED, or random for a dozen; and for inference a model file, or files for those under "
        "LAMINA_TEST_DATA. Default: the job's own",
    )
    timing.add_argument("--batch", type=count, help="default: the network's own in training, and otherwise 1")
    timing.add_argument(
        "--modes",
        nargs="+",
        choices=MODES,
        default=["channels_last", "contiguous"],
        help="PyTorch's modes to try; the ratio is against the fastest. Default: all but compile",
    )
    timing.add_argument("--rounds", type=count, default=3, help="turns for each side; default: %(default)s")
    timing.add_argument("--seconds", type=float, help="a turn of the fastest peer; default: the job's own")
    timing.add_argument("--steps", type=count, help="timed steps a turn; default: what fits, and at least 2")
    return parser.parse_args()


def measure(timing: Timing, lamina: Lamina, arguments: argparse.Namespace) -> None:
    names = [name for word in arguments.networks or timing.networks for name in workloads.expand(word)]
    for name in filter(workloads.is_file, names):
        if not (timing.takes_files and Path(name).is_file()):
            sys.exit(f"{arguments.job} has no network called {name}; see --help")
    contest = Contest(
        lamina,
        timing.training,
        arguments.modes,
        arguments.rounds,
        arguments.seconds or timing.seconds,
        arguments.steps,
        arguments.batch,
    )
    importlib.import_module(timing.module).compare(contest, names)


def main() -> int:
    arguments = parse_arguments()
    os.environ.update(NO_TELEMETRY)
    torch.set_num_threads(arguments.threads)
    torch.manual_seed(0)
    lamina = Lamina(arguments.backend, arguments.threads, arguments.precision)
    if arguments.job == "learning":
        return 0 if parity.check_learning(lamina) else 1
    # Each job's module imports the peers that it alone needs.
    if arguments.job in CHECKS:
        return 0 if importlib.import_module(CHECKS[arguments.job][0]).check(lamina) else 1
    measure(TIMINGS[arguments.job], lamina, arguments)
    return 0


if __name__ == "__main__":
    sys.exit(main())
