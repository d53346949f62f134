"""build, pack, run and verify, and the cache behind them."""

import json
import os
import pty
import shutil
import struct
import subprocess
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from commands import DIGITS, PDCC, CommandTest, checked_against

MODEL, PICTURES = DIGITS / "model", DIGITS / "pictures.npz"
CHECKED = [MODEL, "--input", PICTURES, "--expect", DIGITS / "paddle.npz"]


class Build(CommandTest):
    def retrained(self):
        """The digits model, with a bias that makes every answer 7."""
        bias = shutil.copytree(MODEL, self.scratch / "retrained") / "fc_0.b_0"
        bias.write_bytes(bias.read_bytes()[:-12] + struct.pack("<3f", 100, 0, 0))
        return bias.parent

    def test_a_program_needs_nothing_beside_it(self):
        model = shutil.copytree(MODEL, self.scratch / 'it\'s a "model"')
        self.pdcc("build", model, "-o", "new/digits", TMPDIR=model)
        shutil.rmtree(model)
        self.assertIn("values: 4 3 1 0 5 3 9 5", self.call("new/digits", "--input", PICTURES))

    def test_retrained_weights_need_no_rebuild(self):
        self.pdcc("build", MODEL, "-o", "digits")
        self.pdcc("pack", self.retrained(), "-o", "weights")
        printed = self.call("./digits", "--input", PICTURES, "--weights", "weights")
        self.assertIn("values: 7 7 7 7 7 7 7 7", printed)

        self.pdcc("pack", self.fixture("classifier-1.8") / "model", "-o", "weights")
        complaint = self.call("./digits", "--input", PICTURES, "--weights", "weights", status=1)
        self.assertIn("weights", complaint)

    def test_verify_tells_a_match_from_a_mismatch(self):
        self.assertEqual(self.pdcc("verify", *CHECKED).count(": ok"), 2)
        self.refuses("2 of the 2 arrays", "verify", self.retrained(), *CHECKED[1:])
        fixture = self.fixture("classifier-1.8")
        self.refuses("1 of the 1", "verify", *checked_against(fixture)[:-1], fixture / "1.out.npz")

    def test_the_profile_and_the_times(self):
        lines = self.pdcc(
            "run", MODEL, "--input", PICTURES, "--profile", "--repeat", 3
        ).splitlines()
        self.assertEqual(json.loads(lines[-1])["runs"], 3)
        rows = [line.split(None, 6) for line in lines[5:-2]]
        moved = {label: int(size) for _, _, _, size, _, _, label in rows}
        fused = "batch_norm_0.tmp_3 = conv2d + elementwise_add + batch_norm + relu"
        self.assertEqual(moved[fused], 4 * (8 * 64 + 16 * 9 + 8 * 64 * 16))
        self.assertEqual(moved["reduce_max_0.tmp_0 = reduce_max"], 4 * (8 * 10 + 8))

    def test_the_cache_spares_the_compiler(self):
        """A stand-in for the compiler logs its calls. -O0 keeps the first build short."""
        compiler, log = self.scratch / "logging-cc", self.scratch / "log"
        compiler.write_text(f'#!/bin/sh\necho "$@" >>{log}\nexec {os.getenv("CC", "cc")} "$@"\n')
        compiler.chmod(0o755)
        cache = self.scratch / "cache"

        def compilations(*words):
            log.write_text("")
            self.pdcc(*words, CC=compiler, CFLAGS="-O0", PDCC_CACHE=cache)
            return log.read_text().count(" -c ")

        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda _: compilations("verify", *CHECKED), range(2)))
        self.assertEqual(compilations("run", self.retrained(), "--input", PICTURES), 0)
        self.assertLessEqual(compilations("build", MODEL, "-o", "a", "--shape=image=8,1,8,8"), 2)
        for entry in cache.rglob("*.*"):
            entry.write_bytes(b"")
        self.assertGreater(compilations("verify", *CHECKED), 10)

    def test_a_second_run_reads_no_model_but_misses_no_change(self):
        model = shutil.copytree(MODEL, self.scratch / "model")
        bias = model / "fc_0.b_0"
        cache = Path(os.getenv("PDCC_CACHE", self.scratch / "cache"))

        def run(*flags):
            time.sleep(0.1)  # a file that has only just changed is not trusted
            return self.pdcc("run", model, "--input", PICTURES, *flags, PDCC_CACHE=cache)

        first = run()
        self.assertIn("values: 4 3 1 0 5 3 9 5", first)
        # Compiling writes the weights to a scratch file, which this limit forbids.
        limited = ["sh", "-c", 'ulimit -f 1 && exec "$@"', "sh", PDCC, "run", model]
        self.assertEqual(self.call(*limited, "--input", PICTURES, PDCC_CACHE=cache), first)

        before = bias.stat()
        bias.write_bytes((self.retrained() / bias.name).read_bytes())
        os.utime(bias, ns=(before.st_atime_ns, before.st_mtime_ns))
        self.assertIn("values: 7 7 7 7 7 7 7 7", run())
        self.assertEqual(run("--params", MODEL), first)
        shutil.copy(model / "__model__", model / "other.pdmodel")
        self.assertIn("2 programs", self.pdcc("run", model, status=1, PDCC_CACHE=cache))

    def test_progress_shows_on_a_terminal_and_is_erased(self):
        compiler = self.scratch / "slow-cc"
        compiler.write_text("#!/bin/sh\nsleep 1.5\nexit 1\n")
        compiler.chmod(0o755)
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        command = [PDCC, "build", str(MODEL), "-o", str(self.scratch / "digits")]
        environment = {**os.environ, "CC": str(compiler), "TERM": "xterm"}
        subprocess.run(command, stderr=terminal, env=environment)
        shown = ""
        while not shown.endswith("\n"):
            shown += os.read(screen, 4096).decode()
        self.assertRegex(shown, r"\rpdcc: \d+ s, compiling C: 0 of \d+ done")
        self.assertRegex(shown, r"\r\x1b\[Kpdcc: .* could not compile")
        self.assertNotIn("\r", self.call(*command, status=1, CC=compiler, TERM="xterm"))

    def test_a_cache_that_cannot_be_written_is_done_without(self):
        (self.scratch / "file").touch()
        fixture = self.fixture("bag_of_words-1.8")
        self.call(PDCC, "verify", *checked_against(fixture), PDCC_CACHE="file/cache", CFLAGS="-O0")


if __name__ == "__main__":
    unittest.main()
