"""Starts pdcc's programs and the rivals on a model, each as something that can be timed."""

import json
import os
import shutil
import subprocess
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent


@dataclass
class Job:
    """One model with one input. Its files in `scratch` are in the layout that every rival reads."""

    model: Path
    inputs: Path
    threads: int
    peers: Path
    scratch: Path


@dataclass
class Engine:
    outputs: list[np.ndarray]
    time: Callable[[float], float]  # from the seconds to run for, to the median in milliseconds


def read_outputs(path: Path) -> list[np.ndarray]:
    """Rivals rename outputs and drop their LoD, so only the values count."""
    return [value for name, value in np.load(path).items() if ".lod" not in name]


def start_pdcc(job: Job, label: str, pdcc: Path, flags: list[str]) -> Engine:
    program, result = job.scratch / label, job.scratch / f"{label}.npz"
    subprocess.run([pdcc, "build", job.model, "-o", program, *flags], check=True)

    def median(repeat: int) -> float:
        command = [str(program), "--input", str(job.inputs), "--output", str(result)]
        command += ["--threads", str(job.threads), "--repeat", str(repeat)]
        report = subprocess.check_output(command, text=True)
        return float(json.loads(report.splitlines()[-1])["median_ms"])

    estimate = median(5)

    def time(seconds: float) -> float:
        return median(max(5, int(1000 * seconds / estimate)))

    return Engine(read_outputs(result), time)


def start_rival(stack: ExitStack, job: Job, release: str, engine: str, file: Path) -> Engine | None:
    """None if it is not installed, or cannot run the model."""
    python, result = job.peers / release / "bin/python", job.scratch / "rival.npz"
    if not python.exists():
        return None
    files = [HERE / "rival.py", engine, file, job.scratch / "model.pdiparams", job.inputs, result]
    process = subprocess.Popen(
        [python, *map(str, files), str(job.threads)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        env={**os.environ, "OMP_NUM_THREADS": str(job.threads)},
    )
    answers = stack.enter_context(process).stdout
    if not answers or not answers.readline():
        return None

    def time(seconds: float) -> float:
        print(seconds, file=process.stdin, flush=True)
        return float(answers.readline() or "inf")

    return Engine(read_outputs(result), time)


def lay_out(job: Job, program: Path) -> Path:
    """Copies the program, and joins its tensor files in order of name, as Paddle does."""
    copy = job.scratch / ("model.json" if program.suffix == ".json" else "model.pdmodel")
    shutil.copyfile(program, copy)
    paths = [program.with_suffix(".pdiparams")]
    if not paths[0].exists():
        paths = sorted(filter(Path.is_file, program.parent.iterdir()), key=os.fsencode)
    contents = (path.read_bytes() for path in paths)
    weights = b"".join(content for content in contents if content.startswith(bytes(4)))
    (job.scratch / "model.pdiparams").write_bytes(weights)
    return copy


def convert_to_onnx(job: Job, program: Path) -> Path:
    onnx = job.scratch / "model.onnx"
    for release in ["3.2"] if program.suffix == ".json" else ["2.6", "3.2"]:
        command = [str(job.peers / release / "bin/paddle2onnx"), "--model_dir", str(job.scratch)]
        command += ["--model_filename", program.name, "--params_filename", "model.pdiparams"]
        command += ["--save_file", str(onnx), "--opset_version", "16"]
        command += ["--optimize_tool", "None"] if release == "3.2" else []
        subprocess.run(command, capture_output=True)
        if onnx.exists() and onnx.stat().st_size > 0:
            break
    return onnx


def start_rivals(stack: ExitStack, job: Job, saved: Path) -> tuple[Engine, dict[str, Engine]]:
    """Paddle without its optimisations, as the reference; and each rival that runs the model."""
    program = lay_out(job, saved)
    releases = {".json": ["3.2"], ".pdmodel": ["2.6", "3.2"]}.get(
        saved.suffix, ["2.6", "1.8", "3.2"]
    )
    references = (start_rival(stack, job, release, "reference", program) for release in releases)
    reference = next(filter(None, references), None)
    if not reference:
        raise SystemExit(f"{job.model}: no Paddle runs it on {job.inputs}")
    onnx = convert_to_onnx(job, program)
    choices = {
        **{f"Paddle {release}": (release, "paddle", program) for release in releases},
        **{f"Paddle {release} oneDNN": (release, "onednn", program) for release in releases},
        "ONNX Runtime": ("3.2", "onnxruntime", onnx),
        "OpenVINO via ONNX": ("3.2", "openvino", onnx),
        "OpenVINO": ("3.2", "openvino", program),
    }
    started = {label: start_rival(stack, job, *choice) for label, choice in choices.items()}
    return reference, {label: engine for label, engine in started.items() if engine}
