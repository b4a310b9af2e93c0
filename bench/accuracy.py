"""Trains the Fashion-MNIST recipe in fp32 and in bf16, and compares the test accuracy."""

import tempfile
from dataclasses import replace
from pathlib import Path

from program import CONFIGS, Lamina
from tables import print_head, print_row

MOST_POINTS_LOST = 0.3


def check(lamina: Lamina) -> bool:
    print_head("precision", "test accuracy", "seconds")
    percent = {}
    for precision in ("fp32", "bf16"):
        with tempfile.TemporaryDirectory() as folder:
            words = [CONFIGS / "fashion-mnist.yaml", "--out", Path(folder) / "run"]
            result = replace(lamina, precision=precision).run("train", *words)
        percent[precision] = 100 * float(result["top1"])
        print_row(precision, f"{percent[precision]:.2f}%", f"{result['seconds']:.0f}")
    change = percent["bf16"] - percent["fp32"]
    holds = change >= -MOST_POINTS_LOST
    print(f"\nbf16 gives {change:+.2f} points, and may lose {MOST_POINTS_LOST}: {'ok' if holds else 'MISS'}")
    return holds
