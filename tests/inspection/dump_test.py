"""What `pdcc ir` prints, and what can be fetched. tests/system/page_test.py opens the page."""

import difflib
import re
import unittest

from commands import DIGITS, CommandTest
from written_program import Program

MODEL = DIGITS / "model"


class Text(CommandTest):
    def test_the_program_as_saved(self):
        for release, op in [("1.8", r"= conv2d\(.*Input=image"), ("3.2", "# pd_op.conv2d")]:
            model = self.fixture(f"classifier-{release}") / "model"
            text = self.pdcc("ir", model, "--after", "saved")
            self.assertIn("feed image: f32[?,3,?,?]", text)
            self.assertRegex(text, op)

    def test_a_change_in_one_place_leaves_the_rest_alike(self):
        dumps = []
        for first in ("softsign", "tanh"):
            program = Program()
            x = program.op(first, "first", X=program.feed("x", [-1]))
            for layer in range(20):
                x = program.op("softsign", f"layer_{layer}", X=x)
            program.fetch(x)
            dumps.append(self.pdcc("ir", program.save(self.scratch / first)).splitlines())
        changed = [line for line in difflib.ndiff(dumps[0], dumps[1]) if line[0] in "+-"]
        self.assertTrue(changed)
        self.assertEqual([line for line in changed if "%first" not in line], [])

    def test_a_pass_can_be_skipped(self):
        self.assertIn("conv2d + ", self.pdcc("ir", MODEL, "--after", "kernels"))
        skipping = ["--after", "kernels", "--skip-pass", "affine"]
        self.assertNotIn("conv2d + ", self.pdcc("ir", MODEL, *skipping))
        self.refuses("cannot be 'plan'", "ir", MODEL, "--skip-pass", "plan", status=2)


class Dot(CommandTest):
    def test_edges_join_the_saved_ops(self):
        text = self.pdcc("ir", MODEL, "--format", "dot", "--after", "saved")
        self.assertIn('"image" -> "conv2d_0.tmp_0";', text)
        self.assertIn('"conv2d_0.tmp_1" -> "batch_norm_0.tmp_2";', text)

    def test_blocks_are_clusters_at_every_stage(self):
        for release in ("1.8", "3.2"):
            model = self.fixture(f"loops-{release}") / "model"
            for stage in ("saved", "import", "plan"):
                text = self.pdcc("ir", model, "--format", "dot", "--after", stage)
                nodes = re.findall(r'(?m)^ +("[^"]*") \[label', text)
                ends = {end for edge in re.findall(r'(".*") -> (".*");', text) for end in edge}
                self.assertEqual(len(nodes), len(set(nodes)))
                self.assertLessEqual(ends, set(nodes))
                self.assertIn("subgraph cluster_0 {", text)
                self.assertEqual(text.count("{\n"), text.count("}\n"))


class Page(CommandTest):
    def test_it_is_the_same_each_time_and_has_no_weights(self):
        page = self.pdcc("ir", MODEL, "--format", "html")
        self.assertEqual(page, self.pdcc("ir", MODEL, "--format", "html"))
        (bias,) = re.findall(r"fc_0.b_0 = constant \[(.*?),", self.pdcc("ir", MODEL))
        self.assertNotIn(bias, page)

    def test_blocks_and_training(self):
        model = self.fixture("loops-1.8") / "model"
        self.assertIn("model_carry(", self.pdcc("ir", model, "--format", "html"))
        tuning = ["--train", "--loss", "cross_entropy=fc_0.tmp_2"]
        self.assertIn("model_adam(", self.pdcc("ir", MODEL, *tuning, "--format", "html"))

    def test_a_wrong_profile(self):
        words = ["ir", MODEL, "--format", "html", "--profile", "profile.txt", "-o", "page.html"]
        self.refuses("cannot read 'profile.txt'", *words)
        figures = "0.1 50.0% 1.0 64 1.0 1  "
        for text, message in [
            ("hello\n", "no whole profile"),
            (
                f"{figures}other = relu\n{figures}total\n",
                "profile.txt:1: .* no step 'other = relu'",
            ),
        ]:
            (self.scratch / "profile.txt").write_text(text)
            self.refuses(message, *words)
        self.refuses("--profile is for", "ir", MODEL, "--profile", "profile.txt", status=2)


class Fetch(CommandTest):
    def test_every_value_of_a_paddle_3_program(self):
        model = self.fixture("classifier-3.2") / "model"
        saved = self.pdcc("ir", model, "--after", "saved")
        names = re.findall(r"(?:Out|Output|Y)=(%\d+):", saved)
        self.assertIn("pd_op.full_int_array", saved)
        text = self.pdcc("ir", model, *(f"--fetch={name}" for name in names), "--after", "plan")
        self.assertEqual(re.findall(r'output "(.*)"', text), names)

    def test_a_layer_is_not_a_variable(self):
        self.refuses("no such variable.*conv2d_1.tmp_0", "ir", MODEL, "--fetch", "conv2d_1")


if __name__ == "__main__":
    unittest.main()
