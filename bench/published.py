"""Loads torchvision's networks into the shipped configs by tensor name, and compares their logits."""

import tempfile
from pathlib import Path

import numpy
import torch
import torchvision
from safetensors.torch import save_file
from torch import nn

from parity import relative_error, report, tensors_of
from program import CONFIGS, Lamina

PLAIN = {"aux_logits": False, "init_weights": False}
NETWORKS: dict[str, tuple[str, int, dict[str, bool]]] = {
    "alexnet": ("alexnet", 224, {}),
    "googlenet": ("googlenet", 224, PLAIN),
    "inception-v3": ("inception_v3", 299, PLAIN),
    "mobilenetv2": ("mobilenet_v2", 224, {}),
    "resnet18": ("resnet18", 224, {}),
    "resnet50": ("resnet50", 224, {}),
    "vgg11": ("vgg11", 224, {}),
}


def keep_signal_alive(model: nn.Module, inputs: torch.Tensor) -> None:
    """As they start, deep networks' logits hardly depend on the input, and would hide a wrong early layer."""
    for module in model.modules():
        if isinstance(module, nn.Conv2d | nn.Linear):
            nn.init.kaiming_normal_(module.weight)
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = 1
            # With half of its ReLUs off, a random network magnifies rounding until PyTorch is 5e-5 from its
            # own result in double precision.
            nn.init.ones_(module.bias)
    model.train()(inputs)


def logits_of(lamina: Lamina, name: str, weights: Path, inputs: torch.Tensor) -> torch.Tensor:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        given = folder / "x.npy"
        numpy.save(given, inputs.numpy())
        lamina.call("predict", CONFIGS / f"models/{name}.yaml", given, "--weights", weights, "--out", folder)
        return torch.from_numpy(numpy.load(folder / "output_0.npy"))


def check_network(lamina: Lamina, name: str) -> bool:
    architecture, side, options = NETWORKS[name]
    model = torchvision.models.get_model(architecture, **options)
    inputs = torch.randn(2, 3, side, side)
    keep_signal_alive(model, inputs)
    with tempfile.NamedTemporaryFile(suffix=".safetensors") as weights:
        save_file(tensors_of(model), weights.name)
        ours = logits_of(lamina, name, Path(weights.name), inputs)
    return report(f"{name}, logits", relative_error(ours, model.eval()(inputs)), 1e-4)


def check(lamina: Lamina) -> bool:
    torch.set_grad_enabled(False)
    agreements = [check_network(lamina, name) for name in NETWORKS]
    return all(agreements)
