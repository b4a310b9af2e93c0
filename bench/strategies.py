"""Trains a narrow Fashion-MNIST network on two ranks under each strategy, from three seeds."""

import tempfile
from statistics import mean

from program import CONFIGS, Lamina
from ranks import on_ranks

NARROW = ["model.blocks.unit.params.channels=16", "model.layers.2.channels=32"]
MOST_POINTS_LOST = 0.5


def check(lamina: Lamina) -> bool:
    scores: dict[str, float] = {}
    for strategy in ["allreduce", "lazy", "local_sgd"]:
        results = []
        for seed in range(3):
            with tempfile.TemporaryDirectory() as folder:
                words = [*NARROW, f"distributed.strategy={strategy}", "--seed", seed, "--out", folder]
                results.append(on_ranks(lamina, 2).run("train", CONFIGS / "fashion-mnist.yaml", *words))
        points = [100 * result["top1"] for result in results]
        scores[strategy] = mean(points)
        sent = mean(result["bytes_sent"] for result in results)
        by_seed = ", ".join(f"{value:.2f}" for value in points)
        print(
            f"{strategy:<10} top1 {scores[strategy]:.2f}% ({by_seed}); {sent:,.0f} bytes a step", flush=True
        )
    return min(scores.values()) >= scores["allreduce"] - MOST_POINTS_LOST
