"""How contenders are timed: they take turns, since a machine's speed drifts."""

import time
from collections.abc import Callable
from statistics import median

# Takes so many steps, and returns their median in milliseconds.
Timer = Callable[[int], float]
# Each contender's times, round by round.
Turns = dict[str, list[float]]


def wait_until_idle() -> None:
    """A pool's threads spin for a while after their work, on cores that the next contender needs."""
    pause, patience = 0.01, time.monotonic() + 2
    while time.monotonic() < patience:
        before = time.process_time()
        time.sleep(pause)
        if time.process_time() - before < pause / 10:
            return


def milliseconds_of(step: Callable[[], object]) -> float:
    start = time.perf_counter()
    step()
    return (time.perf_counter() - start) * 1000


def warmup_for(steps: int) -> int:
    """Another contender has just had the caches, which matters only to steps so short that many are taken."""
    return steps // 4


def timer_of(step: Callable[[], object]) -> Timer:
    def timer(steps: int) -> float:
        for _ in range(warmup_for(steps)):
            step()
        result = median(milliseconds_of(step) for _ in range(steps))
        wait_until_idle()
        return result

    return timer


def steps_in(seconds: float, milliseconds_a_step: float) -> int:
    return max(2, round(1000 * seconds / milliseconds_a_step))


def take_turns(timers: dict[str, Timer], rounds: int, steps: int) -> Turns:
    times = [{side: timer(steps) for side, timer in timers.items()} for _ in range(rounds)]
    return {side: [each[side] for each in times] for side in timers}
