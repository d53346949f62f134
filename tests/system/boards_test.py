"""Firmware is cross-compiled, and boots on each emulated board of samples/firmware."""

import json
import re
import unittest

from commands import PDCC, ROOT, CommandTest
from odd_layers import write_odd_layers

SAMPLE = ROOT / "samples/firmware"
BOARDS = ["mps2-an386", "mps3-an547", "riscv32"]
STRICT = "-Werror -Wpedantic -Wshadow -Wvla -Wdouble-promotion -Wcast-align"
STACK_BYTES = 4096
INTEGERS = "--int8 --calibrate 4.npz --int8-io"
# What the image has besides the model: the board's code, measure.c and the self-test.
HARNESS = re.compile(r"board_|main|reset|.*fault|vectors|__wrap|.*self_test|expected_|make_known")

# libm has variables, and reduces a large angle on a deep stack.
LIBRARY_CALLS = """pdcc-ir 1
input "x" %x : f32[40]
%million = constant [1000000.0] : f32[]
%angle = multiply %x, %million
%sine = sin %angle
%size = abs %x
%power = power %size, %x
output "sine" %sine
output "power" %power
"""


class Boards(CommandTest):
    def make(self, board, *variables, flags="", status=0):
        settings = [f"BOARD={board}", f"PDCC={PDCC}", "OUT=out", f"BOARD_FLAGS={STRICT} {flags}"]
        command = ["make", "-s", "-f", SAMPLE / "Makefile", *settings, *variables]
        return self.call("timeout", 300, *command, status=status)

    def measure(self, board, *variables, flags=""):
        """What pdcc said of a model, and what its self-test took."""
        printed = self.make(board, *variables, f"MAIN={SAMPLE}/measure.c", flags=flags)
        said = {name: int(size) for name, size in re.findall(r"(?m)^(\w+) +(\d+) B", printed)}
        return said, json.loads(printed.splitlines()[-1])

    def inspect(self, board, tool, *words):
        prefix = "riscv64-unknown-elf" if board == "riscv32" else "arm-none-eabi"
        return self.call(f"{prefix}-{tool}", *words, f"out/{board}.elf")

    def check_board(self, board, model, options=""):
        """Boots a model, holds pdcc's figures to the image, and returns them."""
        said, run = self.measure(board, f"MODEL={model}", f"OPTIONS={options}")
        self.assertEqual(run["status"], 0)
        self.assertLessEqual(run["stack"] - run["callers_stack"], said["stack"])
        rows = [line.split() for line in self.inspect(board, "nm", "-S").splitlines()]
        symbols = {row[3]: int(row[1], 16) for row in rows if len(row) == 4}
        self.assertNotRegex(" ".join(symbols), r"malloc|sbrk|printf|__aeabi_d|__\w+df[23]\b")
        text, data, bss = map(int, self.inspect(board, "size").splitlines()[1].split()[:3])
        # The slack is for alignment, and the harness's strings, counters and library calls.
        self.assertAlmostEqual(
            data + bss - STACK_BYTES - symbols["input_memory"], said["RAM"], delta=32
        )
        harness = sum(size for name, size in symbols.items() if HARNESS.match(name))
        self.assertAlmostEqual(text + data - harness, said["flash"], delta=800)
        return said

    def test_floats(self):
        write_odd_layers(self.scratch)
        for board in BOARDS:
            with self.subTest(board):
                said = self.check_board(board, "layers.pdir")
                # With a free batch, the layers' descriptors are on the stack, and must share it.
                self.assertLess(said["stack"], 1200)

    def test_integers_have_the_hosts_bits(self):
        write_odd_layers(self.scratch)
        for board in BOARDS:
            with self.subTest(board):
                self.check_board(board, "layers.pdir", INTEGERS)
                self.assertNotIn(
                    "is_near", (self.scratch / "out/model/model_self_test.c").read_text()
                )
        with self.subTest("a debug build, in the sample's stack"):
            self.measure("mps3-an547", "SOURCES=out/model", flags="-O0")
        with self.subTest("GNU C, in which the compiler may fuse"):
            self.measure("mps2-an386", "SOURCES=out/model", flags="-Os -std=gnu11")
            self.assertNotRegex(self.inspect("mps2-an386", "objdump", "-d"), r"\bvfn?m[as]")

    def test_the_c_library_is_counted(self):
        (self.scratch / "calls.pdir").write_text(LIBRARY_CALLS)
        for board in ["riscv32", "mps2-an386"]:
            with self.subTest(board):
                said = self.check_board(board, "calls.pdir")
        budget = f"OPTIONS=--ram {said['RAM'] - 1}"
        complaint = self.make("mps2-an386", "MODEL=calls.pdir", budget, status=2)
        self.assertIn(f"needs {said['RAM']} B of RAM with the C library's variables", complaint)
        small = "-Wl,--defsym=STACK_BYTES=256"
        variables = ["SOURCES=out/model", f"MAIN={SAMPLE}/measure.c"]
        self.assertIn("Error 1", self.make("mps2-an386", *variables, flags=small, status=2))

    def test_the_sample_reads_digits(self):
        self.assertRegex(self.make(BOARDS[0]), r"self-test passed\na 4, .* 9\d%\na 3, .* 9\d%\n")
        weights = self.scratch / "out/model/model_weights.c"
        weights.write_text(re.sub(r"(?<=[ ])-(?=\d+,)", "", weights.read_text()))
        self.assertIn("Error 1", self.make(BOARDS[0], "SOURCES=out/model", status=2))


if __name__ == "__main__":
    unittest.main()
