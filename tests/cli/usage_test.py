"""Help, wrong usage, and the commands that need no C compiler."""

import json
import re
import unittest

from commands import DIGITS, ROOT, CommandTest

MODEL = DIGITS / "model"
COMMANDS = ["inspect", "ir", "emit", "build", "pack", "run", "verify", "record", "train"]


class Usage(CommandTest):
    def test_the_manual_has_every_command_and_flag(self):
        manual = (ROOT / "docs/cli.md").read_text()
        for command in COMMANDS:
            self.assertIn(f"  {command} ", self.pdcc("--help"))
            self.assertIn(f"pdcc {command}", manual)
            for flag in re.findall(r"(?m)^  (-\S+)", self.pdcc(command, "--help")):
                self.assertRegex(manual, rf"[` ]{flag}\b")

    def test_every_command_has_an_example(self):
        for command in re.findall(r"(?m)^  ([a-z]+) ", self.pdcc("--help")):
            self.assertIn(f"\nexample:\n  pdcc {command} ", self.pdcc(command, "--help"))

    def test_version(self):
        self.assertRegex(self.pdcc("--version"), r"^pdcc \d+\.\d+\.\d+\n$")

    def test_wrong_usage_has_status_2(self):
        for message, *words in [
            ("no command",),
            ("unknown command 'compile'", "compile", MODEL),
            ("no MODEL", "inspect"),
            ("one MODEL", "inspect", MODEL, MODEL),
            ("unknown option '--fast'", "build", MODEL, "--fast"),
            ("--json does not apply", "build", MODEL, "--json"),
            ("-o is missing", "emit", MODEL),
            ("-o needs a value", "emit", MODEL, "-o"),
            ("--expect is missing", "verify", MODEL, "--input", "in.npz"),
            ("not 'gpu'", "emit", MODEL, "-o", "out", "--target", "gpu"),
            ("--isa is for", "emit", MODEL, "-o", "out", "--target=portable", "--isa=avx2"),
            ("--name cannot be '2fast'", "emit", MODEL, "-o", "out", "--name", "2fast"),
            ("--shape", "emit", MODEL, "-o", "out", "--shape", "image=1,x"),
            ("positive integer", "run", MODEL, "--threads", "0"),
            ("no pass 'polish'", "ir", MODEL, "--after", "polish"),
        ]:
            with self.subTest(message):
                self.refuses(str(message), *words, status=2)


class Inspect(CommandTest):
    def test_every_format(self):
        for release, form in [("1.8", "ProgramDesc"), ("2.6", "ProgramDesc"), ("3.2", "PIR")]:
            model = self.fixture(f"classifier-{release}") / "model"
            facts = json.loads(self.pdcc("inspect", model, "--json"))
            self.assertEqual(facts["format"], form)
            port = {"name": "image", "dtype": "float32", "shape": [-1, 3, -1, -1], "lod_levels": 0}
            self.assertEqual(facts["inputs"], [port])
            self.assertEqual(facts["unsupported"], [])
            self.assertRegex(self.pdcc("inspect", model), r"image +float32 \[\?, 3, \?, \?\]")

    def test_a_directory_a_prefix_and_a_file_are_one_model(self):
        model = self.fixture("classifier-2.6") / "model"
        texts = {
            self.pdcc("ir", path) for path in (model, model / "model", model / "model.pdmodel")
        }
        self.assertEqual(len(texts), 1)

    def test_a_cut_leaves_ops_out(self):
        cut = ["--fetch", "conv2d_0.tmp_0"]
        self.assertEqual(
            json.loads(self.pdcc("inspect", MODEL, "--json", *cut))["ops"], {"conv2d": 1}
        )

    def test_the_list_of_ops_is_current(self):
        listed = (ROOT / "docs/ops.md").read_text()
        self.assertEqual(self.pdcc("inspect", "--ops"), listed, "run ./dev format")


class Ir(CommandTest):
    def test_the_dump_after_each_pass_parses_back(self):
        for model in (MODEL, ROOT / "tests/samples/lac/model"):
            dumps = re.split(r"(?m)^// After .*\n", self.pdcc("ir", model, "--after", "all"))[1:]
            self.assertGreater(len(dumps), 5)
            for dump in dumps:
                (self.scratch / "dump.pdir").write_text(dump)
                self.assertEqual(self.pdcc("ir", "dump.pdir").strip(), dump.strip())

    def test_shapes(self):
        model = self.fixture("classifier-2.6") / "model"
        self.pdcc("ir", model, "--shape", "image=2,3,32..96/32,?", "-o", "out.pdir")
        self.assertRegex((self.scratch / "out.pdir").read_text(), r"f32\[2,3,32\*\w+[^,]*,\w+\]")

    def test_a_dump_without_its_weights_is_not_compiled(self):
        self.pdcc("ir", MODEL, "-o", "out.pdir")
        self.refuses("left out of this text", "emit", "out.pdir", "-o", "sources")


if __name__ == "__main__":
    unittest.main()
