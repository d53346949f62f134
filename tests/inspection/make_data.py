"""Writes data/recordings-RELEASE.zip with cli/record.py. Run it under each Paddle's Python:

    PYTHONPATH=tests/fixtures PYTHON -B tests/inspection/make_data.py

The archive has a recording for the first run of some fixtures, as NAME.npz, and overflow/, a model
that is right op by op but overflows once its scale is folded into its weights."""

import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import paddle

from saving import MAJOR, RELEASE, base, save, static

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = {1: "__model__", 2: "model.pdmodel", 3: "model.json"}[MAJOR]
FIXTURES = ["classifier", "loops"] + ["dynamic_rnn"] * (MAJOR == 1)


def record(model: Path, given: Path, result: Path) -> None:
    command = [ROOT / "cli/record.py", model / PROGRAM, "--input", given, "--output", result]
    subprocess.run([sys.executable, *map(str, command)], check=True)


def save_overflow(directory: Path) -> None:
    ops = base.layers if MAJOR == 1 else paddle
    create = base.layers.create_parameter if MAJOR == 1 else static.create_parameter
    generator = np.random.RandomState(1)
    weights = {
        "large": np.float32(1e25) * generator.uniform(1, 2, (4, 4)).astype(np.float32),
        "small": np.float32(1e-18) * generator.uniform(1, 2, (4, 3)).astype(np.float32),
    }
    large, small = (create(list(weights[n].shape), "float32", name=n) for n in weights)
    x = static.data("x", [None, 4], "float32")
    y = ops.scale(ops.matmul(ops.abs(x), large), 1e20)
    y = ops.sin(ops.matmul(ops.abs(y), small))
    (directory / "model").mkdir(parents=True)
    save(directory / "model", {"x": x}, [y], weights)
    np.savez(directory / "in.npz", x=generator.uniform(-1e-28, 1e-28, (2, 4)).astype(np.float32))


def main(kept: Path, unpacked: Path) -> None:
    overflow = kept / "overflow"
    save_overflow(overflow)
    record(overflow / "model", overflow / "in.npz", overflow / "all.npz")
    for name in FIXTURES:
        with zipfile.ZipFile(ROOT / f"tests/fixtures/recorded/{name}-{RELEASE}.zip") as fixture:
            fixture.extractall(unpacked / name)
        record(unpacked / name / "model", unpacked / name / "0.in.npz", kept / f"{name}.npz")
    with zipfile.ZipFile(Path(__file__).parent / f"data/recordings-{RELEASE}.zip", "w") as archive:
        for path in sorted(path for path in kept.rglob("*") if path.is_file()):
            entry = zipfile.ZipInfo(str(path.relative_to(kept)))
            archive.writestr(entry, path.read_bytes(), zipfile.ZIP_DEFLATED)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        main(Path(first), Path(second))
