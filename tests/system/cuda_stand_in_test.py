"""What only the stand-in can show: the calls that a program makes, and how it meets their failure.
The stand-in's own vigilance is tested too."""

import json
import os
import subprocess
import unittest

from commands import DIGITS
from cuda_commands import CudaTest
from mpi import mpirun

CLASSIFY = ["./program", "--input", DIGITS / "pictures.npz"]


class StandInTest(CudaTest):
    def watch(self, *words, **variables):
        """Returns the status, the program's complaint, and each process's counts of calls."""
        settings = {name: str(value) for name, value in variables.items()}
        done = subprocess.run(
            list(map(str, words)),
            capture_output=True,
            text=True,
            cwd=self.scratch,
            env={**os.environ, **settings, "STAND_IN_REPORT": "1"},
        )
        lines = done.stderr.splitlines()
        counts = [json.loads(line) for line in lines if line.startswith('{"calls"')]
        self.assertTrue(counts, done.stderr)
        return done.returncode, "\n".join(line for line in lines if line[:1] != "{"), counts

    def fail_each_call(self, *words):
        """Returns the complaints. A failure may go unreported only if it was of a release."""
        status, _, [counts] = self.watch(*words)
        self.assertEqual(status, 0)
        complaints = set()
        for call in range(1, counts["calls"] + 1):
            status, complaint, [counts] = self.watch(*words, STAND_IN_FAILING_CALL=call)
            self.assertEqual(status, counts["failures"], f"call {call}: {complaint}")
            self.assertEqual(counts["live_allocations"], 0, f"call {call}")
            complaints.add(complaint)
        return "\n".join(complaints)


class Inference(StandInTest):
    def setUp(self):
        super().setUp()
        self.build(DIGITS / "model")

    def test_a_warm_run_is_one_graph_between_its_copies(self):
        [[few], [many]] = (self.watch(*CLASSIFY, "--repeat", n)[2] for n in (3, 13))
        each = {name: (many[name] - few[name]) / 10 for name in few if name != "calls"}
        # The downloads are of two outputs, and of the verdict of any checks.
        expected = {"uploads": 1, "graph_launches": 1, "downloads": 3, "synchronisations": 1}
        self.assertEqual({name: count for name, count in each.items() if count}, expected)

    def test_what_is_missing_is_said_plainly(self):
        for variable, value, message in [
            ("STAND_IN_GPUS", 0, "no NVIDIA GPU was found"),
            ("STAND_IN_CAPABILITY", 70, "which is sm_70; compile it with --arch sm_70"),
            ("STAND_IN_MEMORY", 100, "the GPU is out of memory (for "),
            ("STAND_IN_MEMORY", 1 << 20, "the GPU is out of memory (for "),
        ]:
            self.assertIn(message, self.call(*CLASSIFY, status=1, **{variable: value}))

    def test_every_failed_call_becomes_a_status(self):
        complaints = self.fail_each_call(*CLASSIFY, "--repeat", 3)
        self.assertRegex(complaints, r"conv2d.*CUDA error 999")
        self.assertRegex(complaints, r"(mul|conv2d).*cuBLAS error 13")


class Training(StandInTest):
    def setUp(self):
        super().setUp()
        case = self.fixture("added_clipping-1.8")
        self.build(case / "model", "--train")
        self.train = ["./program", "--batches", case / "batches", "--save", "saved"]

    def test_every_failed_call_becomes_a_status(self):
        self.assertIn("the GPU is out of memory", self.fail_each_call(*self.train))

    def test_ranks_take_a_gpu_each_and_use_nccl(self):
        status, complaint, counts = self.watch(*mpirun(2), *self.train)
        self.assertEqual(status, 0, complaint)
        self.assertEqual(sorted(rank["touched"] for rank in counts), [0b01, 0b10])
        self.assertTrue(all(rank["nccl_groups"] > 0 for rank in counts))

    def test_failures_of_nccl_are_named(self):
        for variable, message in [
            ("STAND_IN_GPUS", "each rank needs a GPU of its own"),
            ("STAND_IN_NCCL_FAILS", "NCCL error 2"),
            ("STAND_IN_LINK_FAILS", "NCCL error 2"),
        ]:
            self.assertIn(message, self.call(*mpirun(2), *self.train, status=1, **{variable: 1}))


class Vigilance(CudaTest):
    def test_misuse_is_caught(self):
        program = self.build_caller("misuse.cu")
        self.assertEqual(self.call(program, "nothing"), f"{sum(range(128))}\n")
        self.assertEqual(self.call(program, "no_wait"), "-1\n")
        for mistake, status, message in [
            ("no_blocks", 1, "invalid configuration argument"),
            ("tall_grid", 1, "invalid configuration argument"),
            ("wide_block", 1, "invalid configuration argument"),
            ("host_read", 98, "the host touched device memory"),
            ("host_pointer", 98, "a pointer to the host's memory"),
            ("overrun", 98, "past the end of an allocation"),
            ("divergent", 98, "never reach a barrier"),
        ]:
            self.assertIn(message, self.call(program, mistake, status=status))


if __name__ == "__main__":
    unittest.main()
