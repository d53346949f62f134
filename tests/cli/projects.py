"""The PaddleRec project of tests/runner, with what was recorded from PaddleRec itself."""

import hashlib
import json
import re
import shutil
import struct
import subprocess
import zipfile
from pathlib import Path
from typing import Any

from commands import PDCC, ROOT, CommandTest

RECORDED = ROOT / "tests/runner/recorded.zip"
TRAIN = [PDCC, "train", "config.yaml", "--python", "./python"]
NUMBER = re.compile(r"-?\d+\.\d*(?:e[-+]\d+)?")
TIMES = re.compile(r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,\d{3}|(?<=l: )\d+\.\d\ds|(?<=time: )\d+\.\d+")


def read_tensor(path: Path) -> list[float]:
    """The elements of a Paddle tensor file without LoD."""
    file = path.read_bytes()
    code = {3: "q", 5: "f"}[file[21]]
    return [value for (value,) in struct.iter_unpack(code, file[20 + file[16] :])]


def tree(*folders: Path) -> dict[str, bytes]:
    """The files of the checkpoints in these folders."""
    paths = (path for folder in folders for path in folder.glob("[!.]*/*"))
    return {"/".join(path.parts[-3:]): path.read_bytes() for path in paths}


class ProjectTest(CommandTest):
    """The scratch directory is the project. Its `python` hands out the recorded exports."""

    def setUp(self) -> None:
        super().setUp()
        shutil.copytree(ROOT / "tests/runner/project", self.scratch, dirs_exist_ok=True)
        self.recorded = self.scratch / "recorded"
        with zipfile.ZipFile(RECORDED) as archive:
            archive.extractall(self.recorded)
        shutil.copytree(self.recorded / "data", self.scratch / "data")
        self.mark_model(hashlib.sha256(RECORDED.read_bytes()).hexdigest())
        self.use_variant("plain", "plain")

    def mark_model(self, mark: str) -> None:
        """Tells this model from others that the cache has seen."""
        with open(self.scratch / "model.py", "a") as file:
            print("#", mark, file=file)

    def use_variant(self, export: str, initial: str) -> None:
        python = self.scratch / "python"
        python.write_text(f'#!/bin/sh\necho "$5" >>exports\ncp recorded/{export}/"$5"/* "$6"\n')
        python.chmod(0o755)
        shutil.copytree(
            self.recorded / initial / "initial", self.scratch / "initial", dirs_exist_ok=True
        )

    def edit(self, *pairs: str, path: str = "config.yaml") -> None:
        """Replaces the first of each old text with the new text after it."""
        text = (self.scratch / path).read_text()
        for old, new in zip(pairs[::2], pairs[1::2], strict=True):
            self.assertIn(old, text)
            text = text.replace(old, new, 1)
        (self.scratch / path).write_text(text)

    def train_only(self) -> None:
        self.edit("[trainer, judge]", "trainer")

    def train(self, *words: object, status: int = 0, before: Any = (), **options: Any) -> str:
        """Returns both streams together."""
        command = [str(word) for word in (*before, *TRAIN, *words)]
        streams: Any = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run(command, cwd=self.scratch, timeout=300, **streams, **options)
        log: str = done.stdout.decode(errors="replace")
        self.assertEqual(done.returncode, status, log)
        return log

    def events(self, kind: str) -> list[dict[str, Any]]:
        lines = (self.scratch / "log").read_text().splitlines()
        return [event for event in map(json.loads, lines) if event["event"] == kind]

    def saved(self) -> dict[str, bytes]:
        return tree(*(self.scratch / name for name in ("increment", "steps", "inference")))

    def forget(self, *patterns: str) -> None:
        for pattern in patterns or ("increment", "steps", "inference"):
            for path in self.scratch.glob(pattern):
                shutil.rmtree(path)

    def assert_close(self, ours: list[float], theirs: list[float], what: object) -> None:
        self.assertEqual(len(ours), len(theirs), what)
        for our, their in zip(ours, theirs, strict=True):
            self.assertAlmostEqual(our, their, delta=1e-6 + 1e-4 * abs(their), msg=what)

    def assert_same_log(self, ours: str, theirs: str) -> None:
        """Times may differ, and reals by rounding, which also moves NumPy's padding."""

        def form(line: str) -> str:
            return re.sub(r"# +(?=[#\]])", "#", NUMBER.sub("#", line))

        logs = ([TIMES.sub("@", line) for line in log.splitlines()] for log in (ours, theirs))
        our_lines, their_lines = logs
        self.assertEqual([*map(form, our_lines)], [*map(form, their_lines)])
        for lines in zip(our_lines, their_lines, strict=True):
            our, their = ([*map(float, NUMBER.findall(line))] for line in lines)
            self.assert_close(our, their, lines)

    def assert_same_variables(self, ours: Path, theirs: Path) -> None:
        names = [sorted(path.name for path in folder.glob("[!_]*")) for folder in (ours, theirs)]
        self.assertEqual(*names)
        self.assertIn("table", names[0])
        for name in (path.name for path in theirs.iterdir() if not path.name.startswith("__")):
            self.assertEqual((ours / name).read_bytes()[:24], (theirs / name).read_bytes()[:24])
            self.assert_close(read_tensor(ours / name), read_tensor(theirs / name), name)
