"""Commands that share one cache at the same time."""

import os
import shutil
import signal
import struct
import subprocess
import time
import unittest
from concurrent.futures import ThreadPoolExecutor

from commands import DIGITS, PDCC, CommandTest

ANSWERS = [7, 8, 7]


class SharedCache(CommandTest):
    def setUp(self):
        super().setUp()
        self.cache = self.scratch / "cache"
        self.settings = {
            "PDCC_CACHE": str(self.cache),
            "CFLAGS": "-O0",
            "TMPDIR": str(self.scratch),
        }
        for answer in set(ANSWERS):
            bias = shutil.copytree(DIGITS / "model", self.scratch / f"says{answer}") / "fc_0.b_0"
            biases = struct.pack("<10f", *(100 * (digit == answer) for digit in range(10)))
            bias.write_bytes(bias.read_bytes()[: -len(biases)] + biases)

    def words(self, answer: int) -> list[str]:
        model, pictures = self.scratch / f"says{answer}", DIGITS / "pictures.npz"
        return ["run", str(model), "--isa", "none", "--input", str(pictures)]

    def kill_one_halfway(self) -> None:
        command, environment = [PDCC, *self.words(7)], os.environ | self.settings
        with subprocess.Popen(command, env=environment, start_new_session=True) as job:
            while job.poll() is None:
                if len(list(self.cache.glob("*"))) >= 3:
                    os.killpg(job.pid, signal.SIGKILL)
                    break
                time.sleep(0.005)

    def test_each_gets_the_answer_of_its_own_weights(self):
        """They have one graph, so all write the same entries. The second round finds them."""
        self.kill_one_halfway()
        for _ in range(2):
            with ThreadPoolExecutor(len(ANSWERS)) as pool:
                runs = [pool.submit(self.pdcc, *self.words(k), **self.settings) for k in ANSWERS]
            for answer, run in zip(ANSWERS, runs, strict=True):
                self.assertIn("values:" + f" {answer}" * 8, run.result())


if __name__ == "__main__":
    unittest.main()
