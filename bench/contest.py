"""The terms of a comparison, and Lamina's side of it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from program import Lamina
from timing import steps_in, warmup_for
from workloads import Workload


@dataclass(frozen=True)
class Contest:
    lamina: Lamina
    training: bool
    modes: list[str]
    rounds: int
    seconds: float
    steps: int | None
    batch: int | None

    @property
    def on_cuda(self) -> bool:
        return self.lamina.backend.startswith("cuda")

    def batch_of(self, workload: Workload) -> int:
        if self.batch or not self.training:
            return self.batch or 1
        return workload.cuda_batch if self.on_cuda and workload.cuda_batch else workload.batch[0]

    def steps_at(self, milliseconds_a_step: float) -> int:
        return self.steps or steps_in(self.seconds, milliseconds_a_step)

    def bench_words(self, workload: Workload, steps: int) -> list[object]:
        words: list[object] = [workload.config, "--batch", self.batch_of(workload), "--steps", steps]
        if self.training:
            words += ["--train", f"train.loss={workload.loss}" if workload.loss else "task=null"]
            words += [f"train.optimizer={json.dumps(workload.sgd.for_lamina())}"]
        return words

    def time_lamina(self, workload: Workload, steps: int, overrides: Sequence[str] = ()) -> float:
        words = [*self.bench_words(workload, steps), "--warmup", warmup_for(steps), *overrides]
        return float(self.lamina.run("bench", *words)["median_ms"])
