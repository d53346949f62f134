"""The checkpoints of built trainers. tests/runtime/ fails each of their system calls in turn."""

import json
import shutil
import unittest

from commands import contents
from trainers import ENDLESS, TrainerTest

FIRST_TWO = ["batches/00.npz", "batches/01.npz"]


class Checkpoints(TrainerTest):
    def kill_and_resume(self) -> None:
        """With a checkpoint after each step, most kills strike while one is being written."""
        flags = ["--interval", 1, "--seed", 5, "--threads", 2, "--repeat"]
        for turn in range(8):
            self.kill(self.command("killed", *flags, ENDLESS), 1 + turn % 3)
        passes = self.step_of("killed") // len(contents(self.batches)) + 2
        self.call(*self.command("killed", *flags, passes))
        self.call(*self.command("whole", *flags[2:], passes))
        self.assert_identical("killed", "whole")
        self.assertEqual(list(self.scratch.glob(".*")), [])

    def test_kills_change_no_statistic_metric_or_schedule(self):
        self.build("staged_state-1.8")
        self.kill_and_resume()

    def test_kills_change_no_random_number(self):
        self.build("added_clipping-1.8", "dropout_0.tmp_0")
        self.kill_and_resume()

    def test_a_full_disk_leaves_the_last_checkpoint(self):
        self.build("summed_clicks-1.8")
        self.call(*self.command("run", batches=self.copy_batches("first", *FIRST_TWO)))
        good = contents(self.scratch / "run")
        limited = ["bash", "-c", 'ulimit -f 8 && exec "$@"', "bash"]  # the largest files take 18 KB
        complaint = self.call(*limited, *self.command("run", "--interval", 1), status=1)
        self.assertRegex(complaint, r"cannot write \S*fc_0.w_0\w*: File too large")
        self.assertEqual(contents(self.scratch / "run"), good)
        self.assertEqual(list(self.scratch.glob(".*")), [])
        complaint = self.call(*self.command("run", "--log", "/dev/full"), status=1)
        self.assertIn("cannot write /dev/full: No space left", complaint)
        self.assertEqual(contents(self.scratch / "run"), good)
        self.call(*self.command("run"))
        self.assert_as_paddle("run")

    def test_a_nan_leaves_the_last_checkpoint(self):
        self.build("added_clipping-1.8", "dropout_0.tmp_0")
        self.call(*self.command("good", batches=self.copy_batches("first", *FIRST_TWO)))
        mixed = self.copy_batches("mixed", *FIRST_TWO, "odd_0/00.npz", "batches/03.npz")
        command = self.command("run", "--interval", 1, batches=mixed)
        for _ in range(2):
            self.assertIn("step 2 was not applied", self.call(*command, status=1))
            self.assert_identical("run", "good")
        shutil.copyfile(self.batches / "02.npz", mixed / "02.npz")
        self.call(*command)
        self.assert_as_paddle("run")

    def test_starting_from_weights_leaves_the_other_state_fresh(self):
        self.build("summed_clicks-1.8")
        self.call(*self.command("run", "--init", self.case / "model"))
        self.assert_as_paddle("run")
        # Paddle's folder, and ours.
        one = self.copy_batches("one", "batches/00.npz")
        losses = []
        for number, folder in enumerate([self.case / "model", self.case / "final", "run"]):
            self.call(*self.command(f"from{number}", "--init", folder, batches=one))
            line = json.loads((self.scratch / f"from{number}.log").read_text())
            losses.append(list(line.values())[1])
            for name in ["fc_0.w_0_beta1_pow_acc_0", "total"]:
                files = [self.scratch / run / name for run in ("from0", f"from{number}")]
                self.assertEqual(*(file.read_bytes() for file in files))
        self.assertAlmostEqual(losses[1], losses[2], places=4)
        self.assertNotAlmostEqual(losses[0], losses[1], places=2)

    def test_a_checkpoint_serves_as_parameters(self):
        self.build("masked_tokens-3.2")
        self.call(*self.command("run", "--save", "saved"))
        files = contents(self.scratch / "run")
        del files["__checkpoint__"]
        self.assertEqual(files, contents(self.scratch / "saved"))
        for folder in ["run", "saved"]:
            self.pdcc("pack", self.case / "model", "--train", "--params", folder, "-o", folder[0])
        self.assertEqual((self.scratch / "r").read_bytes(), (self.scratch / "s").read_bytes())


if __name__ == "__main__":
    unittest.main()
