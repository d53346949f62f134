"""A faulty file gives status 1 and a message that names it, and nothing is left half written."""

import random
import shutil
import subprocess
import unittest

from commands import DIGITS, PDCC, CommandTest

PROGRAMS = {"1.8": "__model__", "2.6": "model.pdmodel", "3.2": "model.json"}
WEIGHTS = {"1.8": "fc_0.w_0", "2.6": "model.pdiparams", "3.2": "model.pdiparams"}


class BadModels(CommandTest):
    def test_no_model(self):
        self.refuses("no model at 'absent'", "build", "absent", "-o", "program")
        self.refuses("no program in", "build", self.scratch, "-o", "program")
        self.refuses("README.md' is not a Paddle program", "inspect", DIGITS / "README.md")

    def test_truncated_and_missing_files(self):
        for release in PROGRAMS:
            for name in (PROGRAMS[release], WEIGHTS[release]):
                model = self.fixture(f"classifier-{release}") / "model"
                whole = (model / name).read_bytes()
                for length in (0, 9, len(whole) // 2, len(whole) - 1):
                    with self.subTest(release=release, name=name, length=length):
                        (model / name).write_bytes(whole[:length])
                        self.refuses(name, "emit", model, "-o", "sources")
            (model / WEIGHTS[release]).unlink()
            self.refuses(WEIGHTS[release], "emit", model, "-o", "sources")

    def test_weights_of_another_shape(self):
        model = self.fixture("classifier-1.8") / "model"
        shutil.copyfile(model / "conv2d_0.w_0", model / "fc_0.w_0")
        self.refuses(r"fc_0\.w_0", "build", model, "-o", "program")

    def test_unsupported_ops_are_all_listed(self):
        program = self.fixture("classifier-1.8") / "model/__model__"
        renamed = program.read_bytes().replace(b"\x1a\x04relu", b"\x1a\x04uler")
        program.write_bytes(renamed.replace(b"\x1a\x07softmax", b"\x1a\x07hardmax"))
        self.refuses("(?s)uler.*hardmax|hardmax.*uler", "build", program, "-o", "program")
        self.assertRegex(self.pdcc("inspect", program), "Unsupported ops: (uler, hard|hardmax, ul)")

    def test_unknown_variables(self):
        for flag, value in [("--fetch", "nope"), ("--feed", "nope"), ("--shape", "nope=1")]:
            self.refuses("nope", "emit", DIGITS / "model", "-o", "sources", flag, value)

    def test_damage_never_crashes_the_compiler(self):
        generator = random.Random(1)
        for release, name in PROGRAMS.items():
            program = self.fixture(f"classifier-{release}") / "model" / name
            whole = program.read_bytes()
            for _ in range(40):
                damaged = bytearray(whole)
                at = generator.randrange(len(whole))
                damaged[at] ^= 1 << generator.randrange(3)
                program.write_bytes(damaged)
                command = [PDCC, "pack", str(program), "-o", str(self.scratch / "weights")]
                done = subprocess.run(command, capture_output=True, timeout=60)
                self.assertIn(done.returncode, (0, 1), (release, at, done.stderr))


class BadRuns(CommandTest):
    def test_inputs(self):
        other = self.fixture("classifier-1.8") / "0.in.npz"
        (self.scratch / "cut.npz").write_bytes(other.read_bytes()[:-30])
        for message, path in [
            ("absent.npz", "absent.npz"),
            ("cut.npz", "cut.npz"),
            ("'image' is missing", DIGITS / "paddle.npz"),
            (r"'image' has shape \[1,3,8,8\], expected \[\?,1,8,8\]", other),
        ]:
            self.refuses(message, "run", DIGITS / "model", "--input", path, "--output", "out.npz")

    def test_an_output_that_cannot_be_written(self):
        (self.scratch / "file").touch()
        for command in ("ir", "emit", "build", "pack"):
            self.refuses("file", command, DIGITS / "model", "-o", "file/inside")

    def test_a_compiler_that_is_missing_or_fails(self):
        (self.scratch / "program").write_text("as it was")
        for compiler, message in [("no-cc", "cannot find"), ("false", "could not compile")]:
            words = [PDCC, "build", DIGITS / "model", "-o", "program"]
            self.assertIn(message, self.call(*words, status=1, CC=compiler, TMPDIR=self.scratch))
            self.assertEqual([path.read_text() for path in self.scratch.iterdir()], ["as it was"])


if __name__ == "__main__":
    unittest.main()
