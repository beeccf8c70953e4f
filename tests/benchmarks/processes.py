"""Runs a command, and counts CPU and memory over all the processes that it starts."""

import os
import subprocess
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.benchmarks.table import Failure

PROJECT = Path(__file__).parents[2]
_SAMPLE_SECONDS = 0.05
# Finding the children reads every process on the machine, which takes CPU from what is measured.
_SAMPLES_PER_CENSUS = 4
_PATIENCE_SECONDS = 1800


@dataclass
class Run:
    # In `time.monotonic()`, which all processes share.
    started: float
    seconds: float = 0
    cpu_seconds: float = 0
    peak_bytes: int = 0
    output: str = ""


def environment(home, **variables):
    """Nothing else is inherited, since a variable can name an agent's real folder."""
    return {"PATH": os.environ["PATH"], "HOME": str(home)} | variables


def run(command, variables, watch=None, planned_seconds=0):
    """`watch` is given the run so far at each sample, and once more at the end."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        result = Run(time.monotonic())
        process = subprocess.Popen(
            command, env=variables, cwd=PROJECT, stdin=subprocess.DEVNULL, stdout=output, stderr=errors
        )
        ended, deadline = threading.Event(), result.started + planned_seconds + _PATIENCE_SECONDS
        sampler = threading.Thread(target=_sample, args=(process, result, ended, watch, deadline))
        sampler.start()
        try:
            process.wait()
            result.seconds = time.monotonic() - result.started
        finally:
            ended.set()
            process.kill()
            sampler.join()
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            raise Failure(f"A process ended with status {process.returncode}.\n{command}\n{errors.read()}")
        result.output = output.read()
    if watch:
        watch(result)
    return result


def _sample(process, result, ended, watch, deadline):
    cpu_by_process, samples = {}, 0
    while not ended.wait(_SAMPLE_SECONDS):
        if samples % _SAMPLES_PER_CENSUS == 0:
            family = _family(process.pid)
        resident, samples = 0, samples + 1
        for member in family:
            with suppress(psutil.Error):
                cpu_by_process[member.pid] = sum(member.cpu_times()[:2])
                resident += member.memory_info().rss
        result.cpu_seconds = sum(cpu_by_process.values())
        result.peak_bytes = max(result.peak_bytes, resident)
        if watch:
            watch(result)
        if time.monotonic() > deadline:
            process.kill()


def family_cpu_seconds():
    """Of this process and all that it has started, those that have ended included."""
    return sum(sum(member.cpu_times()[:4]) for member in _family(os.getpid()))


def _family(pid):
    try:
        head = psutil.Process(pid)
        return [head, *head.children(recursive=True)]
    except psutil.Error:
        return []


def size_of(folder):
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
