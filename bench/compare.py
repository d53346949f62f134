"""Times pdcc in turns with every rival that gives Paddle's answer. Run it as `./dev bench`."""

import argparse
import json
import math
import shlex
import statistics
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

import architectures
from engines import HERE, Engine, Job, start_pdcc, start_rivals

OURS, OPENBLAS = "pdcc", "pdcc --blas"
COLUMNS = [OURS, OPENBLAS, "Paddle", "ONNX Runtime", "OpenVINO"]


def agrees(engine: Engine, reference: Engine, tolerance: float) -> bool:
    """By the rule of `pdcc verify`, except that rivals may narrow integers."""

    def is_close(got: np.ndarray, want: np.ndarray) -> bool:
        if want.dtype.kind != "f" or want.size == 0:
            return np.array_equal(got.ravel(), want.ravel())
        scale = np.sqrt(np.mean(np.square(want, dtype=np.float64)))
        return np.allclose(got.ravel(), want.ravel(), tolerance, tolerance * scale, equal_nan=True)

    sizes = [[output.size for output in each.outputs] for each in (engine, reference)]
    return sizes[0] == sizes[1] and all(map(is_close, engine.outputs, reference.outputs))


def make_inputs(job: Job, ports: list[dict[str, Any]]) -> None:
    """A batch of one, of noise. Integers and free sizes mean too much to be guessed."""
    arrays = {}
    for port in ports:
        if port["dtype"] != "float32" or port["lod_levels"] > 0 or -1 in port["shape"][1:]:
            sys.exit(f"{job.model}: cannot guess '{port['name']}'; give {job.model}=INPUTS.npz")
        shape = [abs(extent) for extent in port["shape"]]
        arrays[port["name"]] = np.random.RandomState(1).rand(*shape).astype(np.float32)
    np.savez(job.inputs, allow_pickle=False, **arrays)


def shape_flags(inputs: Path) -> list[str]:
    arrays = np.load(inputs)
    dense = [name for name in arrays if ".lod" not in name and f"{name}.lod0" not in arrays]
    return [f"--shape={name}={','.join(map(str, arrays[name].shape))}" for name in dense]


def prepare(subject: str, scratch: Path, options: argparse.Namespace) -> Job:
    if subject in architectures.NAMES:
        model = scratch / subject
        python = options.peers / "2.6/bin/python"
        command = [python, HERE / "architectures.py", subject, model]
        subprocess.run(command, check=True, capture_output=True)
        return Job(model, model / "input.npz", options.threads, options.peers, scratch)
    folder, _, given = subject.partition("=")
    inputs = Path(given) if given else scratch / "noise.npz"
    return Job(Path(folder), inputs, options.threads, options.peers, scratch)


def take_turns(engines: dict[str, Engine], options: argparse.Namespace) -> dict[str, float]:
    """Short rounds let every engine meet the machine's quiet spells, so a rival's setting that is
    far behind another of the same rival's drops out."""
    times = dict.fromkeys(engines, math.inf)
    for done in range(options.rounds):
        for label, engine in engines.items():
            column = next(column for column in reversed(COLUMNS) if label.startswith(column))
            if done < 2 or times[label] <= 2 * (best(times, column) or math.inf):
                times[label] = min(times[label], engine.time(options.seconds))
    return times


def race(job: Job, options: argparse.Namespace) -> dict[str, float]:
    """Each engine's best median, in milliseconds."""
    facts = json.loads(subprocess.check_output([options.pdcc, "inspect", job.model, "--json"]))
    if job.inputs.parent == job.scratch:
        make_inputs(job, facts["inputs"])
    flags = ([] if options.free else shape_flags(job.inputs)) + options.flags
    with ExitStack() as stack:
        reference, engines = start_rivals(stack, job, Path(facts["program"]))
        for label, extra in ((OURS, []), (OPENBLAS, ["--blas"])):
            engines[label] = start_pdcc(job, label, options.pdcc, flags + extra)
        for label in list(engines):
            if not agrees(engines[label], reference, options.tolerance):
                print(f"{job.model}: {label} does not give Paddle's answer", file=sys.stderr)
                del engines[label]
        return take_turns(engines, options)


def best(times: dict[str, float], column: str) -> float | None:
    """A rival's column has the best of its versions and settings."""
    if column == OURS:
        return times.get(OURS)
    return min((time for label, time in times.items() if label.startswith(column)), default=None)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    names = ", ".join(architectures.NAMES)
    add = parser.add_argument
    add("subjects", nargs="*", metavar="MODEL", help=f"FOLDER, FOLDER=INPUTS.npz, or of: {names}")
    add("--threads", type=int, default=1)
    add("--free", action="store_true", help="build pdcc's program without fixing the shapes")
    add("--flags", type=shlex.split, default=[], help='for pdcc, as in --flags="--isa avx2"')
    add("--rounds", type=int, default=25, help="turns that each engine takes")
    add("--seconds", type=float, default=0.05, help="the length of a turn")
    add("--tolerance", type=float, default=1e-3, help="as --rtol of pdcc verify")
    add("--pdcc", type=Path, default=HERE.parent / "build/pdcc")
    add("--peers", type=Path, required=True, help=argparse.SUPPRESS)
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    subjects = options.subjects or architectures.NAMES
    print(f"Milliseconds on {options.threads} thread(s), and the lead over the fastest rival.\n")
    print("| Model |", " | ".join(COLUMNS), "| Lead |\n|---|" + "--:|" * (len(COLUMNS) + 1))
    leads = []
    for subject in subjects:
        with tempfile.TemporaryDirectory() as scratch:
            times = race(prepare(subject, Path(scratch), options), options)
        ours, _, *rivals = row = [best(times, column) for column in COLUMNS]
        cells = [f"{time:.3g}" if time else "" for time in row]
        if ours and any(rivals):
            leads.append(min(filter(None, rivals)) / ours)
        cells.append(f"{leads[-1]:.2f}x" if ours and any(rivals) else "")
        print(f"| {subject.partition('=')[0]} |", " | ".join(cells), "|", flush=True)
    if leads:
        print(f"\nGeometric mean {statistics.geometric_mean(leads):.2f}x, least {min(leads):.2f}x.")
    return 0 if len(leads) == len(subjects) else 1


if __name__ == "__main__":
    sys.exit(main())
