"""The costs that `pdcc inspect` gives, held to ones worked out by hand."""

import json
import re
import unittest
from typing import Any

from commands import DIGITS, ROOT, CommandTest
from written_program import Program, residual_network

BLOCK_FLOPS = 2 * 8 * 8 + 4 * 8  # for a row: a product, and four elementwise ops


class Costs(CommandTest):
    def facts(self, *words: object) -> Any:
        return json.loads(self.pdcc("inspect", *words, "--json"))

    def test_flops_follow_the_shape(self):
        model = residual_network(15).save(self.scratch / "model")
        facts = self.facts(model, "--shape", "x=5,8")
        self.assertEqual(facts["flops"], 3 * 5 * BLOCK_FLOPS)
        self.assertEqual(facts["parameters"], {"tensors": 6, "elements": 216, "bytes": 864})
        self.assertEqual((facts["paddle_version"], facts["problem"]), ("1.8.5", None))
        facts = self.facts(model)
        rows, _ = facts["assumed_shapes"]["x"]
        self.assertEqual(facts["flops"], 3 * rows * BLOCK_FLOPS)

    def test_convolutions(self):
        text = self.pdcc("inspect", DIGITS / "model")
        self.assertIn("cost, at image [1,1,8,8]", text)
        thousands = round(2 * 64 * 16 * 9 * (1 + 16) / 1000)
        self.assertRegex(text, rf"2 conv2d +{thousands} kFLOP")

    def test_recurrent_layers_and_lod(self):
        text = self.pdcc("inspect", ROOT / "tests/samples/lac/model")
        self.assertRegex(text, r"int64 \[\?, 1\], LoD level 1")
        self.assertRegex(text, r"\d gru +[\d.]+ [kM]FLOP")

    def test_activations_are_what_the_plan_reserves(self):
        fixed = [DIGITS / "model", "--shape", "image=1,1,8,8"]
        (reserved,) = re.findall(r"bytes=(\d+)", self.pdcc("ir", *fixed, "--after", "plan"))
        self.assertEqual(self.facts(*fixed)["memory"]["activations"], int(reserved))
        self.assertEqual(self.facts(DIGITS / "model")["memory"]["activations"], int(reserved))

    def test_a_fused_step_counts_for_its_convolution(self):
        figures = "0.1 100.0% 1.0 64 1.0 1  "
        label = "batch_norm_1.tmp_3 = conv2d + elementwise_add + batch_norm + relu"
        (self.scratch / "profile").write_text(f"{figures}{label}\n{figures}total\n")
        text = self.pdcc("inspect", DIGITS / "model", "--profile", "profile")
        self.assertRegex(text, r"100.0% +conv2d\n.*100.0% +conv2d_1\n")

    def test_an_unsupported_op_costs_nothing(self):
        program = Program()
        y = program.op("mystery", "y", [-1, 6], X=program.feed("x", [3, 4]))
        program.fetch(program.op("mul", "z", X=y, Y=program.weight("w", [6, 5], 1)))
        facts = self.facts(program.save(self.scratch / "model"))
        self.assertEqual((facts["unsupported"], facts["flops"]), (["mystery"], 2 * 3 * 6 * 5))
        self.assertGreater(facts["memory"]["activations"], 0)

    def test_weights_are_not_needed(self):
        model = residual_network(5).save(self.scratch / "model")
        whole = self.facts(model)
        (model / "__params__").unlink()
        bare = self.facts(model)
        self.assertIn("no weights", bare["problem"])
        self.assertEqual((bare["flops"], bare["memory"]), (whole["flops"], whole["memory"]))

    def test_a_model_that_does_not_import(self):
        program = Program()
        x = program.feed("x", [3, 4])
        program.fetch(program.op("mul", "z", X=x, Y=program.weight("w", [6, 5], 1)))
        model = program.save(self.scratch / "model")
        self.assertRegex(self.pdcc("inspect", model), r"does not compile as it is: .*op mul")
        self.assertIsNone(self.facts(model)["flops"])


if __name__ == "__main__":
    unittest.main()
