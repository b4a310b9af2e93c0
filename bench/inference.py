"""Times inference at batch 1 against ONNX Runtime, OpenVINO and ncnn, if their outputs agree."""

import contextlib
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy
import onnx
from safetensors.numpy import load_file, save_file

from contest import Contest
from engines import KINDS, Engine, EngineError, Order
from program import Lamina
from tables import Summary, lead_by_round, lead_over, median_cell, print_head, print_row, processor
from timing import Timer, take_turns, warmup_for
from workloads import family_of, label_of, model_of

# Relative to Lamina's outputs in fp32. The first is tight enough to notice weights stored in halves.
LIMITS = {"fp32": 1e-4, "bf16": 1e-1}
# The peers that a ratio is given against, beside all of them together.
RUNTIMES = ["ONNX Runtime", "OpenVINO"]


@dataclass(frozen=True)
class Entry:
    """One model, as Lamina and as its peers are given it."""

    words: list[object]
    onnx_file: Path
    input: Path


def lively_weights(lamina: Lamina, model: Path, folder: Path) -> Path:
    """From its initial weights a deep network's signal dies away, and the outputs would show no mistake."""
    file = folder / "weights.safetensors"
    lamina.export(model, file)
    tensors = load_file(file)
    generator = numpy.random.default_rng(0)
    for name, tensor in tensors.items():
        if tensor.ndim > 1:
            tensors[name] = tensor * numpy.float32(numpy.sqrt(1.5 / tensor[0].size) / tensor.std())
        else:
            tensors[name] = tensor + generator.random(tensor.shape, numpy.float32) / 10
    save_file(tensors, file)
    return file


def fix_shape(source: Path, shape: list[int], target: Path) -> None:
    """Peers are faster when no axis is open, and when weights are not listed as inputs that might change."""
    model = onnx.load(source)
    weights = {tensor.name for tensor in model.graph.initializer}
    for port in [port for port in model.graph.input if port.name in weights]:
        model.graph.input.remove(port)
    model.ir_version = max(model.ir_version, 4)
    for axis, extent in zip(model.graph.input[0].type.tensor_type.shape.dim, shape, strict=True):
        axis.dim_value = extent
    onnx.save(model, target)


def prepare(lamina: Lamina, model: Path, folder: Path) -> Entry:
    words: list[object] = [model]
    if model.suffix == ".yaml" or (model.suffix == ".cfg" and not model.with_suffix(".weights").exists()):
        words += ["--weights", lively_weights(lamina, model, folder)]
    entry = Entry(words, folder / "model.onnx", folder / "x.npy")
    shape = lamina.run("inspect", *words)["input_shape"]
    numpy.save(entry.input, numpy.random.default_rng(0).random(shape, numpy.float32))
    if model.suffix != ".onnx":
        lamina.export(*words, entry.onnx_file)
    fix_shape(model if model.suffix == ".onnx" else entry.onnx_file, shape, entry.onnx_file)
    return entry


def outputs_of(lamina: Lamina, entry: Entry) -> numpy.ndarray:
    return numpy.concatenate([each.ravel() for each in lamina.outputs(*entry.words, entry.input)])


def error_of(outputs: numpy.ndarray, expected: numpy.ndarray) -> float:
    if outputs.shape != expected.shape:
        return float("inf")
    return float(
        numpy.linalg.norm(outputs.astype(float) - expected) / numpy.linalg.norm(expected.astype(float))
    )


def admit(lamina: Lamina, entry: Entry, engines: list[Engine]) -> tuple[dict[Engine, float], list[str]]:
    """The peers that compute the same network, with a first estimate of their time; and why others do not."""
    expected = outputs_of(replace(lamina, precision="fp32"), entry)
    limit = LIMITS[lamina.precision]
    if lamina.precision != "fp32" and not error_of(outputs_of(lamina, entry), expected) <= limit:
        sys.exit(f"{entry.words[0]} in {lamina.precision} is more than {limit} from itself in fp32")
    answer = entry.input.with_name("answer.npy")
    order = Order(str(entry.onnx_file), str(entry.input), str(answer), lamina.threads, lamina.precision)
    admitted, reasons = {}, []
    for engine in engines:
        try:
            estimate = engine.load(order)
        except EngineError as failure:
            reasons.append(str(failure))
            continue
        error = error_of(numpy.load(answer), expected)
        if error <= limit:
            admitted[engine] = estimate
        else:
            reasons.append(f"{engine.name} differs by {error:.1e}")
    return admitted, reasons


def lamina_timer(lamina: Lamina, entry: Entry) -> Timer:
    def timer(steps: int) -> float:
        result = lamina.run(
            "bench", *entry.words, "--batch", 1, "--steps", steps, "--warmup", warmup_for(steps)
        )
        return float(result["median_ms"])

    return timer


def compare(contest: Contest, names: list[str]) -> None:
    lamina = contest.lamina
    engines = [Engine(name) for name, kind in KINDS.items() if lamina.precision in kind.precisions]
    if not engines:
        sys.exit(f"no peer runs in {lamina.precision}")
    peers = [engine.name for engine in engines]
    versions = ", ".join(f"{engine.name} {engine.version}" for engine in engines)
    print(f"{processor()}; {lamina.precision} on {lamina.threads} threads; {versions}")
    print(f"Milliseconds an inference: medians of {contest.rounds} rounds.")
    runtimes = " or ".join(name for name in peers if name in RUNTIMES)
    print_head("network", "Lamina", *peers, f"ratio to {runtimes}", "to the fastest", "by round")

    to_runtimes, to_all, notes = Summary(), Summary(), []
    with contextlib.ExitStack() as stack:
        for engine in engines:
            stack.callback(engine.close)
        for name in names:
            with tempfile.TemporaryDirectory() as folder:
                entry = prepare(lamina, model_of(name), Path(folder))
                admitted, reasons = admit(lamina, entry, engines)
                notes += [f"{label_of(name)}: {reason}." for reason in reasons]
                if not any(engine.name in RUNTIMES for engine in admitted):
                    continue
                timers = {"Lamina": lamina_timer(lamina, entry)} | {each.name: each.ask for each in admitted}
                turns = take_turns(timers, contest.rounds, contest.steps_at(min(admitted.values())))
            rivals = [engine.name for engine in admitted]
            leads = [
                lead_over(turns, [each for each in rivals if each in RUNTIMES]),
                lead_over(turns, rivals),
            ]
            times = [median_cell(turns, side) for side in ["Lamina", *peers]]
            print_row(
                label_of(name), *times, *(f"{lead:.2f}" for lead in leads), lead_by_round(turns, rivals)
            )
            for summary, lead in zip([to_runtimes, to_all], leads, strict=True):
                summary.add(family_of(name), label_of(name), lead)
    to_runtimes.print(f"against {runtimes}")
    if len(peers) > 1:
        to_all.print("against the fastest")
    print("", *notes, sep="\n")
