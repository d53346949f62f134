"""Training as its user sees it. The fixtures compare its numbers with Paddle's."""

import json
import re
import shutil
import unittest
from pathlib import Path

from commands import STRICT, CommandTest, contents

LOSS = "mean_0.tmp_0"
CALLER = Path(__file__).with_name("own_trainer.c")


class Train(CommandTest):
    def setUp(self):
        super().setUp()
        self.case = self.fixture("added_clipping-1.8")
        self.model = self.case / "model"

    def build(self, *flags, fetch=LOSS):
        self.pdcc("build", self.model, "--train", "--fetch", fetch, "-o", "trainer", *flags)

    def batches(self, name, *steps):
        """A directory of the fixture's batches by number, with None for one that gives NaNs."""
        (self.scratch / name).mkdir()
        for place, step in enumerate(steps):
            source = "odd_0/00.npz" if step is None else f"batches/{step:02}.npz"
            shutil.copyfile(self.case / source, self.scratch / name / f"{place}.npz")
        return name

    def train(self, *flags):
        return [json.loads(line) for line in self.call("./trainer", *flags).splitlines()]

    def test_a_step_that_is_not_finite_changes_nothing(self):
        self.build()
        self.train("--batches", self.batches("good", 0, 1), "--save", "expected")
        mixed = ["--batches", self.batches("mixed", 0, 1, None, 2), "--log", "log"]
        complaint = self.call("./trainer", *mixed, "--save", "saved", status=1)
        self.assertRegex(complaint, r"mixed/2.npz: step 2 was not applied: the loss mean_0.tmp_0")
        self.assertRegex(complaint, r"the first NaN is in \S+ = [^;]*\blog\b")
        self.assertEqual(len((self.scratch / "log").read_text().splitlines()), 2)
        saved = contents(self.scratch / "saved")
        self.assertEqual(saved.pop("non_finite_batch.npz")[:2], b"PK")
        self.assertEqual(saved, contents(self.scratch / "expected"))
        self.assertIn("step 0 was not", self.call("./trainer", "--batches", "saved", status=1))

    def test_such_steps_can_be_skipped(self):
        self.build()
        self.train("--batches", self.batches("good", 0, 2), "--save", "expected")
        mixed = self.batches("mixed", 0, None, 2)
        log = self.train("--batches", mixed, "--skip-non-finite", "--save", "saved")
        self.assertEqual([line["step"] for line in log], [0, 2])
        self.assertEqual(contents(self.scratch / "saved"), contents(self.scratch / "expected"))

    def test_saved_variables_resume_training_and_serve_inference(self):
        self.build()
        whole = self.train("--batches", self.batches("all", 0, 1, 2), "--threads", 48)
        self.train("--batches", self.batches("first", 0, 1), "--save", "new/saved")
        flags = [self.model, "--fetch", LOSS, "--params", "new/saved"]
        self.pdcc("pack", *flags, "--train", "-o", "resumed")
        resumed = self.train("--batches", self.batches("rest", 2), "--weights", "resumed")
        self.assertAlmostEqual(resumed[0][LOSS], whole[2][LOSS], places=6)
        self.pdcc("pack", *flags, "-o", "learned")
        summary = self.pdcc("run", *flags[:3], "--weights", "learned", "--input", "rest/0.npz")
        self.assertAlmostEqual(float(summary.split("values:")[1]), whole[2][LOSS], places=5)

    def test_random_numbers_depend_on_the_seed_and_the_step(self):
        mask = "dropout_0.tmp_0"
        self.build(fetch=mask)
        twice = ["--batches", self.batches("twice", 0, 0)]
        first, second = (line[mask] for line in self.train(*twice))
        self.assertEqual(set(first), {0, 1})
        self.assertNotEqual(first, second)
        self.assertEqual(self.train(*twice, "--threads", 3)[1][mask], second)
        self.assertNotIn(self.train(*twice, "--seed", 1)[0][mask], [first, second])

    def test_a_startup_program_gives_the_initial_values(self):
        shutil.copyfile(self.model / "__model__", self.scratch / "program")
        self.model = self.scratch / "program"
        one = ["--batches", self.batches("one", 0), "--repeat", 30, "--log", "log"]
        starts = []
        for seed in [1, 2, 1]:
            self.build("--startup", self.case / "startup", "--seed", seed)
            self.assertEqual(self.train(*one)[-1]["runs"], 30)
            log = [json.loads(line) for line in (self.scratch / "log").read_text().splitlines()]
            self.assertLess(log[-1][LOSS], log[0][LOSS] / 10)
            starts.append(log[0][LOSS])
        self.assertNotEqual(starts[0], starts[1])
        self.assertEqual(starts[0], starts[2])
        other = self.fixture("staged_state-1.8") / "startup"
        self.refuses("gives fc_0.w_0 as", "emit", self.model, "--startup", other, "-o", "out")

    def test_no_table_is_copied(self):
        self.pdcc("emit", self.fixture("sparse_optimizers-1.8") / "model", "--train", "-o", "out")
        steps = (self.scratch / "out/model_steps.c").read_text()
        copied = re.findall(r"memcpy\(state->(\w+)", steps)
        self.assertIn("state->table0", steps)
        self.assertEqual([name for name in copied if "pow_acc" not in name], [])
        self.assertNotIn("pdrt_reserve", steps.replace("model_", "pdrt_").split("_commit(")[1])

    def test_a_caller_can_bring_its_own_data(self):
        flags = ["--train", "--fetch", LOSS, "--name", "net", "--target", "native", "--isa", "none"]
        self.pdcc("emit", self.model, *flags, "-o", "net")
        sources = sorted(self.scratch.glob("net/*.c"))
        self.call("gcc", "-O1", *STRICT, "-Inet", CALLER, *sources, "-lm", "-lpthread")
        self.call("./a.out")
        self.call("g++", *STRICT, "-fsyntax-only", "-x", "c++", "net/net.h")

    def test_a_variable_that_is_fed_is_saved_too(self):
        flags = [self.model, "--train", "--feed", "learning_rate_0"]
        self.assertRegex(self.pdcc("ir", *flags), r"store .*learning_rate_0")

    def test_weights_with_advanced_counters_suit_the_same_build(self):
        case = self.fixture("summed_clicks-1.8")
        self.pdcc("build", case / "model", "--train", "-o", "trainer")
        self.pdcc("pack", case / "model", "--train", "--params", case / "final", "-o", "later")
        self.assertTrue(self.train("--batches", case / "batches", "--weights", "later"))

    def test_an_unknown_optimizer_is_not_left_out(self):
        model = self.fixture("dense_optimizers-3.2") / "model"
        program = model / "__model__.json"
        program.write_text(program.read_text().replace('"1.sgd_"', '"1.novel_"'))
        self.refuses("unsupported op: pd_op.novel_", "ir", model, "--train")

    def test_mistakes_are_named(self):
        self.refuses("needs --train", "ir", self.model, "--clip-norm", 1, status=2)
        self.refuses("choose one", "ir", self.model, "--startup", "a", "--params", "b", status=2)
        self.build()
        good = ["--batches", self.batches("good", 0)]
        (self.scratch / "file").touch()
        for message, status, flags in [
            ("no --batches", 2, []),
            ("built without --train", 2, ["--input", "good/0.npz"]),
            ("no batches in absent", 1, ["--batches", "absent"]),
            ("expected .npz files", 1, ["--batches", self.batches("none")]),
            ("cannot write absent/log", 1, [*good, "--log", "absent/log"]),
            ("cannot write file/", 1, [*good, "--save", "file"]),
        ]:
            self.assertIn(message, self.call("./trainer", *flags, status=status))


if __name__ == "__main__":
    unittest.main()
