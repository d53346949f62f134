"""Runs the commands that the manual and --help show. It needs NumPy.

The `sh` and `python` blocks of a page run in order, in one scratch directory that has `samples/`,
`tests/`, and the digits sample as `my_model/`, `in.npz` and `expected.npz`. Lines that start with
./dev are left to CI itself. Comments in the page direct the rest:

    <!-- not run: REASON -->    before a block, skips it
    <!-- file: NAME -->         before a block of any language, writes it to a file
    <!-- output -->             before a block whose every line the previous one must have printed
    <!-- setup: COMMAND -->     runs a command; `fixture NAME` unpacks a recorded fixture to NAME/
"""

import contextlib
import io
import os
import re
import shutil
import sys
import unittest
from pathlib import Path
from typing import Any

from commands import DIGITS, PDCC, ROOT, CommandTest

SETUP = r"<!-- setup: (?P<setup>.*?) -->"
DIRECTION = r"<!-- (?P<direction>not run: \S[^\n]*|file: \S+|output) -->\n"
BLOCK = r"```(?P<language>\w*)\n(?P<text>.*?)^```"
STEP = re.compile(rf"^(?:{SETUP}|(?:{DIRECTION})?{BLOCK})$", re.MULTILINE | re.DOTALL)
PRELUDE = 'fixture() { python3 -m zipfile -e "tests/fixtures/recorded/$1.zip" "$1"; }\n'

sys.path.insert(0, str(ROOT / "python"))
os.environ.update(
    PATH=os.pathsep.join(
        [str(Path(PDCC).parent), str(Path(sys.executable).parent), os.environ["PATH"]]
    ),
    PYTHONPATH=str(ROOT / "python"),
    PYTHONDONTWRITEBYTECODE="1",
    CFLAGS="-O0",
    pdcc_DIR=str(Path(PDCC).parent),
)


class Manual(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        shutil.copytree(ROOT / "samples", self.scratch / "samples")
        (self.scratch / "tests").symlink_to(ROOT / "tests")
        shutil.copytree(DIGITS / "model", self.scratch / "my_model")
        shutil.copy(DIGITS / "pictures.npz", self.scratch / "in.npz")
        shutil.copy(DIGITS / "paddle.npz", self.scratch / "expected.npz")
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.scratch)
        self.python_names: dict[str, Any] = {}

    def shell(self, script: str) -> str:
        script = re.sub(r"(?m)^\./dev .*", "", script)
        return self.call("bash", "-ec", f"{PRELUDE}exec 2>&1\n{script}")

    def python(self, script: str) -> str:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(script, self.python_names)
        return printed.getvalue()

    def follow(self, page: Path) -> None:
        printed = ""
        for step in STEP.finditer(page.read_text()):
            direction, text = step["direction"] or "", step["text"]
            if step["setup"]:
                self.shell(step["setup"])
            elif direction.startswith("file: "):
                path = self.scratch / direction.removeprefix("file: ")
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text)
            elif direction == "output":
                for line in text.splitlines():
                    self.assertIn(line.strip(), printed)
            elif not direction and step["language"] in ("sh", "python"):
                printed = self.shell(text) if step["language"] == "sh" else self.python(text)

    def test_the_examples_of_help(self):
        """Those of commands that take another kind of file run where their page shows them."""
        manual = "".join(page.read_text() for page in PAGES)
        for command in re.findall(r"(?m)^  ([a-z]+) ", self.pdcc("--help")):
            example = self.pdcc(command, "--help").partition("\nexample:\n")[2].strip()
            with self.subTest(example):
                if command == "record":  # it gets as far as looking for Paddle
                    self.assertIn("has Paddle", self.call("bash", "-c", example, status=1))
                elif example not in manual:
                    self.shell(example)


PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
for page in PAGES:
    setattr(Manual, f"test_{page.stem}", lambda self, page=page: self.follow(page))

if __name__ == "__main__":
    unittest.main()
