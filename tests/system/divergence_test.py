"""`pdcc verify` finds the op and the pass at fault, from recordings that real Paddle made."""

import os
import struct
import subprocess
import sys
import unittest
import zipfile
from pathlib import Path

from commands import DIGITS, PDCC, ROOT, CommandTest

RELEASES = ["1.8", "2.6", "3.2"]
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
PEERS = Path(os.environ.get("PDCC_PEERS", CACHE / "pdcc-cases/peers"))


class Divergence(CommandTest):
    def recordings(self, release: str) -> Path:
        with zipfile.ZipFile(ROOT / f"tests/inspection/data/recordings-{release}.zip") as archive:
            archive.extractall(self.scratch / release)
        return self.scratch / release

    def verify(self, model: Path, given: Path, expected: Path, *flags: str, status: int = 0) -> str:
        done = subprocess.run(
            [PDCC, "verify", model, "--input", given, "--expect", expected, *flags],
            capture_output=True,
            text=True,
            env={**os.environ, "CFLAGS": "-O0"},
        )
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done.stdout

    def test_a_right_model_passes(self):
        cases = [(name, release) for name in ("classifier", "loops") for release in RELEASES]
        for name, release in [*cases, ("dynamic_rnn", "1.8")]:
            with self.subTest(name=name, release=release):
                fixture = self.fixture(f"{name}-{release}")
                recording = self.recordings(release) / f"{name}.npz"
                report = self.verify(fixture / "model", fixture / "0.in.npz", recording)
                self.assertRegex(report, r"intermediate variables: 0 of [1-9]\d* differ: ok")

    def test_a_variable_that_is_normally_fused_away(self):
        fixture = self.fixture("classifier-1.8")
        self.assertNotIn("%conv2d_0.tmp_0 ", self.pdcc("ir", fixture / "model", "--after", "plan"))
        recording = self.recordings("1.8") / "classifier.npz"
        report = self.verify(
            fixture / "model", fixture / "0.in.npz", recording, "--fetch=conv2d_0.tmp_0"
        )
        self.assertRegex(report, r'"conv2d_0.tmp_0": float32.*: ok')

    def test_a_changed_weight_is_blamed_on_its_op_and_no_pass(self):
        fixture = self.fixture("classifier-1.8")
        weight = fixture / "model/fc_0.w_0"
        weight.write_bytes(weight.read_bytes()[:-4] + struct.pack("<f", 50))
        recording = self.recordings("1.8") / "classifier.npz"
        report = self.verify(fixture / "model", fixture / "0.in.npz", recording, status=1)
        self.assertRegex(report, r"first op that diverges is mul:\n.*Y=fc_0.w_0")
        self.assertRegex(report, r"pass: +none")

    def test_a_fault_that_only_fusion_brings_is_blamed_on_its_pass(self):
        for release in RELEASES:
            with self.subTest(release):
                case = self.recordings(release) / "overflow"
                files = case / "model", case / "in.npz", case / "all.npz"
                report = self.verify(*files, status=1)
                self.assertRegex(report, r"first op that diverges is (pd_op\.)?scale:")
                self.assertRegex(report, r"pass: +affine")
                self.assertIn("right with --skip-pass affine", report)
                self.verify(*files, "--skip-pass=affine")

    def test_a_recording_of_another_model_fails(self):
        recording = self.recordings("3.2") / "classifier.npz"
        report = self.verify(DIGITS / "model", DIGITS / "pictures.npz", recording, status=1)
        self.assertIn("no such output", report)


class Record(CommandTest):
    WORDS = ["record", DIGITS / "model", "--input", DIGITS / "pictures.npz", "-o", "all.npz"]

    def test_the_script_is_bundled(self):
        self.assertEqual(self.pdcc("record", "--script"), (ROOT / "cli/record.py").read_text())

    def test_without_paddle(self):
        self.refuses("cannot find 'absent'", *self.WORDS, "--python", "absent")
        self.call(sys.executable, "-m", "venv", "--without-pip", "bare")
        self.refuses("cannot import", *self.WORDS, "--python", "bare/bin/python")
        self.refuses("--input is missing", "record", DIGITS / "model", status=2)

    @unittest.skipUnless((PEERS / "3.2/bin/python").exists(), "./dev peers installs Paddle")
    def test_paddle_3_records_a_file_of_paddle_1(self):
        self.pdcc(*self.WORDS, "--python", PEERS / "3.2/bin/python")
        report = self.pdcc("verify", *self.WORDS[1:4], "--expect", "all.npz", CFLAGS="-O0")
        self.assertRegex(report, r"0 of 1\d differ: ok")


if __name__ == "__main__":
    unittest.main()
