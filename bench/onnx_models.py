"""Compares ONNX files in Lamina and in ONNX Runtime: those that others export, and those that Lamina does.

LAMINA_TEST_DATA names a folder whose onnx/ holds further files to import.
"""

import itertools
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy
import onnx
import onnxruntime
import torch
import torchvision
import yaml
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

import onnx_networks
from parity import relative_error, report, worst
from program import CONFIGS, ROOT, Lamina
from published import keep_signal_alive
from workloads import shared_files

LIMIT = 1e-4
# On inputs far below their range, YuNet's scores are near 1e-6, where ONNX Runtime's sigmoid is 1% off.
TAKE_BYTES = {"mnist", "yunet_n_dynamic"}
TORCHVISION = [
    "resnet18",
    "mobilenet_v2",
    "mobilenet_v3_small",
    "efficientnet_b0",
    "shufflenet_v2_x0_5",
    "squeezenet1_1",
    "densenet121",
    "regnet_y_400mf",
    "convnext_tiny",
    "lraspp_mobilenet_v3_large",
]


class Comparison:
    def __init__(self, lamina: Lamina, folder: Path) -> None:
        self.lamina = lamina
        self.folder = folder

    def ours(self, model: Path, inputs: Tensor) -> list[Tensor]:
        given = self.folder / "x.npy"
        numpy.save(given, inputs.numpy())
        return [torch.from_numpy(output) for output in self.lamina.outputs(model, given)]

    def theirs(self, model: Path, inputs: Tensor) -> list[Tensor]:
        """Sample by sample, if the file takes batches of one."""
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self.lamina.threads
        options.log_severity_level = 3
        session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        port = session.get_inputs()[0]
        batches = inputs.split(1) if port.shape[0] == 1 else [inputs]
        results = [session.run(None, {port.name: batch.numpy()}) for batch in batches]
        return [torch.from_numpy(numpy.concatenate(parts)) for parts in zip(*results, strict=True)]

    def imported(self, what: str, model: Path, sides: tuple[int, int] = (96, 160)) -> bool:
        inputs = random_input(model, sides)
        return report(what, error_between(self.ours(model, inputs), self.theirs(model, inputs)), LIMIT)

    def exported(self, what: str, model: Path, sides: tuple[int, int] = (11, 9)) -> bool:
        """The file must pass the checker, and give the model's outputs in ONNX Runtime and in Lamina."""
        file = self.folder / f"{model.stem}.onnx"
        self.lamina.export(model, file)
        onnx.checker.check_model(file, full_check=True)
        inputs = random_input(file, sides)
        expected = self.ours(model, inputs)
        errors = [error_between(run(file, inputs), expected) for run in (self.theirs, self.ours)]
        return report(what, worst(errors), LIMIT)

    def with_random_weights(self, config: Path) -> Path:
        """Norms start as the identity and biases near zero, which would hide mistakes."""
        start, weights, model = (
            self.folder / f"{name}.safetensors" for name in ("start", "weights", "model")
        )
        self.lamina.export(config, start)
        tensors = load_file(start)
        for name, tensor in tensors.items():
            if tensor.dim() == 1 or not tensor.any():
                tensors[name] = tensor + torch.rand_like(tensor) * 0.2
        save_file(tensors, weights)
        self.lamina.export(config, model, "--weights", weights)
        return model


def random_input(model: Path, sides: tuple[int, int]) -> Tensor:
    """A batch of two, whatever the file's own."""
    graph = onnx.load(model, load_external_data=False).graph
    weights = {tensor.name for tensor in graph.initializer}
    axes = next(port for port in graph.input if port.name not in weights).type.tensor_type.shape.dim
    shape = [2, *(axis.dim_value or sides[i % 2] for i, axis in enumerate(axes) if i > 0)]
    return torch.rand(shape) * 255 if model.stem in TAKE_BYTES else torch.randn(shape)


def error_between(ours: list[Tensor], theirs: list[Tensor]) -> float:
    pairs = zip(ours, theirs, strict=True)
    return worst([relative_error(a, b) if a.shape == b.shape else float("inf") for a, b in pairs])


def check_files(comparison: Comparison) -> Iterator[bool]:
    for file in shared_files("onnx/*.onnx"):
        yield comparison.imported(file.name, file)


def check_module(
    comparison: Comparison, name: str, module: nn.Module, forms: list[tuple[str, str]]
) -> Iterator[bool]:
    """A form is one of PyTorch's two exporters, and whether the batch and the size are open or fixed."""
    for label, parameter in module.named_parameters():
        # Exporters drop zero biases, and ConvNeXt starts with its blocks all but switched off.
        if parameter.dim() == 1 or label.endswith("layer_scale"):
            parameter.add_(torch.rand_like(parameter) * 0.3)
    keep_signal_alive(module, torch.randn(4, 3, 64, 64))
    module.eval()
    open_axes = {0: "batch", 2: "height", 3: "width"}
    for exporter, axes in forms:
        options: dict[str, object] = {"dynamo": exporter == "dynamo", "verbose": False}
        if (exporter, axes) == ("dynamo", "open"):
            options["dynamic_shapes"] = [dict.fromkeys(open_axes, torch.export.Dim.DYNAMIC)]
        elif axes == "open":
            options["dynamic_axes"] = {"x": open_axes}
        file = comparison.folder / "torch.onnx"
        example = (torch.randn(2 if axes == "open" else 1, 3, 64, 96),)
        torch.onnx.export(module, example, file, input_names=["x"], **options)
        yield comparison.imported(f"{name} ({exporter}, {axes})", file)


def check_torchvision(comparison: Comparison) -> Iterator[bool]:
    for name in TORCHVISION:
        options = {"weights_backbone": None} if name.startswith("lraspp") else {}
        module = torchvision.models.get_model(name, **options)
        yield from check_module(comparison, name, module, [("script", "open"), ("dynamo", "fixed")])


def check_others(comparison: Comparison) -> Iterator[bool]:
    forms = list(itertools.product(["script", "dynamo"], ["fixed", "open"]))
    for name, make in onnx_networks.NETWORKS.items():
        yield from check_module(comparison, name, make(), forms)


def check_layers(comparison: Comparison) -> Iterator[bool]:
    config = comparison.folder / "layers.yaml"
    for shape, models in yaml.safe_load((ROOT / "tests/onnx/layers.yaml").read_text()).items():
        for layers in models:
            config.write_text(f"model:\n  input: {shape}\n  layers: [{layers}]\n")
            what = layers.replace("{type: ", "")[:40]
            yield comparison.exported(f"export {what}", comparison.with_random_weights(config))


def check_exports(comparison: Comparison) -> Iterator[bool]:
    for config in sorted(CONFIGS.glob("models/*.yaml")):
        yield comparison.exported(f"export {config.name}", comparison.with_random_weights(config))
    darknet = [weights.with_suffix(".cfg") for weights in shared_files("darknet/*.weights")]
    for file in darknet + shared_files("beatmup/*.chunks") + shared_files("onnx/*.onnx"):
        yield comparison.exported(f"export {file.name}", file, (96, 160))
    run = comparison.folder / "run"
    comparison.lamina.call(
        "train", CONFIGS / "fashion-mnist.yaml", "--out", run, "train.epochs=", "train.steps=50"
    )
    yield comparison.exported("export a model trained on Fashion-MNIST", run / "last.safetensors")


def check(lamina: Lamina) -> bool:
    """On another backend than cpu, only the files are run."""
    torch.set_grad_enabled(False)
    warnings.simplefilter("ignore")
    checks = [check_files]
    if lamina.backend == "cpu":
        checks += [check_layers, check_exports, check_torchvision, check_others]
    with tempfile.TemporaryDirectory() as folder:
        agreements = [agrees for part in checks for agrees in part(Comparison(lamina, Path(folder)))]
    return all(agreements)
