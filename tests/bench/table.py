"""Samples, and the tables that show their medians."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple


class Sample(NamedTuple):
    seconds: float
    peak_mib: float


def run(command: list[str | Path], variables: dict[str, str], expected: int) -> Sample:
    began = time.perf_counter()
    process = subprocess.Popen(command, env=variables, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    ended = time.perf_counter()
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != expected:
        sys.exit(f"error: {command} ended with status {process.returncode}")
    return Sample(ended - began, usage.ru_maxrss / 1024)


def in_turn(rounds: int, sides: Sequence[Callable[[], Sample]]) -> list[Sample]:
    """Each side's medians. The sides alternate, and a first round only warms the file cache."""
    taken = [[side() for side in sides] for _ in range(rounds + 1)][1:]
    return [
        Sample(median(s.seconds for s in samples), median(s.peak_mib for s in samples))
        for samples in zip(*taken, strict=True)
    ]


def print_table(head: list[str], rows: list[list[str]]) -> None:
    lines = [head, ["---"] * len(head), *rows]
    print(*(f"| {' | '.join(line)} |" for line in lines), "", sep="\n", flush=True)
