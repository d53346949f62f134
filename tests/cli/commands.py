"""What the tests of the command line share: a scratch directory, models, and ways to run things."""

import os
import shlex
import subprocess
import tempfile
import unittest
import zipfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
PDCC = os.environ.get("PDCC", str(ROOT / "build/pdcc"))
DIGITS = ROOT / "samples/digits"
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Werror"]
# No sanitizers, which are slow and do not run under QEMU.
PLAIN: dict[str, Any] = {"CFLAGS": " ".join(STRICT)}


class CommandTest(unittest.TestCase):
    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.scratch = Path(scratch.name)

    def fixture(self, name: str) -> Path:
        """Unpacks a recorded fixture: model/, 0.in.npz, 0.out.npz and so on."""
        with zipfile.ZipFile(ROOT / f"tests/fixtures/recorded/{name}.zip") as archive:
            archive.extractall(self.scratch / name)
        return self.scratch / name

    def call(self, *words: object, status: int = 0, feed: str = "", **variables: Any) -> str:
        """Runs a command in the scratch directory, with these changes to the environment.

        Returns its standard output, or if it is to fail, its standard error."""
        command = [str(word) for word in words]
        environment = {**os.environ, **{name: str(value) for name, value in variables.items()}}
        done = subprocess.run(
            command, input=feed.encode(), capture_output=True, cwd=self.scratch, env=environment
        )
        printed, complaint = (text.decode(errors="replace") for text in (done.stdout, done.stderr))
        self.assertEqual(done.returncode, status, f"{shlex.join(command)}\n{printed}{complaint}")
        return complaint if status else printed

    def pdcc(self, *words: object, **variables: Any) -> str:
        return self.call(PDCC, *words, **variables)

    def refuses(self, message: str, *words: object, status: int = 1) -> None:
        """pdcc must say the pattern `message`, and leave nothing behind."""
        before = set(self.scratch.rglob("*"))
        self.assertRegex(self.call(PDCC, *words, status=status, TMPDIR=self.scratch), message)
        self.assertEqual(set(self.scratch.rglob("*")), before)


def contents(directory: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def checked_against(fixture: Path, run: int = 0) -> list[object]:
    """The arguments of `pdcc verify`."""
    given, expected = fixture / f"{run}.in.npz", fixture / f"{run}.out.npz"
    return [fixture / "model", "--input", given, "--expect", expected]
