"""Calls the built `lamina` program, as a user would."""

import json
import subprocess
import sys
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy
import torch
from torch import nn

ROOT = Path(__file__).resolve().parent.parent
CONFIGS = ROOT / "configs"
PROGRAMS = ROOT / "build/bin"
# For generated files that are worth a look afterwards.
WORK = ROOT / "build/bench/work"


def helper(target: str) -> Path:
    """One of this folder's C++ programs, which bench/run builds."""
    program = PROGRAMS / target
    if not program.exists():
        sys.exit(f"{program} is missing; build the target {target}")
    return program


@dataclass(frozen=True)
class Sgd:
    """One set of optimizer settings, for both sides."""

    lr: float
    momentum: float = 0.9
    nesterov: bool = True
    weight_decay: float = 5e-4

    def for_lamina(self) -> dict[str, object]:
        return {"type": "sgd", **asdict(self)}

    def for_torch(self, model: nn.Module) -> torch.optim.SGD:
        return torch.optim.SGD(model.parameters(), fused=True, **asdict(self))


@dataclass(frozen=True)
class Lamina:
    backend: str
    threads: int
    precision: str
    launcher: tuple[str, ...] = ()

    def run(self, command: str, *arguments: object) -> dict[str, Any]:
        """For a command with one result."""
        return dict(json.loads(self.call(command, *arguments)))

    def words(self, command: str, *arguments: object) -> list[str]:
        words = [*self.launcher, PROGRAMS / "lamina", command, *arguments, "--json", "--quiet"]
        if command != "export":
            backend = "--backends" if command == "compare" else "--backend"
            words += [backend, self.backend, "--precision", self.precision, "--threads", self.threads]
        return [str(word) for word in words]

    def call(self, command: str, *arguments: object) -> bytes:
        """Returns what the command prints under --json. Exits if it fails."""
        finished = subprocess.run(
            self.words(command, *arguments), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=False
        )
        if finished.returncode != 0:
            sys.exit(f"lamina {command} ended with status {finished.returncode}")
        return finished.stdout

    def export(self, *arguments: object) -> None:
        self.call("export", *arguments)

    def outputs(self, *arguments: object) -> list[numpy.ndarray]:
        """What `predict` gives for a model and a .npy file."""
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            self.call("predict", *arguments, "--out", folder)
            count = len(list(folder.glob("output_*.npy")))
            return [numpy.load(folder / f"output_{i}.npy") for i in range(count)]
