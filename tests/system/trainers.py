"""What the tests of built trainers share: building one from a fixture, and killing it."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from commands import ROOT, CommandTest, contents

sys.path.append(str(ROOT / "tests/fixtures"))
from trained import differences  # noqa: E402

PATIENCE = 120  # seconds
ENDLESS = 1_000_000  # passes


class TrainerTest(CommandTest):
    def build(self, name: str, *fetches: str) -> None:
        """Makes ./trainer from a fixture, which becomes `case`."""
        self.case = self.fixture(name)
        self.batches = self.case / "batches"
        facts = json.loads((self.case / "fixture.json").read_text())
        flags = [f"--fetch={name}" for name in [*facts["log"][0], *fetches]] + facts["flags"]
        self.pdcc("build", self.case / "model", "--train", *flags, "-o", "trainer", CFLAGS="-O1")

    def copy_batches(self, folder: str, *sources: str) -> Path:
        (self.scratch / folder).mkdir()
        for step, source in enumerate(sources):
            shutil.copyfile(self.case / source, self.scratch / folder / f"{step:02}.npz")
        return self.scratch / folder

    def command(self, run: str, *flags: object, batches: object = None) -> list[object]:
        """It writes RUN.log, and the checkpoint RUN."""
        files = ["--batches", batches or self.batches, "--log", f"{run}.log", "--checkpoint", run]
        return ["./trainer", *files, *flags]

    def step_of(self, run: str) -> int:
        try:
            manifest = (self.scratch / run / "__checkpoint__").read_text()
        except FileNotFoundError:
            return 0
        return int(re.findall(r"(?m)^step (\d+)$", manifest)[0])

    def kill(self, command: Sequence[object], steps: int, pid_file: str | None = None) -> None:
        """Starts a command, and once the checkpoint "killed" has gained `steps`, kills it or the
        process that `pid_file` names. The command must then fail."""
        due = self.step_of("killed") + steps
        words = [str(word) for word in command]
        with subprocess.Popen(words, cwd=self.scratch, stderr=subprocess.DEVNULL) as job:
            try:
                deadline = time.monotonic() + PATIENCE
                while self.step_of("killed") < due:
                    self.assertIsNone(job.poll())
                    self.assertLess(time.monotonic(), deadline)
                    time.sleep(0.002)
                victim = int((self.scratch / pid_file).read_text()) if pid_file else job.pid
                os.kill(victim, signal.SIGKILL)
                self.assertNotEqual(job.wait(PATIENCE), 0)
            finally:
                job.terminate()

    def assert_identical(self, run: str, other: str) -> None:
        self.assertEqual(contents(self.scratch / run), contents(self.scratch / other))
        logs = [(self.scratch / f"{name}.log").read_text() for name in (run, other)]
        self.assertEqual(*logs)

    def assert_as_paddle(self, run: str) -> None:
        log = self.scratch / f"{run}.log"
        self.assertEqual(differences(self.case, log, self.scratch / run), [])
