"""A run is held to a ceiling on its memory, and a loop that never ends can be stopped."""

import os
import unittest

from commands import ROOT, CommandTest
from tensors import INT64, dense, write_npz

# It makes a tensor of `size` floats, then counts up to `turns`, which may be never.
MODEL = """pdcc-ir 1
symbol m in [0, 2147483647]
input "size" %size : i64[1]
input "turns" %turns : i64[1]
bind %size index=0 defines m
%floats = loop : f32[m]
  for [m] {
    self[i0] = f32(i0)
  }
%zero = constant [0] : i64[1]
%one = constant [1] : i64[1]
%goes = not_equal %zero, %turns
%count = while %goes, %zero : i64[1] (%i : i64[1]) {
  %next = add %i, %one
  %again = not_equal %next, %turns
  yield %again, %next
}
output "floats" %floats
output "count" %count
"""


class RunLimits(CommandTest):
    def setUp(self):
        super().setUp()
        (self.scratch / "model.pdir").write_text(MODEL)

    def run_with(self, size, turns, *flags, status=0):
        write_npz(
            self.scratch / "in.npz", {"size": dense(INT64, [size]), "turns": dense(INT64, [turns])}
        )
        return self.pdcc("run", "model.pdir", "--input", "in.npz", *flags, status=status)

    def test_flags(self):
        self.assertIn("float32[200000]", self.run_with(200_000, 3, "--memory-limit", 1))
        complaint = self.run_with(300_000, 3, "--memory-limit", 1, status=1)
        self.assertRegex(
            complaint, r"it needs 1200\d+ bytes, and the memory limit of 1048576 leaves"
        )
        complaint = self.run_with(1, -1, "--time-limit", 20, status=1)
        self.assertIn("the loop has not ended within the time limit of 20 ms", complaint)

    def test_a_context_goes_on_after_either(self):
        self.pdcc("emit", "model.pdir", "--isa", "none", "-o", "model")
        compiler = [os.environ.get("CC", "cc"), *os.environ.get("CFLAGS", "").split()]
        sources = [ROOT / "tests/cli/limited_caller.c", *(self.scratch / "model").glob("*.c")]
        self.call(*compiler, "-Imodel", *sources, "-lm", "-lpthread", "-o", "caller")
        self.assertEqual(self.call("./caller").split(), ["0", "4", "0", "8", "0"])


if __name__ == "__main__":
    unittest.main()
