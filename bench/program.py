"""Calls the built `lamina` program, as a user would."""

import json
import subprocess
import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from torch import nn

ROOT = Path(__file__).resolve().parent.parent
CONFIGS = ROOT / "configs"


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

    def call(self, command: str, *arguments: object) -> bytes:
        """Returns what the command prints under --json. Exits if it fails."""
        words = [*self.launcher, ROOT / "build/bin/lamina", command, *arguments, "--json", "--quiet"]
        words += ["--backend", self.backend, "--precision", self.precision, "--threads", self.threads]
        finished = subprocess.run(
            [str(word) for word in words], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=False
        )
        if finished.returncode != 0:
            sys.exit(f"lamina {command} ended with status {finished.returncode}")
        return finished.stdout
