"""--feed, --fetch, --shape and --op change what is compiled."""

import json
import unittest

from commands import ROOT, CommandTest, checked_against

KERNEL = """
static pdrt_status op_run(pdrt_context *context, const op_shape *shape, const float *x, float *y) {
    return context && shape && x && y ? PDRT_OK : PDRT_BAD_INPUT;
}
"""


class Cuts(CommandTest):
    def ports(self, *words):
        summary = json.loads(self.pdcc("inspect", *words, "--json"))
        return [[port["name"] for port in summary[side]] for side in ("inputs", "outputs")]

    def test_a_feed_replaces_the_ops_before_it(self):
        fixture = self.fixture("bag_of_words-1.8")
        model, recorded = fixture / "model", fixture / "0.out.npz"
        _, (vectors, pooled) = self.ports(model)
        cut = ["--feed", vectors, "--fetch", pooled]
        self.assertEqual(self.ports(model, *cut), [[vectors], [pooled]])
        self.pdcc("verify", model, "--feed", vectors, "--input", recorded, "--expect", recorded)

    def test_a_cut_avoids_unsupported_ops(self):
        for release in ("2.6", "3.2"):
            model = self.fixture(f"unsupported_ops-{release}") / "model"
            self.assertIn('output "x"', self.pdcc("ir", model, "--fetch", "x"))

    def test_state_outlasts_a_cut_unless_it_is_fed(self):
        model = self.fixture("state-1.8") / "model"
        _, (product, _) = self.ports(model)
        self.assertEqual(self.pdcc("ir", model, "--fetch", product).count("resume"), 1)
        self.assertNotIn("resume", self.pdcc("ir", model, "--fetch", product, "--feed", "weight_0"))

    def test_a_variable_of_a_loop_cannot_be_fetched(self):
        model = self.fixture("loops-1.8") / "model"
        self.refuses("only inside a loop", "ir", model, "--fetch", "tanh_0.tmp_0")

    def test_a_parameter_can_be_fed(self):
        model = self.fixture("classifier-2.6") / "model"
        text = self.pdcc("ir", model, "--feed", "weight_2")
        self.assertRegex(text, r'input "weight_2" \S+ : f32\[6,4\]')

    def test_sizes_outside_a_shape_are_rejected(self):
        fixture = self.fixture("classifier-3.2")
        shape = ["--shape", "image=1..4,3,8..32/8,?"]
        self.pdcc("verify", *checked_against(fixture), *shape)
        self.refuses("image", "verify", *checked_against(fixture, 1), *shape)
        self.refuses("conv2d.*channels", "ir", fixture / "model", "--shape", "image=1,4,8,8")


class UserOps(CommandTest):
    def arguments(self, *rule):
        lines = "".join(f"#pragma pdcc {line}\n" for line in rule)
        (self.scratch / "relu.c").write_text(lines + KERNEL)
        return [self.fixture("classifier-2.6") / "model", "--op", "relu=relu.c"]

    def test_the_sample(self):
        gap = f"pool2d={ROOT}/samples/user_op/gap.c"
        self.pdcc("verify", *checked_against(self.fixture("classifier-2.6"), 1), "--op", gap)

    def test_faulty_rules(self):
        given, result = "input X: f32[...all]", "output Out: f32[...all]"
        for message, *rule in [
            ("expected a shape rule",),
            ("relu.c:1:14: expected input, attribute", "inputs X: f32[n]"),
            ("relu.c:1:23: expected one of bool", "input X: float[n]"),
            (r"no such tensor in Y; its slots here are X \(1\)", "input Y: f32[n]"),
            ("takes f32 of rank 2", "input X: f32[n, c]"),
            ("too few axes", "input X: f32[...rest, a, b, c, d, e]"),
            ("relu.c:1: .*the input X", "input X: f32[n, 5, h, w]", result),
            ("relu.c:2:30: m is not declared", given, "output Out: f32[m]"),
            ("no input has axes named some", given, "output Out: f32[...some]"),
            ("all is declared twice", given, "let all = 1"),
            ("inputs must come before", "output Out: f32[1]", given),
            ("the attribute alpha has 0 values", given, "attribute alpha: f64"),
            ("kept is not declared", given, "count kept <= all", "output Out: f32[2, kept]"),
        ]:
            with self.subTest(message):
                self.refuses(message, "ir", *self.arguments(*rule))

    def test_the_c_compiler_checks_the_parameters(self):
        arguments = self.arguments("input X: f32[...all]", "output Out: f64[...all]")
        self.refuses(r"relu\.c:4:.*op_run", "build", *arguments, "-o", "program")

    def test_a_missing_file(self):
        model = self.fixture("classifier-2.6") / "model"
        self.refuses("absent.c", "ir", model, "--op", "relu=absent.c")


if __name__ == "__main__":
    unittest.main()
