"""Times a training step of the samples at real size, in turns with Paddle 1.8.5.

Run it as `./dev bench --train`."""

from __future__ import annotations

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path
from typing import Any, Callable, Dict, NamedTuple

import numpy as np
from paddle import fluid

import programs
import tasks

ROOT = Path(__file__).resolve().parents[1]
NAMES = ["deepfm", "ctr_dnn", "tagger", "seq2seq"]
COMPARED_STEPS = 3

Feed = Dict[str, Any]
Step = Callable[[Feed], Any]


class Workload(NamedTuple):
    """`folder` has model/, with the program and its initial values, and batches/."""

    program: programs.Program
    logged: list[str]  # the loss first
    feeds: list[Feed]
    folder: Path


def read_feed(path: Path) -> Feed:
    arrays, feed = np.load(path), {}
    for name in (name for name in arrays if ".lod" not in name):
        feed[name] = fluid.LoDTensor()
        feed[name].set(arrays[name], fluid.CPUPlace())
        feed[name].set_lod([arrays[key].tolist() for key in arrays if f"{name}.lod" in key])
    return feed


def prepare(name: str, folder: Path) -> Workload:
    task, network = import_module(f"{name}.task"), import_module(f"{name}.network")
    program, startup, logged = programs.construct(network.training, task.REAL)
    tasks.write_batches(task, task.REAL, folder / "batches")
    feeds = [read_feed(path) for path in sorted((folder / "batches").iterdir())]
    executor = fluid.Executor(fluid.CPUPlace())
    with fluid.scope_guard(fluid.Scope()):
        executor.run(startup)
        fluid.io.save_persistables(executor, str(folder / "model"), program)
    programs.save(programs.with_feeds_and_fetches(program, logged), folder / "model/__model__")
    return Workload(program, logged, feeds, folder)


def start_paddle(workload: Workload, threads: int, reduction: Any = None) -> Step:
    """Its threads are replicas, each with a share of the batch, which `reduction` combines."""
    executor, scope, program = fluid.Executor(fluid.CPUPlace()), fluid.Scope(), workload.program
    with fluid.scope_guard(scope):
        fluid.io.load_persistables(executor, str(workload.folder / "model"), program)
    has_loop = program.num_blocks > 1  # which breaks if a scope outlives a step
    if reduction is not None:
        build, execution = fluid.BuildStrategy(), fluid.ExecutionStrategy()
        build.reduce_strategy = reduction
        execution.num_threads = threads
        if has_loop:
            execution.num_iteration_per_drop_scope = 1
        places = fluid.cpu_places(threads)
        program = fluid.CompiledProgram(program.clone()).with_data_parallel(
            workload.logged[0], build, execution, places=places
        )
    settings = {"scope": scope, "return_numpy": False, "use_program_cache": not has_loop}
    return lambda feed: executor.run(program, feed, workload.logged, **settings)


def paddle_ways(workload: Workload, threads: int) -> list[Step]:
    """Its plain executor, and each way to use more threads that accepts the program."""
    ways = [start_paddle(workload, 1)]
    strategies = fluid.BuildStrategy.ReduceStrategy
    for reduction in (strategies.AllReduce, strategies.Reduce) if threads > 1 else ():
        try:
            step = start_paddle(workload, threads, reduction)
            step(workload.feeds[0])
            ways.append(step)
        except fluid.core.EnforceNotMet:
            pass
    return ways


def paddle_ms(step: Step, feeds: list[Feed]) -> float:
    times = []
    for feed in feeds:
        start = time.perf_counter()
        step(feed)
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def pdcc_ms(folder: Path, threads: int) -> float:
    command = [folder / "trainer", "--batches", folder / "batches", "--log", folder / "log"]
    report = subprocess.check_output([*map(str, command), f"--threads={threads}", "--repeat=1"])
    return float(json.loads(report.splitlines()[-1])["median_ms"])


def check_losses(name: str, workload: Workload, paddle: Step) -> None:
    log = (workload.folder / "log").read_text().splitlines()
    for line, feed in zip(log[:COMPARED_STEPS], workload.feeds):
        ours, theirs = json.loads(line)[workload.logged[0]], np.array(paddle(feed)[0]).item()
        if not math.isclose(ours, theirs, rel_tol=1e-3):
            sys.exit(f"{name}: the loss is {ours}, where Paddle's is {theirs}")


def race(name: str, folder: Path, options: argparse.Namespace) -> tuple[float, float]:
    """The best medians of pdcc and of Paddle, in milliseconds."""
    workload = prepare(name, folder)
    build = [options.pdcc, "build", folder / "model", "--train", "-o", folder / "trainer"]
    subprocess.run(build, check=True)
    ways = paddle_ways(workload, options.threads)
    ours, theirs = [pdcc_ms(folder, options.threads)], []
    check_losses(name, workload, ways[0])
    for _ in range(options.rounds):
        theirs += [paddle_ms(step, workload.feeds) for step in ways]
        ours.append(pdcc_ms(folder, options.threads))
    return min(ours), min(theirs)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench --train", description=__doc__)
    add = parser.add_argument
    add("samples", nargs="*", metavar="SAMPLE", help=f"of: {', '.join(NAMES)}")
    add("--threads", type=int, default=2)
    add("--rounds", type=int, default=2, help="turns that each engine takes")
    add("--pdcc", type=Path, default=ROOT / "build/pdcc")
    options = parser.parse_args()
    if not set(options.samples) <= set(NAMES):
        parser.error(f"the samples are {', '.join(NAMES)}")
    os.environ["CPU_NUM"] = str(options.threads)
    print(f"Milliseconds for a step on {options.threads} thread(s).\n")
    print("| Sample | pdcc | Paddle 1.8.5 | Lead |\n|---|--:|--:|--:|")
    leads = []
    for name in options.samples or NAMES:
        with tempfile.TemporaryDirectory() as scratch:
            ours, theirs = race(name, Path(scratch), options)
        leads.append(theirs / ours)
        print(f"| {name} | {ours:.3g} | {theirs:.3g} | {leads[-1]:.2f}x |", flush=True)
    mean = math.exp(statistics.mean(map(math.log, leads)))
    print(f"\nGeometric mean {mean:.2f}x, least {min(leads):.2f}x.")


if __name__ == "__main__":
    main()
