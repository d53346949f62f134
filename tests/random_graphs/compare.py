#!/usr/bin/env python3
"""Compiles seeded random graphs at -O2, and compares their results with the IR's evaluator."""

import argparse
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build"


def succeeds(*command: object) -> bool:
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True)
    if done.returncode != 0:
        print(f"FAILED with status {done.returncode}: {shlex.join(words)}")
        print(*(line for line in done.stdout.splitlines() if not line.endswith(": ok")), sep="\n")
        print(done.stderr, flush=True)
    return done.returncode == 0


def agrees(options: argparse.Namespace, seed: int, directory: Path) -> bool:
    if not succeeds(options.generator, seed, options.steps, directory):
        return False
    verify = [options.pdcc, "verify", directory / "graph.pdir", "-O2", *shlex.split(options.flags)]
    for sample, inputs in enumerate(sorted(directory.glob("*.in.npz"))):
        files = ["--input", inputs, "--expect", directory / f"{sample}.out.npz"]
        if not succeeds(*verify, *files, "--rtol", 1e-4, "--atol", 1e-4, "--threads", 1 + seed % 2):
            return False
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("count", type=int, nargs="?", default=1, help="how many seeds to try")
    parser.add_argument("--steps", type=int, default=60, help="the size of a graph")
    parser.add_argument("--flags", default="", help="for pdcc, as in --flags='--isa none'")
    parser.add_argument("--keep", type=Path, help="write the graphs here, and leave them")
    parser.add_argument("--pdcc", type=Path, default=BUILD / "pdcc")
    parser.add_argument("--generator", type=Path, default=BUILD / "tests/random_graph")
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.count)
    with tempfile.TemporaryDirectory() as scratch:
        root = options.keep or Path(scratch)
        failed = [seed for seed in seeds if not agrees(options, seed, root / str(seed))]
    print(f"{len(seeds) - len(failed)} of {len(seeds)} graphs agree; failed seeds: {failed}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
