"""Reads a resumed run's folder with TensorBoard and with safetensors."""

import csv
import tempfile
from pathlib import Path

import torch
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from parity import relative_error, report
from program import CONFIGS, Lamina


def check(lamina: Lamina) -> bool:
    with tempfile.TemporaryDirectory() as temporary:
        run = Path(temporary) / "run"
        command = [CONFIGS / "fashion-classic.yaml", "--out", run, "--resume", "train.log_every=1"]
        for steps in (10, 20):
            lamina.run("train", *command, f"train.steps={steps}")
        rows = list(csv.DictReader((run / "metrics.csv").read_text().splitlines()))
        events = EventAccumulator(str(run)).Reload()
        best, last = (load_file(run / f"{name}.safetensors") for name in ("best", "last"))

    def agrees(tag: str, kind: str, column: str) -> bool:
        logged = [[event.step, event.value] for event in events.Scalars(tag)]
        listed = [[float(row["step"]), float(row[column])] for row in rows if row["kind"] == kind]
        return report(
            f"TensorBoard's {tag}", relative_error(torch.tensor(logged), torch.tensor(listed)), 1e-7
        )

    agreements = [
        agrees("train/loss", "step", "train_loss"),
        agrees("train/learning_rate", "step", "learning_rate"),
        agrees("val/top1", "epoch", "val_top1"),
        report(
            "safetensors: best against last", max(relative_error(last[name], best[name]) for name in best), 0
        ),
    ]
    return all(agreements)
