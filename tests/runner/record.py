"""Runs project/ in PaddleRec 1.8.5, and writes what the tests expect to recorded.zip and
numpy_text.inc. Run it with a Python that has PaddleRec, such as the 1.8 of `./dev peers`.

    data/                 the project's rows
    VARIANT/initial/      its first values
    VARIANT/train|infer/  what cli/project_export.py makes of the model
    VARIANT/log           PaddleRec's lines. It evaluates checkpoints whose counters were cleared.
    plain/saved/          all else that its training wrote
    prediction.*.npz      inputs of its inference model, and Paddle's outputs"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any, Dict, List

import numpy as np
from paddle import fluid

HERE = Path(__file__).resolve().parent
VARIANTS = {
    "plain": {},
    "classes": {"metric_classes: false": "metric_classes: true"},
    "dropout": {"dropout: 0": "dropout: 0.25", "window: 3": "window: 0"},
    "cumulative": {"window: 3": "window: 0"},
}
LOGGED = re.compile(r"\[Train\]|\[Infer\]|save epoch|done, use|load persistables|Dump run|^ *\[")
random = np.random.RandomState(5)


def write_rows(path: Path, count: int) -> None:
    """Some rows lack a slot, and tokens come in any order."""
    lines = []
    for _ in range(count):
        user, counts = random.randint(40), random.randn(3)
        tokens = ["click:%d" % (user % 2 + counts[0] + random.randn() / 2 > 0.5), "user:%d" % user]
        tokens += ["items:%d" % item for item in random.randint(40, size=random.randint(4))]
        random.shuffle(tokens)
        if random.rand() < 0.9:
            tokens += ["counts:%r" % float(value) for value in counts]
        lines.append(" ".join(tokens) + "\n")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(lines))


def read_program(path: Path) -> Any:
    return fluid.Program.parse_from_string(path.read_bytes())


def run_paddlerec(project: Path, config: str, mode: str) -> str:
    (project / "config.yaml").write_text(config.replace("[trainer, judge]", mode))
    path = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
    log = subprocess.check_output(
        [sys.executable, "-Bu", "-m", "paddlerec.run", "-m", "config.yaml"],
        cwd=project,
        env={**os.environ, "PATH": path},
        stderr=subprocess.STDOUT,
    )
    return "".join(line for line in log.decode().splitlines(True) if LOGGED.search(line))


def evaluate(project: Path, config: str) -> str:
    """One folder at a time, since PaddleRec takes them in no fixed order."""
    log = ""
    for epoch in sorted((project / "increment").iterdir()):
        for counter in epoch.iterdir():
            if not re.match("table|fc_|chances|learning_rate", counter.name):
                shutil.copy(project / "initial" / counter.name, counter)
        epoch.rename(project / epoch.name)
    for epoch in sorted(project.glob("[0-9]")):
        epoch.rename(project / "increment" / epoch.name)
        log += run_paddlerec(project, config, "judge")
        shutil.rmtree(project / "increment" / epoch.name)
    return log


def predict(model: Path, output: Path) -> None:
    executor = fluid.Executor(fluid.CPUPlace())
    program, _, fetches = fluid.io.load_inference_model(str(model), executor)
    given: Dict[str, Any] = {"counts": random.randn(3, 3).astype("float32")}
    feed = dict(given)
    for name, offsets in (("user", [0, 1, 2, 3]), ("items", [0, 2, 3, 6])):
        given[name] = random.randint(40, size=(offsets[-1], 1)).astype("int64")
        given[name + ".lod0"] = np.array(offsets, "int64")
        feed[name] = fluid.create_lod_tensor(given[name], [np.diff(offsets)], fluid.CPUPlace())
    (result,) = executor.run(program, feed, fetches, return_numpy=False)
    np.savez(output / "prediction.in.npz", **given)
    expected: Dict[str, Any] = {fetches[0].name: np.array(result)}
    np.savez(output / "prediction.out.npz", **expected)


def record(variant: str, project: Path, output: Path) -> None:
    shutil.copytree(HERE / "project", project)
    shutil.copytree(output / "data", project / "data")
    config = (project / "config.yaml").read_text()
    for old, new in VARIANTS[variant].items():
        config = config.replace(old, new)
    (project / "config.yaml").write_text(config)
    for phase, kind in (("learning", "train"), ("testing", "infer")):
        (output / variant / kind).mkdir(parents=True)
        script = HERE.parents[1] / "cli/project_export.py"
        words = [sys.executable, "-B", script, "config.yaml", phase, kind, output / variant / kind]
        subprocess.run([str(word) for word in words], cwd=project, check=True)
        for name in ("main", "startup"):
            program = read_program(output / variant / kind / name)
            for op in program.global_block().ops:
                op.desc.remove_attr("op_callstack")
            (output / variant / kind / name).write_bytes(program.desc.serialize_to_string())
    if variant == "dropout":  # whose random numbers are Paddle's own
        return
    executor = fluid.Executor(fluid.CPUPlace())
    startup = read_program(output / variant / "train/startup")
    for op in startup.global_block().ops:
        if op.has_attr("seed"):
            op._set_attr("seed", int(random.randint(1, 1000)))
    executor.run(startup)
    fluid.io.save_persistables(executor, str(project / "initial"), startup)
    shutil.copytree(project / "initial", output / variant / "initial")
    log = run_paddlerec(project, config, "trainer")
    if variant == "plain":
        for name in ("increment", "inference"):
            shutil.copytree(project / name, output / "plain/saved" / name)
        shutil.copy(project / "results_epoch_2", output / "plain/saved")
        predict(project / "inference/2", output)
    (output / variant / "log").write_text(log + evaluate(project, config))


def printed_arrays() -> List[Any]:
    random.seed(6)
    reals = [[0.5], [1], [0], [-0.0, 2], [1 / 3], [0.1, 0.25], [1e-5], [1.5e-7, 2], [123456789.0]]
    reals += [[0.00012345678912], [16777217.5], [0.999999999], [1, 2000], [1e-30, 1e30], [-1.5, 10]]
    reals += [[np.nan], [np.nan, 1.25], [-np.inf, 1], [1e-5, np.inf], [], [[1, 2.5], [-3, 4]]]
    reals += [random.rand(20), random.rand(2, 2, 9) - 0.5]
    arrays = [np.array(real, kind) for real in reals for kind in ("float32", "float64")]
    arrays += [np.array([1e-100, 1]), np.array([7]), np.array([[-10], [3]]), np.arange(60)]
    return [*arrays, np.array([True, False]), np.arange(1001) % 10, np.eye(40, dtype="int32")]


def write_printed_arrays() -> None:
    lines = ["/* Written by record.py: element, rank, shape, values, and NumPy's text. */"]
    for array in printed_arrays():
        shape = ", ".join(map(str, array.shape))
        values = " ".join(repr(float(value)) for value in array.flat)
        fields = array.dtype.name.upper(), array.ndim, shape, values.replace(".0 ", " ")
        lines.append('{PDRT_%s, %d, {%s}, "%s",' % fields + "\n %s}," % json.dumps(str(array)))
    (HERE / "numpy_text.inc").write_text("\n".join(lines) + "\n")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch) / "output"
        for name, count in (("train/part-0", 43), ("train/part-1", 53), ("test/part-0", 40)):
            write_rows(output / "data" / name, count)
        for variant in VARIANTS:
            record(variant, Path(scratch) / variant, output)
        with zipfile.ZipFile(HERE / "recorded.zip", "w") as archive:
            for path in sorted(path for path in output.rglob("*") if path.is_file()):
                entry = zipfile.ZipInfo(str(path.relative_to(output)))
                archive.writestr(entry, path.read_bytes(), zipfile.ZIP_DEFLATED)
    write_printed_arrays()


if __name__ == "__main__":
    main()
