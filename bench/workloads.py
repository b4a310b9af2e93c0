"""What is timed: the shipped networks, random ones, and other people's model files."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from torch import nn

import architectures
import networks
from program import CONFIGS, WORK, Sgd

RANDOM_NETWORKS = 12


@dataclass(frozen=True)
class Workload:
    config: Path
    model: Callable[[], nn.Module]
    batch: tuple[int, ...]
    # Without one, the loss is the outputs' mean square.
    loss: str | None = "cross_entropy"
    sgd: Sgd = field(default=Sgd(0.01))
    cuda_batch: int | None = None


MODELS = CONFIGS / "models"
SHIPPED = {
    "fashion": Workload(CONFIGS / "fashion-mnist.yaml", networks.fashion, (128, 1, 28, 28)),
    "resnet20": Workload(MODELS / "resnet20.yaml", networks.resnet20, (128, 3, 32, 32)),
    "resnet18": Workload(MODELS / "resnet18.yaml", networks.resnet18, (32, 3, 224, 224)),
    "resnet50": Workload(MODELS / "resnet50.yaml", networks.resnet50, (16, 3, 224, 224), cuda_batch=256),
    "mobilenetv2": Workload(MODELS / "mobilenetv2.yaml", networks.mobilenetv2, (32, 3, 224, 224)),
    "edsr": Workload(MODELS / "edsr.yaml", networks.edsr, (16, 3, 48, 48), "mse", Sgd(1e-4)),
    "yolov3-tiny": Workload(MODELS / "yolov3-tiny.yaml", networks.YoloV3Tiny, (8, 3, 416, 416), None),
}


def shared_files(*patterns: str) -> list[Path]:
    folder = os.environ.get("LAMINA_TEST_DATA")
    if folder is None:
        print(f"Skipping {', '.join(patterns)}, since LAMINA_TEST_DATA is not set")
        return []
    return [file for pattern in patterns for file in sorted(Path(folder).glob(pattern))]


def seed_of(name: str) -> int | None:
    match = re.fullmatch(r"random-(\d+)", name)
    return int(match[1]) if match else None


def is_file(name: str) -> bool:
    return name not in SHIPPED and seed_of(name) is None


def expand(word: str) -> list[str]:
    """The networks that a word of --networks stands for."""
    if word == "shipped":
        return list(SHIPPED)
    if word == "random":
        return [f"random-{seed}" for seed in range(RANDOM_NETWORKS)]
    if word == "files":
        return [str(file) for file in shared_files("onnx/*.onnx", "darknet/*.cfg", "beatmup/*.chunks")]
    return [word]


def family_of(name: str) -> str:
    if name in SHIPPED:
        return "shipped"
    return "files" if is_file(name) else "random"


def label_of(name: str) -> str:
    return Path(name).name


def workload_of(name: str) -> Workload:
    """A random network's config stays in the build folder, where `lamina bench` can look into it."""
    seed = seed_of(name)
    if seed is None:
        return SHIPPED[name]
    architecture = architectures.design(seed)
    config = WORK / f"{name}.yaml"
    WORK.mkdir(parents=True, exist_ok=True)
    config.write_text(architecture.config())
    return Workload(config, architecture.module, architecture.batch)


def model_of(name: str) -> Path:
    return Path(name) if is_file(name) else workload_of(name).config
