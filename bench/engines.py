"""The inference peers, each set up for the lowest latency at batch 1.

Each serves in a process of its own, where no other's thread pool or crash can reach it. A step goes from a
plain tensor in the host's memory to plain tensors there, as Lamina's does.
"""

import contextlib
import importlib.metadata
import importlib.util
import json
import subprocess
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy

from timing import steps_in, timer_of

# What ncnn's defaults are tried against: its own choice of algorithm is not always its fastest.
NCNN_OMISSIONS = [
    [],
    ["use_winograd63_convolution"],
    ["use_winograd63_convolution", "use_winograd43_convolution"],
    ["use_winograd_convolution"],
    ["use_sgemm_convolution"],
]
NCNN_HALVES = ["fp16_packed", "fp16_storage", "fp16_arithmetic", "bf16_packed", "bf16_storage"]

# Runs the model, and returns its outputs as anything that NumPy can read.
Step = Callable[[], Any]


@dataclass(frozen=True)
class Order:
    """The model takes the one shape that the input has. Its outputs are wanted end to end in one file."""

    model: str
    input: str
    outputs: str
    threads: int
    precision: str


def onnx_runtime_step(order: Order, x: Any) -> Step:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = order.threads
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(order.model, options, providers=["CPUExecutionProvider"])
    feed = {session.get_inputs()[0].name: x}
    outputs = [numpy.array(each) for each in session.run(None, feed)]
    # With its tensors bound beforehand, a run converts and allocates nothing for Python.
    binding = session.io_binding()
    binding.bind_cpu_input(session.get_inputs()[0].name, x)
    for port, output in zip(session.get_outputs(), outputs, strict=True):
        binding.bind_output(port.name, "cpu", 0, output.dtype, output.shape, output.ctypes.data)

    def step() -> Any:
        session.run_with_iobinding(binding)
        return outputs

    return step


def openvino_step(order: Order, x: Any) -> Step:
    import openvino

    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": order.threads,
        "INFERENCE_PRECISION_HINT": {"fp32": "f32", "bf16": "bf16"}[order.precision],
    }
    request = openvino.Core().compile_model(order.model, "CPU", settings).create_infer_request()
    request.set_input_tensor(openvino.Tensor(x, shared_memory=True))
    # The class's own method spends longer on sorting out its arguments than a small model takes.
    infer = super(openvino.InferRequest, request).infer
    return lambda: infer({}, True, False).values()


def convert_for_ncnn(model: Path, shape: tuple[int, ...]) -> Path:
    """Returns the .param file. The converter is called directly, since its module imports PyTorch."""
    package = importlib.util.find_spec("pnnx")
    if package is None or package.origin is None:
        raise ImportError("pnnx is not installed")
    stem = model.with_name("converted")
    words = [
        f"inputshape=[{','.join(map(str, shape))}]",
        "fp16=0",
        f"ncnnparam={stem}.param",
        f"ncnnbin={stem}.bin",
    ]
    converter = Path(package.origin).with_name("pnnx")
    subprocess.run([converter, model, *words], check=True, capture_output=True, cwd=model.parent)
    return stem.with_suffix(".param")


def ncnn_variant(order: Order, x: Any, layers: Path, omissions: list[str]) -> Step:
    import ncnn

    net = ncnn.Net()
    net.opt.num_threads = order.threads
    for option in [*(f"use_{half}" for half in NCNN_HALVES), "use_vulkan_compute", *omissions]:
        setattr(net.opt, option, False)
    if net.load_param(str(layers)) != 0 or net.load_model(str(layers.with_suffix(".bin"))) != 0:
        raise RuntimeError("it cannot load what pnnx made")
    given, names = ncnn.Mat(x[0]).clone(), sorted(net.output_names(), key=lambda name: (len(name), name))

    def step() -> Any:
        extractor = net.create_extractor()
        extractor.input("in0", given)
        return [extractor.extract(name)[1] for name in names]

    return step


def ncnn_step(order: Order, x: Any) -> Step:
    layers = convert_for_ncnn(Path(order.model), x.shape)
    variants = [ncnn_variant(order, x, layers, omissions) for omissions in NCNN_OMISSIONS]
    steps = max(4, steps_in(0.04, timer_of(variants[0])(2)))
    return min(variants, key=lambda variant: timer_of(variant)(steps))


@dataclass(frozen=True)
class Kind:
    package: str
    prepare: Callable[[Order, Any], Step]
    precisions: tuple[str, ...]


KINDS = {
    "ONNX Runtime": Kind("onnxruntime", onnx_runtime_step, ("fp32",)),
    "OpenVINO": Kind("openvino", openvino_step, ("fp32", "bf16")),
    "ncnn": Kind("ncnn", ncnn_step, ("fp32",)),
}


def serve(kind: Kind) -> None:
    """Reads a line at a time: an order, or a number of steps to time. The answer to both is a time."""
    for line in sys.stdin:
        request = json.loads(line)
        if isinstance(request, dict):
            order = Order(**request)
            x = numpy.load(order.input)  # The peer may only borrow it.
            step = kind.prepare(order, x)
            numpy.save(order.outputs, numpy.concatenate([numpy.array(each).ravel() for each in step()]))
            request = 4
        print(timer_of(step)(request), flush=True)


class EngineError(Exception):
    pass


class Engine:
    """Stands for the process that serves. After a failure, the next order starts another."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.version = importlib.metadata.version(KINDS[name].package)
        self.process: subprocess.Popen[str] | None = None

    def load(self, order: Order) -> float:
        """Returns a first estimate of a step's milliseconds."""
        pipe = subprocess.PIPE
        words = [sys.executable, __file__, self.name]
        self.process = self.process or subprocess.Popen(words, stdin=pipe, stdout=pipe, text=True)
        return self.ask(asdict(order))

    def ask(self, request: object) -> float:
        assert self.process and self.process.stdin and self.process.stdout
        print(json.dumps(request), file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        if not answer:
            self.close()
            raise EngineError(f"{self.name} failed")
        return float(answer)

    def close(self) -> None:
        if self.process:
            self.process.communicate()
            self.process = None


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        serve(KINDS[sys.argv[1]])
