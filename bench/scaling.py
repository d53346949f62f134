"""Measures how pdcc's CPU time and memory grow with the number of ops, for several forms of graph.

Run it as `./dev bench --scaling`."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from written_program import Program, residual_network

ROOT = Path(__file__).resolve().parents[1]


def convolutions(ops: int) -> Program:
    program = Program()
    x = program.feed("x", [-1, 4, -1, -1])
    for block in range(ops // 4):
        stem = f"block_{block}"
        weight = program.weight(f"{stem}.w", [4, 4, 3, 3], 0.01)
        y = program.op("conv2d", f"{stem}.conv", Input=x, Filter=weight, paddings=[1, 1])
        terms = {
            slot: program.weight(f"{stem}.{slot}", [4], 1)
            for slot in ("Scale", "Bias", "Mean", "Variance")
        }
        y = program.op("batch_norm", f"{stem}.norm", (-1,), X=y, is_test=1, **terms)
        y = program.op("elementwise_add", f"{stem}.sum", X=x, Y=y)
        x = program.op("relu", f"{stem}.out", X=y)
    program.fetch(x)
    return program


def attention(ops: int) -> Program:
    program = Program()
    x = program.feed("x", [-1, -1, 8])
    for block in range(ops // 10):
        stem = f"block_{block}"
        y = program.op("matmul", f"{stem}.q", X=x, Y=program.weight(f"{stem}.w", [8, 8], 0.01))
        y = program.op("reshape2", f"{stem}.split", X=y, shape=[0, 0, 2, 4])
        heads = program.op("transpose2", f"{stem}.heads", X=y, axis=[0, 2, 1, 3])
        y = program.op("matmul", f"{stem}.scores", X=heads, Y=heads, transpose_Y=1)
        y = program.op("softmax", f"{stem}.shares", X=y)
        y = program.op("matmul", f"{stem}.mixed", X=y, Y=heads)
        y = program.op("transpose2", f"{stem}.back", X=y, axis=[0, 2, 1, 3])
        y = program.op("reshape2", f"{stem}.joined", X=y, shape=[0, 0, 8])
        y = program.op("elementwise_add", f"{stem}.sum", X=x, Y=y)
        x = program.op("layer_norm", f"{stem}.out", X=y, begin_norm_axis=2)
    program.fetch(x)
    return program


def elementwise(ops: int) -> Program:
    """One chain, all of which could be fused."""
    program = Program()
    x = y = program.feed("x", [-1, 8])
    for step in range(ops // 2):
        y = program.op("scale", f"scaled_{step}", X=y, scale=1 / (step + 1))
        y = program.op("elementwise_max", f"larger_{step}", X=x, Y=y)
    program.fetch(y)
    return program


def tower(program: Program, x: str, stem: str) -> str:
    y = program.op("mul", f"{stem}.product", X=x, Y=program.weight(f"{stem}.w", [8, 8], 0.01))
    return program.op("tanh", f"{stem}.out", X=y)


def slots(ops: int) -> Program:
    """An input for each branch, and one concatenation of them all."""
    program = Program()
    feeds = [program.feed(f"slot_{slot}", [-1, 8]) for slot in range(ops // 2)]
    towers = tuple(tower(program, feed, feed) for feed in feeds)
    program.fetch(program.op("concat", "joined", X=towers, axis=1))
    return program


def outputs(ops: int) -> Program:
    """Every layer is an output, so all are alive at once, as they are in training."""
    program = Program()
    x = program.feed("x", [-1, 8])
    for layer in range(ops // 2):
        x = tower(program, x, f"layer_{layer}")
        program.fetch(x)
    return program


def searches(ops: int) -> Program:
    """Each layer's size depends on the data."""
    program = Program()
    x = program.feed("x", [-1, 8])
    for layer in range(ops // 2):
        x = program.op("cast", f"mask_{layer}", X=x, out_dtype=0)
        x = program.op("where_index", f"places_{layer}", Condition=x)
    program.fetch(x)
    return program


def trained(ops: int) -> Program:
    """The gradients and the updates that pdcc adds make 13 ops of each 5."""
    return residual_network(ops * 5 // 13)


class Workload(NamedTuple):
    write: Callable[[int], Program]
    flags: tuple[str, ...] = ()


WORKLOADS = {
    "residual": Workload(residual_network),
    "convolutions": Workload(convolutions),
    "attention": Workload(attention),
    "elementwise": Workload(elementwise),
    "slots": Workload(slots),
    "outputs": Workload(outputs),
    "searches": Workload(searches),
    "training": Workload(trained, ("--train", "--loss=cross_entropy")),
}


def save(name: str, ops: int, folder: Path) -> None:
    WORKLOADS[name].write(ops).save(folder)


def measure(command: list[str | Path]) -> tuple[float, float]:
    """Its CPU seconds and its peak of resident MiB, those of its children included."""
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    complaint = process.stderr.read() if process.stderr else ""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"scaling: pdcc ended with {process.returncode}\n{complaint}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="GRAPH", help=", ".join(WORKLOADS))
    parser.add_argument("--ops", type=int, nargs=2, default=[5000, 50000], metavar="N")
    parser.add_argument("--build", action="store_true", help="include the C compiler")
    parser.add_argument("--pdcc", type=Path, default=ROOT / "build/pdcc")
    options = parser.parse_args()
    if unknown := set(options.names) - set(WORKLOADS):
        parser.error(f"there is no graph {unknown.pop()}")
    few, many = options.ops
    print(f"| Graph | {few:,} ops | {many:,} ops | Time | Memory |\n|---|--:|--:|--:|--:|")
    for name in options.names or WORKLOADS:
        figures = []
        for ops in (few, many):
            with tempfile.TemporaryDirectory() as scratch:
                model = Path(scratch, "model")
                # A child's peak counts from this process's size, which must therefore stay small.
                with ProcessPoolExecutor(1) as writer:
                    writer.submit(save, name, ops, model).result()
                command = [options.pdcc, "build" if options.build else "emit", model]
                figures.append(measure([*command, *WORKLOADS[name].flags, "-o", f"{scratch}/out"]))
        cells = [f"{seconds:.2f} s, {size:.0f} MiB" for seconds, size in figures]
        cells += [f"{large / small:.1f}x" for small, large in zip(*figures, strict=True)]
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
