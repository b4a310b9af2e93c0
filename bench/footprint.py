"""A command's time and peak resident memory.

Linux starts a process's peak at that of the one that spawned it. So the command is spawned by this file as a
script, which imports next to nothing and sets a floor of about 10 MiB.
"""

import os
import sys
import time
from collections.abc import Sequence
from typing import NamedTuple


class Footprint(NamedTuple):
    milliseconds: float
    mebibytes: float


def footprint_of(words: Sequence[object]) -> Footprint:
    """Exits if the command fails."""
    import subprocess

    command = [str(word) for word in words]
    finished = subprocess.run([sys.executable, "-S", __file__, *command], stdout=subprocess.PIPE, check=False)
    if finished.returncode != 0:
        sys.exit(f"{' '.join(command)} ended with status {finished.returncode}")
    return Footprint(*map(float, finished.stdout.split()))


def spawn(command: list[str]) -> int:
    start = time.perf_counter()
    silence = (os.POSIX_SPAWN_OPEN, sys.stdout.fileno(), os.devnull, os.O_WRONLY, 0)
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ, file_actions=[silence]), 0)
    print(1000 * (time.perf_counter() - start), usage.ru_maxrss / 1024)
    return os.waitstatus_to_exitcode(status)


if __name__ == "__main__":
    sys.exit(spawn(sys.argv[1:]))
