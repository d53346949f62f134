"""Built trainers under mpirun, held to what Paddle gave in one process."""

import unittest

import numpy as np

from mpi import mpirun
from trainers import ENDLESS, TrainerTest


class Ranks(TrainerTest):
    def train_in_any_number(self, fixture: str) -> None:
        """Each has batches that ranks share unequally, and one that leaves some with nothing."""
        self.build(fixture)
        for ranks in [1, 2, 4]:
            self.call(*mpirun(ranks), *self.command(f"in{ranks}"))
            self.assert_as_paddle(f"in{ranks}")

    def test_a_summed_loss_with_sequences_and_metrics(self):
        self.train_in_any_number("summed_clicks-1.8")
        self.call(*mpirun(4), *self.command("again"))
        self.assert_identical("again", "in4")

    def test_a_mean_under_a_mask(self):
        self.train_in_any_number("masked_tokens-3.2")

    def test_sparse_gradients(self):
        self.train_in_any_number("sparse_optimizers-1.8")
        command = self.command("bad", batches=self.case / "odd_0")
        self.assertEqual(self.call(*mpirun(2), *command, status=1).count("out of range"), 1)

    def test_each_rank_may_have_files_of_its_own(self):
        """Rank 0 has none, and rank 2 runs out."""
        self.build("masked_tokens-3.2")
        for rank in range(3):
            (self.scratch / f"part{rank}").mkdir()
        for step, path in enumerate(sorted(self.batches.iterdir())):
            batch = dict(np.load(path))
            parts = {1: slice(1, None), 2: slice(1)} if step < 3 else {1: slice(None)}
            for rank, rows in parts.items():
                shard = {name: array[rows] for name, array in batch.items()}
                np.savez(self.scratch / f"part{rank}" / path.name, **shard)
        self.call(*mpirun(3), *self.command("run", batches="part{rank}"))
        self.assert_as_paddle("run")

    def test_a_job_resumes_in_another_number_of_ranks(self):
        self.build("summed_clicks-1.8")
        first = self.copy_batches("first", "batches/00.npz", "batches/01.npz")
        self.call(*mpirun(4), *self.command("run", batches=first))
        self.call(*mpirun(2), *self.command("run"))
        self.assert_as_paddle("run")

    def test_a_rank_that_dies_ends_the_job_which_then_resumes(self):
        self.build("summed_clicks-1.8")
        noting_its_pid = ["sh", "-c", 'echo $$ >pid$OMPI_COMM_WORLD_RANK && exec "$@"', "sh"]
        command = self.command("killed", "--interval", 3, "--repeat", ENDLESS)
        for rank in [1, 0]:
            self.kill([*mpirun(2), *noting_its_pid, *command], 3, f"pid{rank}")
        passes = self.step_of("killed") // 5 + 2
        for run in ["killed", "whole"]:
            self.call(*mpirun(2), *self.command(run, "--repeat", passes))
        self.assert_identical("killed", "whole")

    def test_a_nan_in_one_shard_stops_all(self):
        self.build("masked_tokens-3.2")
        mixed = self.copy_batches("mixed", "batches/00.npz")
        self.call(*mpirun(2), *self.command("good", batches=mixed))
        batch = dict(np.load(self.batches / "02.npz"))
        batch["x"][-1] = np.nan
        np.savez(mixed / "01.npz", **batch)
        command = self.command("run", "--interval", 1, batches=mixed)
        self.assertIn("rank 1: step 1 was not applied", self.call(*mpirun(2), *command, status=1))
        self.assert_identical("run", "good")


if __name__ == "__main__":
    unittest.main()
