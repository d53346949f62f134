"""The emitted sources are a product: repeatable, clean, and usable without pdcc."""

import shutil
import unittest
from pathlib import Path

from commands import DIGITS, ROOT, STRICT, CommandTest, contents

CALLER = Path(__file__).with_name("two_models.c")

BIAS_PER_IMAGE = f"""pdcc-ir 1
symbol n in [0, 1000]
symbol h in [0, 1000]
input "x" %x : f32[n,h,4]
input "bias" %bias : f32[1000,16]
%w = constant {list(map(float, range(64)))} weight=1 : f32[4,16]
%rows = reshape %x : f32[h*n,4]
%product = matmul %rows, %w : f32[h*n,16]
%images = reshape %product : f32[n,h,16]
%y = loop : f32[n,h,16]
  for [n,h,16] self[i0, i1, i2] = %images[i0, i1, i2] + %bias[i0, i2]
output "y" %y
"""


class Emit(CommandTest):
    def emit_two(self):
        self.pdcc("emit", DIGITS / "model", "-o", "digits", "--name", "digits")
        self.pdcc("emit", self.fixture("bag_of_words-1.8") / "model", "-o", "bag", "--name", "bag")
        return sorted(self.scratch.glob("*/*.c"))

    def test_the_output_depends_on_the_model_alone(self):
        self.pdcc("emit", DIGITS / "model", "-o", "first")
        moved = shutil.copytree(DIGITS / "model", self.scratch / "moved")
        self.pdcc("emit", moved, "-o", "second")
        first = contents(self.scratch / "first")
        self.assertEqual(contents(self.scratch / "second"), first)

        shutil.copyfile(moved / "conv2d_0.b_0", moved / "conv2d_1.b_0")
        self.pdcc("emit", moved, "-o", "second")
        second = contents(self.scratch / "second")
        self.assertEqual([name for name in first if first[name] != second[name]], ["model.weights"])

    def test_emitting_again_removes_only_its_own_stale_sources(self):
        smaller = self.fixture("bag_of_words-1.8") / "model"
        self.pdcc("emit", DIGITS / "model", "-o", "reused")
        (self.scratch / "reused/model_mine.c").write_text("int mine;")
        self.pdcc("emit", smaller, "-o", "reused")
        self.pdcc("emit", smaller, "-o", "fresh")
        expected = {**contents(self.scratch / "fresh"), "model_mine.c": b"int mine;"}
        self.assertEqual(contents(self.scratch / "reused"), expected)

    def test_a_division_by_a_free_size_leaves_the_inner_loop(self):
        (self.scratch / "rows.pdir").write_text(BIAS_PER_IMAGE)
        self.pdcc("emit", "rows.pdir", "-o", "rows")
        steps = (self.scratch / "rows/model_steps.c").read_text()
        before, _, inner = steps.partition("for (int64_t i1 ")
        self.assertIn("floor_divide(i0, ", before)
        self.assertNotIn("floor_divide(i0, ", inner)
        self.assertIn("i1]", inner)

    def test_two_models_link_into_one_program(self):
        self.call("gcc", "-std=c11", "-O2", *STRICT, "-c", *self.emit_two())
        objects = sorted(self.scratch.glob("*.o"))
        for compiler, language in [
            ("gcc", "c"),
            ("clang", "c"),
            ("g++", "c++"),
            ("clang++", "c++"),
        ]:
            caller = ["-Ibag", "-Idigits", "-x", language, CALLER, "-x", "none"]
            self.call(compiler, *STRICT, *caller, *objects, "-lm", "-lpthread", "-o", "both")
            self.assertEqual(self.call("./both"), "digit 1\n2 sequences\n")

        for line in self.call("nm", "--print-file-name", *objects).splitlines():
            *_, kind, name = line.split()
            self.assertNotIn(kind, "bBC", f"{line} is mutable")
            self.assertNotRegex(name, "^(abort|exit|__assert_fail|f?printf|f?puts)$")
            if kind in "TRD":
                self.assertRegex(name, "^(digits|bag)_")

    def test_the_sources_are_clean_under_clang(self):
        self.pdcc("emit", ROOT / "tests/samples/lac/model", "-o", "lac", "--name", "lac")
        self.call("clang", "-std=c11", *STRICT, "-fsyntax-only", *self.emit_two())


if __name__ == "__main__":
    unittest.main()
