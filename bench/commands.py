"""Times whole commands, from their process's start to its end, on an input and on ten times as much."""

import json
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

from contest import Contest
from footprint import Footprint, footprint_of
from program import helper
from samples import SIDE, Samples
from tables import print_head, print_row, processor

GROWTH = 10
# Ten times the input may cost this many times as much, which leaves room for noise and for the caches.
MOST_GROWTH = 12
FORMATS = {"safetensors": ".safetensors", "ONNX": ".onnx", "Darknet": ".cfg"}

# The words of a command, for an input of so many times the small one's size.
Case = Callable[[int], list[str]]


class Cases:
    def __init__(self, samples: Samples) -> None:
        self.samples = samples
        self.lamina = samples.lamina

    def heavy(self, scale: int, suffix: str = ".safetensors") -> Path:
        return self.samples.model(4, round(192 * scale**0.5), suffix)

    def deep(self, scale: int, suffix: str = ".safetensors") -> Path:
        return self.samples.model(30 * scale, 8, suffix)

    def thumbnails(self, count: int) -> Path:
        return self.samples.pictures(count, SIDE, SIDE)

    def predict(self, model: Path, pictures: Path) -> list[str]:
        return self.lamina.words("predict", model, pictures)

    def embed(self, model: Path, pictures: Path) -> list[str]:
        words = [helper("bench_api"), self.lamina.backend, self.lamina.threads, model]
        return [str(word) for word in [*words, *sorted(pictures.rglob("*.jpg"))]]

    def train(self, model: Path, pictures: Path, *overrides: str) -> list[str]:
        sets = {"train": pictures, "val": self.thumbnails(10)}
        sources = [
            f"data.{key}={json.dumps({'type': 'image_folder', 'path': str(path)})}"
            for key, path in sets.items()
        ]
        return self.lamina.words("train", model, "--out", self.samples.output(), *sources, *overrides)

    def start_ups(self) -> dict[str, Case]:
        def first_answer(run: Callable[[Path, Path], list[str]], suffix: str, _: int) -> list[str]:
            return run(self.samples.resnet18(suffix), self.samples.pictures(1, 640, 480))

        return {
            f"{way}, {name}": partial(first_answer, run, FORMATS[name])
            for way, run in [("`predict`", self.predict), ("C++ API", self.embed)]
            for name in ("safetensors", "ONNX")
        }

    def by_model(self, grows: str, model: Callable[..., Path]) -> dict[str, Case]:
        words = self.lamina.words

        def imported(run: Callable[[Path, Path], list[str]], suffix: str, scale: int) -> list[str]:
            return run(model(scale, suffix), self.thumbnails(1))

        cases: dict[str, Case] = {
            f"import and `predict`, {name}": partial(imported, self.predict, suffix)
            for name, suffix in FORMATS.items()
        }
        cases |= {
            "the same in the C++ API, ONNX": partial(imported, self.embed, ".onnx"),
            "compile: `inspect --train`": lambda scale: words("inspect", model(scale), "--train"),
            "checkpoints: `train`, one step": lambda scale: self.train(
                model(scale), self.thumbnails(10), "train.epochs=1"
            ),
            "`export` to ONNX": lambda scale: words("export", model(scale), self.samples.output(".onnx")),
            "`compare`": lambda scale: words("compare", model(scale)),
        }
        return {f"{what} | {grows}": case for what, case in cases.items()}

    def by_data(self) -> dict[str, Case]:
        resnet18, pictures, tiny = self.samples.resnet18(), self.samples.pictures, self.samples.model(1, 8)
        many = 2000
        return {
            "`predict`, ResNet-18 | 3 JPEGs of 12 megapixels": lambda scale: self.predict(
                resnet18, pictures(3 * scale, 4032, 3024)
            ),
            "the same in the C++ API | 3 JPEGs of 12 megapixels": lambda scale: self.embed(
                resnet18, pictures(3 * scale, 4032, 3024)
            ),
            "`predict`, a tiny model | 500 JPEGs": lambda scale: self.predict(
                tiny, self.thumbnails(500 * scale)
            ),
            f"`eval`, a tiny model | {many:,} JPEGs": lambda scale: self.lamina.words(
                "eval", tiny, "--data", self.thumbnails(many * scale)
            ),
            f"loading: `train`, a tiny model | {many:,} JPEGs": lambda scale: self.train(
                tiny,
                self.thumbnails(many * scale),
                "train.epochs=2",
                "data.augment={pad: 4, flip: horizontal}",
            ),
            "`compare --train`, 120 layers | 2 samples": lambda scale: self.lamina.words(
                "compare", self.samples.model(16, 16), "--train", "--batch", 2 * scale
            ),
        }


def measure(case: Case, scale: int, rounds: int) -> Footprint:
    """A command that takes over a second is run only once."""
    runs = [footprint_of(case(scale))]
    if runs[0].milliseconds < 1000:
        runs += [footprint_of(case(scale)) for _ in range(rounds - 1)]
    return Footprint(*map(median, zip(*runs, strict=True)))


def compare(contest: Contest, _names: list[str]) -> None:
    lamina = contest.lamina
    print(f"{processor()}; {lamina.precision} on {lamina.threads} threads; files in the page cache")
    with tempfile.TemporaryDirectory() as folder:
        cases = Cases(Samples(lamina, Path(folder)))
        print_head("ResNet-18 on one photo", "ms", "peak MiB")
        for what, case in cases.start_ups().items():
            print_row(what, *(f"{each:,.0f}" for each in measure(case, 1, 3 * contest.rounds)))

        print_head(
            "command", "small input", "ms", f"at {GROWTH} times", "peak MiB", f"at {GROWTH} times", "growth"
        )
        growing = cases.by_model("10 MiB of weights", cases.heavy) | cases.by_model("215 layers", cases.deep)
        for what, case in (growing | cases.by_data()).items():
            pairs = list(zip(*(measure(case, scale, contest.rounds) for scale in (1, GROWTH)), strict=True))
            growth = max(large / small for small, large in pairs)
            verdict = f"{growth:.1f}" + (", TOO FAST" if growth > MOST_GROWTH else "")
            print_row(what, *(f"{each:,.0f}" for pair in pairs for each in pair), verdict)
