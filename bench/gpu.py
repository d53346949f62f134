"""Times the CUDA target beside pdcc's own code for this CPU. Run it as `./dev bench --gpu`."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import architectures
from compare import agrees, prepare, shape_flags
from engines import HERE, Job, start_pdcc


def race(job: Job, options: argparse.Namespace) -> dict[str, float] | None:
    """Each side's best median in milliseconds, or None if their outputs differ."""
    flags = shape_flags(job.inputs)
    engines = {
        "cpu": start_pdcc(job, "cpu", options.pdcc, flags),
        "gpu": start_pdcc(job, "gpu", options.pdcc, [*flags, "--target=cuda"]),
    }
    if not agrees(engines["gpu"], engines["cpu"], options.tolerance):
        return None
    turns = [
        {side: engine.time(options.seconds) for side, engine in engines.items()}
        for _ in range(options.rounds)
    ]
    return {side: min(turn[side] for turn in turns) for side in engines}


def repeated(job: Job, times: int) -> Job:
    """With each input stacked on itself. A model with LoD or a fixed batch takes only 1."""
    arrays = {name: np.concatenate([array] * times) for name, array in np.load(job.inputs).items()}
    inputs = job.scratch / f"repeated_{times}.npz"
    np.savez(inputs, allow_pickle=False, **arrays)
    return Job(job.model, inputs, job.threads, job.peers, job.scratch)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench --gpu", description=__doc__)
    names = ", ".join(architectures.NAMES)
    add = parser.add_argument
    add("subjects", nargs="*", metavar="MODEL", help=f"FOLDER=INPUTS.npz, or one of: {names}")
    add("--batch", type=int, action="append", help="stack the input this often; default: 1 and 32")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)), help="for the CPU's side")
    add("--rounds", type=int, default=3, help="turns that each side takes")
    add("--seconds", type=float, default=0.5, help="the length of a turn")
    add("--tolerance", type=float, default=1e-3, help="as --rtol of pdcc verify")
    add("--pdcc", type=Path, default=HERE.parent / "build/pdcc")
    add("--peers", type=Path, required=True, help=argparse.SUPPRESS)
    options = parser.parse_args()
    for subject in options.subjects:
        if subject not in architectures.NAMES and "=" not in subject:
            parser.error(f"give {subject}=INPUTS.npz")
    return options


def main() -> int:
    options = parse_options()
    print(f"Milliseconds, with the copies to and from the GPU, and on {options.threads} thread(s).")
    print("\n| Model | Batch | GPU | CPU | Ratio |\n|---|--:|--:|--:|--:|")
    status = 0
    for subject in options.subjects or architectures.NAMES:
        with tempfile.TemporaryDirectory() as scratch:
            job = prepare(subject, Path(scratch), options)
            for batch in options.batch or [1, 32]:
                try:
                    times = race(repeated(job, batch), options)
                except subprocess.CalledProcessError:
                    return 1  # the program has said why
                cells = "the outputs differ | |"
                if times:
                    gpu, cpu = times["gpu"], times["cpu"]
                    cells = f"{gpu:.3g} | {cpu:.3g} | {cpu / gpu:.2f}x"
                status |= times is None
                print(f"| {subject.partition('=')[0]} | {batch} | {cells} |", flush=True)
    return status


if __name__ == "__main__":
    sys.exit(main())
