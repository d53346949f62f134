#!/usr/bin/env python3
"""Trains a sample from scratch, and hands what it learned to a predictor that was built before."""

from __future__ import annotations

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path
from random import Random
from types import ModuleType

import tasks
from tensors import Tensors, read_npz, write_npz

HERE = Path(__file__).resolve().parent
LOG_LINES = 10


def call(*words: object, quiet: bool = False) -> None:
    command = [str(word) for word in words]
    if not quiet:
        print("$", *map(shlex.quote, command), flush=True)
    if subprocess.run(command, stdout=subprocess.DEVNULL).returncode != 0:
        sys.exit(f"{command[0]} failed")


def print_log(path: Path) -> None:
    """The mean of each logged variable over each stretch of steps."""
    steps = [json.loads(line) for line in path.read_text().splitlines()]
    names = [name for name in steps[0] if name != "step"]
    print(f"\n{'steps':>11}", *(f"{name:>9}" for name in names))
    length = len(steps) // LOG_LINES
    for begin in range(0, len(steps), length):
        stretch = steps[begin : begin + length]
        means = (statistics.mean(step[name] for step in stretch) for name in names)
        label = f"{begin}-{stretch[-1]['step']}"
        print(f"{label:>11}", *(f"{mean:9.4f}" for mean in means))
    print()


def judge(task: ModuleType, work: Path, *flags: object) -> tasks.Verdict:
    given, found = work / "input.npz", work / "output.npz"

    def predict(inputs: Tensors) -> Tensors:
        write_npz(given, inputs)
        call(work / "predictor", "--input", given, "--output", found, *flags, quiet=True)
        return read_npz(found)

    return task.judge(Random(2), predict)  # not the seed of the batches


def run(name: str, pdcc: str, work: Path, threads: int) -> None:
    task, folder = import_module(f"{name}.task"), Path(os.path.relpath(HERE / name))
    training, inference = folder / "training.pdmodel", folder / "inference.pdmodel"
    startup = ["--startup", folder / "startup.pdmodel"]
    trainer, batches, log = work / "trainer", work / "batches", work / "log.jsonl"
    learned, weights = work / "learned", work / "learned.weights"

    tasks.write_batches(task, task.SMALL, batches)
    call(pdcc, "build", inference, *startup, "-o", work / "predictor")
    call(pdcc, "build", training, "--train", *startup, "-o", trainer)
    schedule = ["--batches", batches, "--repeat", task.PASSES, "--threads", threads]
    call(trainer, *schedule, "--log", log, "--save", learned)
    print_log(log)
    call(pdcc, "pack", inference, "--params", learned, "-o", weights)

    before, after = judge(task, work), judge(task, work, "--weights", weights)
    print("\nThe predictor with --weights, on new examples:\n", *after.examples, sep="\n")
    print(f"\n{after.measure}: {before.score:.3f} before training, {after.score:.3f} after")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("sample", choices=tasks.NAMES)
    add("--pdcc", default=os.path.relpath(HERE.parents[1] / "build/pdcc"))
    add("--keep", type=Path, metavar="DIR", help="work in this directory, and leave it")
    add("--threads", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        work = (options.keep or Path(scratch)).resolve()
        run(options.sample, options.pdcc, work, options.threads)


if __name__ == "__main__":
    main()
