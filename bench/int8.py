"""Sets a model's --int8 program beside its float one. Run it as `./dev bench --int8`.

Each model is calibrated on the input that it is timed on. The error is that of the first output,
as a share of the float output's RMS.
"""

import argparse
import json
import shlex
import subprocess
import tempfile
from pathlib import Path

import numpy as np

import architectures
from compare import make_inputs, prepare, shape_flags
from engines import HERE, Engine, Job, start_pdcc

SUBJECTS = ["mobilenet_v2", "mobilenet_v3_small", "resnet18", "encoder"]


def relative_error(levels: Engine, reals: Engine) -> str:
    got, wanted = levels.outputs[0], reals.outputs[0].astype(np.float64)
    if got.shape != wanted.shape or not wanted.any():
        return ""
    return f"{np.linalg.norm(got - wanted) / np.linalg.norm(wanted):.1%}"


def race(job: Job, options: argparse.Namespace) -> list[str]:
    """The cells of a row."""
    if job.inputs.parent == job.scratch:
        facts = subprocess.check_output([options.pdcc, "inspect", job.model, "--json"])
        make_inputs(job, json.loads(facts)["inputs"])
    flags = shape_flags(job.inputs) + options.flags
    builds = {"float": flags, "int8": [*flags, "--int8", "--calibrate", str(job.inputs)]}
    reals, levels = (start_pdcc(job, label, options.pdcc, builds[label]) for label in builds)
    turns = [
        [each.time(options.seconds) for each in (reals, levels)] for _ in range(options.rounds)
    ]
    times = np.min(turns, axis=0)
    sizes = [(job.scratch / label).stat().st_size / 1e6 for label in builds]
    return [
        *(f"{time:.3g}" for time in times),
        f"{times[0] / times[1]:.2f}x",
        *(f"{size:.3g}" for size in sizes),
        f"{sizes[1] / sizes[0]:.2f}",
        relative_error(levels, reals),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench --int8", description=__doc__)
    names = ", ".join(architectures.NAMES)
    add = parser.add_argument
    add("subjects", nargs="*", metavar="MODEL", help=f"FOLDER, FOLDER=INPUTS.npz, or of: {names}")
    add("--threads", type=int, default=1)
    add("--flags", type=shlex.split, default=[], help='for pdcc, as in --flags="--isa avx2"')
    add("--rounds", type=int, default=15, help="turns that each program takes")
    add("--seconds", type=float, default=0.05, help="the length of a turn")
    add("--pdcc", type=Path, default=HERE.parent / "build/pdcc")
    add("--peers", type=Path, required=True, help=argparse.SUPPRESS)
    options = parser.parse_args()
    lines = [
        "| Model | Float, ms | int8, ms | Lead | Float, MB | int8, MB | Share | Error |",
        "|---|" + "--:|" * 7,
    ]
    for subject in options.subjects or SUBJECTS:
        with tempfile.TemporaryDirectory() as scratch:
            cells = race(prepare(subject, Path(scratch), options), options)
        lines.append(f"| {' | '.join([subject.partition('=')[0], *cells])} |")
    print("\n".join(lines))


if __name__ == "__main__":
    main()
