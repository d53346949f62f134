"""pdcc train as a job: from other starts, killed and resumed, on a full disk, in several ranks,
on a terminal, and with Paddle itself if `./dev peers` has installed it."""

import json
import os
import pty
import random
import re
import shutil
import signal
import subprocess
import time
import unittest
from pathlib import Path
from typing import Any

from commands import ROOT
from mpi import mpirun
from projects import TRAIN, ProjectTest, read_tensor

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
PADDLE = Path(os.environ.get("PDCC_PEERS", CACHE / "pdcc-cases/peers")) / "1.8/bin/python"
SHUFFLING = "batch_size: 7\n  shuffle: true\n  shuffle_buffer_bytes: 3000"

LOAD_IN_PADDLE = """
import numpy as np
from paddle import fluid
executor, given = fluid.Executor(fluid.CPUPlace()), np.load("recorded/prediction.in.npz")
main = fluid.Program.parse_from_string(open("recorded/plain/train/main", "rb").read())
fluid.io.load_persistables(executor, "increment/2", main)
program, feeds, fetches = fluid.io.load_inference_model("inference/2", executor)
assert feeds == ["user", "items", "counts"]
feed = {"counts": given["counts"]}
for name in feeds[:2]:
    lengths = [np.diff(given[name + ".lod0"]).tolist()]
    feed[name] = fluid.create_lod_tensor(given[name], lengths, fluid.CPUPlace())
(result,) = executor.run(program, feed, fetches, return_numpy=False)
expected = np.load("recorded/prediction.out.npz")[fetches[0].name]
np.testing.assert_allclose(np.array(result), expected, rtol=1e-4)
"""


class JobTest(ProjectTest):
    def start(self, *before: object, **streams: Any) -> subprocess.Popen[bytes]:
        command = [str(word) for word in (*before, *TRAIN, "--resume")]
        streams = streams or {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        job = subprocess.Popen(command, cwd=self.scratch, **streams)
        self.addCleanup(job.communicate)
        self.addCleanup(job.terminate)
        return job

    def await_lines(self, job: subprocess.Popen[bytes], text: bytes, count: int) -> None:
        """Returns early if the job ends."""
        for line in job.stdout or ():
            count -= text in line
            if count == 0:
                return

    def multiply_data(self, times: int) -> None:
        for part in (self.scratch / "data/train").iterdir():
            part.write_text(part.read_text() * times)


class InterruptionTest(JobTest):
    def setUp(self) -> None:
        super().setUp()
        self.train_only()

    def kill_until_done(self) -> None:
        """Saving takes most of the time, so most kills fall inside a save."""
        self.train()
        complete = self.saved()
        self.forget()
        chance, kills = random.Random(1), 0
        while True:
            job = self.start()
            self.await_lines(job, b"save epoch", chance.randint(1, 3))
            time.sleep(chance.random() * 0.01)
            job.kill()
            if job.wait() != -signal.SIGKILL or kills > 100:
                break
            kills += 1
        self.assertEqual(job.returncode, 0)
        self.assertGreater(kills, 1)
        self.assertEqual(self.saved(), complete)

    def test_kills_change_no_bit(self) -> None:
        self.use_variant("dropout", "plain")
        self.edit("dropout: 0", "dropout: 0.25", "window: 3", "window: 0")
        self.edit("  init_model_path: initial\n", "")
        self.edit("batch_size: 8", SHUFFLING, "save_step_interval: 5", "save_step_interval: 1")
        self.call("gzip", "data/train/part-1")
        self.kill_until_done()
        self.assertNotEqual(self.saved()["increment/1/table"], self.saved()["increment/2/table"])

    def test_every_phase_resumes(self) -> None:
        self.edit("  phases: [learning]\n", "", "save_step_interval: 5", "save_step_interval: 2")
        self.kill_until_done()
        log = self.train()
        self.assertIn("runs 2 phases", log)
        self.assertEqual(re.findall(r"epoch (\d) done", log), list("001122"))

    def test_a_disk_that_fills_up(self) -> None:
        self.train()
        complete = self.saved()
        self.forget()
        for name in ("steps", "kept"):
            (self.scratch / name).mkdir()
        mount = "mount -t tmpfs -o size=600k tmpfs steps"
        probe = ["unshare", "-rm", "sh", "-c", mount]
        if subprocess.run(probe, cwd=self.scratch, capture_output=True).returncode != 0:
            self.skipTest("this user cannot mount a small disk")
        script = mount + '; "$@"; status=$?; cp -a steps/. kept; exit $status'
        log = self.train(status=1, before=["unshare", "-rm", "sh", "-c", script, "sh"])
        self.assertIn("No space left on device", log)
        (self.scratch / "kept").replace(self.scratch / "steps")
        self.assertIn("resume from", self.train("--resume"))
        self.assertEqual(self.saved(), complete)


class StartTest(ProjectTest):
    def test_a_saved_program_needs_no_python(self) -> None:
        shutil.copy(self.recorded / "plain/train/main", self.scratch / "initial/__model__")
        (self.scratch / "python").unlink()
        self.edit(*["{workspace}/model.py", "initial"] * 2, "  init_model_path: initial\n", "")
        self.assert_same_log(self.train(), (self.recorded / "plain/log").read_text())
        self.edit('"click user items"', '"click user"')
        self.assertIn("input 'items' has no slot in the dataset 'train_rows'", self.train(status=1))
        shutil.copy(self.recorded / "plain/infer/main", self.scratch / "initial/__model__")
        self.assertIn("has no optimizer", self.train(status=1))

    def test_weights_alone_leave_the_rest_fresh(self) -> None:
        def first_step(name: str) -> list[float]:
            return read_tensor(self.scratch / "steps/epoch_0_batch_0" / name)

        self.train_only()
        learned = self.recorded / "plain/saved/increment/2"
        rate = learned / "learning_rate_0"
        rate.write_bytes(rate.read_bytes()[:-4] + b"\x00\x00\x00\x00")
        self.edit("path: initial", f"path: {learned}", "epochs: 3", "epochs: 1")
        self.assertRegex(
            self.train(), "warning: the learning rate is 0, from .* not the model's 0.02"
        )
        self.assertEqual(first_step("table"), read_tensor(learned / "table"))
        self.assertLess(first_step("table_beta1_pow_acc_0")[0], 0.1)

        log = self.train("--init-from", learned)
        self.assertRegex(log, "load 5 weights from: .* reset: .*table_moment1_0")
        self.assertAlmostEqual(first_step("table_beta1_pow_acc_0")[0], 0.81, places=5)
        self.assertEqual(sum(first_step("_generated_var_2") + first_step("_generated_var_3")), 8)
        pairs = zip(first_step("fc_0.w_0"), read_tensor(learned / "fc_0.w_0"), strict=True)
        self.assertAlmostEqual(max(abs(after - before) for after, before in pairs), 0.02, places=4)


class RanksTest(JobTest):
    def test_ranks_give_paddlerecs_result(self) -> None:
        theirs = self.recorded / "plain"
        for ranks in (1, 2, 4):
            with self.subTest(ranks):
                self.forget()
                lines = self.train(before=mpirun(ranks)).splitlines(keepends=True)
                expected = (theirs / "log").read_text().splitlines(keepends=True)
                for is_logged in (True, False):  # mpirun does not keep the two streams in step
                    logs = (
                        "".join(line for line in log if ("INFO" in line) == is_logged)
                        for log in (lines, expected)
                    )
                    self.assert_same_log(*logs)
                for folder in ("increment/2", "inference/2"):
                    self.assert_same_variables(self.scratch / folder, theirs / "saved" / folder)

    def test_shards_may_be_unequal_or_empty(self) -> None:
        """The 96 rows end with a batch of one, and the last job resumes with other ranks."""
        self.train_only()
        self.edit("batch_size: 8", SHUFFLING.replace("7", "5"))
        self.train()
        alone = (self.scratch / "increment").rename(self.scratch / "alone")
        self.forget()
        self.train(before=mpirun(4))
        self.assert_same_variables(self.scratch / "increment/2", alone / "2")
        self.forget("increment/2", "steps/epoch_2_batch_1*")
        self.assertIn("epoch_2_batch_5", self.train("--resume", before=mpirun(3)))
        self.assert_same_variables(self.scratch / "increment/2", alone / "2")

    def test_a_dead_rank_ends_the_job_which_resumes(self) -> None:
        self.train_only()
        self.edit("save_step_interval: 5", "save_step_interval: 1")
        self.train(before=mpirun(2))
        complete = self.saved()
        self.forget()
        job = self.start(
            *mpirun(2), "sh", "-c", 'echo $$ >rank$OMPI_COMM_WORLD_RANK; exec "$@"', "sh"
        )
        self.await_lines(job, b"save epoch", 2)
        os.kill(int((self.scratch / "rank1").read_text()), signal.SIGKILL)
        self.assertNotEqual(job.wait(timeout=120), 0)
        self.assertIn("resume from", self.train("--resume", before=mpirun(2)))
        self.assertEqual(self.saved(), complete)

    def test_a_bad_line_ends_every_rank(self) -> None:
        with open(self.scratch / "data/train/part-1", "a") as part:
            part.write("click:1\n" * 7 + "click:one\n")
        self.assertIn("part-1:61: the slot 'click'", self.train(status=1, before=mpirun(2)))


class GpuTest(ProjectTest):
    def test_selected_gpus_get_a_rank_each(self) -> None:
        """On the stand-in for CUDA, which reports each process's device as it unloads."""
        toolkit = Path(self.call(ROOT / "tests/cuda/make-toolkit").strip())
        variables = [f"CUDACXX={toolkit}/bin/nvcc", "STAND_IN_REPORT=1", "CUDA_VISIBLE_DEVICES=5,6"]
        settings = re.findall(r"--mca (\S+) (\S+)", " ".join(mpirun(2)))
        variables += [f"OMPI_MCA_{name}={value}" for name, value in settings]
        self.edit(
            "device: cpu", 'device: gpu\n  selected_gpus: "0,1"', "device: cpu", "device: gpu"
        )
        log = self.train("--log", "log", "--resume", before=["env", *variables])
        reports = [json.loads(report) for report in re.findall(r'{"calls".*?}', log)]
        self.assertEqual({report["device"] for report in reports if report["nccl_groups"]}, {0, 1})
        theirs = self.recorded / "plain"
        self.assert_same_variables(self.scratch / "increment/2", theirs / "saved/increment/2")
        logs = log, (theirs / "log").read_text()
        self.assert_same_log(*("\n".join(re.findall(".* done, use.*", log)) for log in logs))
        self.assertEqual(len(self.events("done")), 5)

        complete = self.saved()
        self.forget("increment/2", "steps/epoch_2_batch_1*")
        self.train_only()
        self.assertIn("epoch_2_batch_5", self.train("--resume", before=["env", *variables]))
        self.assertEqual(self.saved(), complete)

        self.edit('  selected_gpus: "0,1"\n', "")
        for old, new, lost in (("gpu", "cpu", "steps/epoch_2*"), ("cpu", "gpu", "steps/*2_*_10")):
            self.edit(f"device: {old}", f"device: {new}")
            self.forget("increment/2", lost)
            self.assertIn("resume from", self.train("--resume", before=["env", *variables]))
            self.assert_same_variables(self.scratch / "increment/2", theirs / "saved/increment/2")


class OutputTest(JobTest):
    def train_endlessly(self) -> None:
        self.edit("epochs: 3", "epochs: 100000", "print_interval: 2", "print_interval: 99999")
        self.edit("  save_step_path: steps\n", "", "  save_checkpoint_path: increment\n", "")

    def test_metric_classes_log_as_in_paddlerec(self) -> None:
        self.use_variant("classes", "classes")
        self.edit("metric_classes: false", "metric_classes: true")
        theirs = (self.recorded / "classes/log").read_text()
        self.assert_same_log(self.train(), theirs)
        self.train_only()
        logs = self.train(before=mpirun(3)), theirs
        self.assert_same_log(*(re.findall("epoch 2 done.*", log)[0] for log in logs))

    def test_an_auc_without_a_window_logs_as_in_paddlerec(self) -> None:
        """Its counters are longer in `initial` than the program declares."""
        self.use_variant("cumulative", "cumulative")
        self.edit("window: 3", "window: 0")
        self.assert_same_log(self.train(), (self.recorded / "cumulative/log").read_text())

    def test_a_terminal_shows_the_time_left(self) -> None:
        self.train_endlessly()
        self.multiply_data(2000)
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        self.start("env", "TERM=xterm", stderr=theirs, stdout=subprocess.DEVNULL)
        os.close(theirs)
        shown = b""
        while not re.search(rb"epoch \d+: \d+%, \d+ rows/s, \d+:\d\d:\d\d left", shown):
            shown += os.read(ours, 4096)

    def test_memory_does_not_grow_with_the_data(self) -> None:
        def peak_kilobytes() -> int:
            job = self.start()
            self.await_lines(job, b"done", 1)
            status = Path(f"/proc/{job.pid}/status").read_text()
            job.kill()
            return int(re.findall(r"VmHWM:\s*(\d+)", status)[0])

        self.edit(
            "batch_size: 8", "batch_size: 64\n  shuffle: true\n  shuffle_buffer_bytes: 2000000"
        )
        self.train_endlessly()
        self.multiply_data(400)
        small = peak_kilobytes()
        self.multiply_data(10)
        self.assertLess(peak_kilobytes(), small + 1024)

    @unittest.skipUnless(PADDLE.exists(), "Paddle 1.8 is not installed")
    def test_paddle_exports_the_model_and_loads_the_saves(self) -> None:
        shutil.move(self.scratch / "model.py", self.scratch / "network.py")
        (self.scratch / "model.py").write_text(f"from network import Model  # {time.time()}")
        log = self.train("--python", PADDLE)
        self.assert_same_log(log, (self.recorded / "plain/log").read_text())
        self.call(PADDLE, "-c", LOAD_IN_PADDLE)
        self.edit('"tanh"', '"relu"', path="network.py")
        self.refuses("has changed; add --python", "train", "config.yaml")


if __name__ == "__main__":
    unittest.main()
