"""Firmware is cross-compiled, and boots on each emulated board of samples/firmware."""

import json
import re
import unittest

from commands import PDCC, ROOT, CommandTest
from odd_layers import write_odd_layers

SAMPLE = ROOT / "samples/firmware"
BOARDS = ["mps2-an386", "mps3-an547", "riscv32"]
STRICT = "BOARD_FLAGS=-Werror -Wshadow -Wvla -Wdouble-promotion"


class Boards(CommandTest):
    def make(self, board, *variables, status=0):
        settings = [f"BOARD={board}", f"PDCC={PDCC}", "OUT=out", STRICT, *variables]
        return self.call(
            "timeout", 120, "make", "-s", "-f", SAMPLE / "Makefile", *settings, status=status
        )

    def measure(self, board, options):
        """What pdcc said of the odd layers, and what their self-test took."""
        printed = self.make(
            board, "MODEL=layers.pdir", f"OPTIONS={options}", f"MAIN={SAMPLE}/measure.c"
        )
        said = {name: int(size) for name, size in re.findall(r"(?m)^(\w+) +(\d+) B", printed)}
        return said, json.loads(printed.splitlines()[-1])

    def linked(self, board):
        """The size of each symbol in the image."""
        tool = "riscv64-unknown-elf-nm" if board == "riscv32" else "arm-none-eabi-nm"
        rows = (line.split() for line in self.call(tool, "-S", f"out/{board}.elf").splitlines())
        return {row[3]: int(row[1], 16) for row in rows if len(row) == 4}

    def check_board(self, board, options):
        said, run = self.measure(board, options)
        self.assertEqual(run["status"], 0)
        self.assertLessEqual(run["stack"], said["stack"] + 256)  # main and the self-test lie below
        symbols = self.linked(board)
        self.assertEqual(symbols["arena"], said["RAM"])
        self.assertNotRegex(" ".join(symbols), r"malloc|sbrk|printf|__aeabi_d|__\w+df[23]\b")
        flash = sum(size for name, size in symbols.items() if name not in ("arena", "input_memory"))
        self.assertLess(abs(flash - said["flash"]), 3000)  # the board's code and the self-test

    def test_floats(self):
        write_odd_layers(self.scratch)
        for board in BOARDS:
            with self.subTest(board):
                self.check_board(board, "")

    def test_integers_have_the_hosts_bits(self):
        write_odd_layers(self.scratch)
        for board in BOARDS:
            with self.subTest(board):
                self.check_board(board, "--int8 --calibrate 4.npz --int8-io")
                self.assertNotIn(
                    "is_near", (self.scratch / "out/model/model_self_test.c").read_text()
                )

    def test_the_sample_reads_digits(self):
        self.assertRegex(self.make(BOARDS[0]), r"self-test passed\na 4, .* 9\d%\na 3, .* 9\d%\n")
        weights = self.scratch / "out/model/model_weights.c"
        weights.write_text(re.sub(r"(?<=[ ])-(?=\d+,)", "", weights.read_text()))
        self.assertIn("Error 1", self.make(BOARDS[0], "SOURCES=out/model", status=2))


if __name__ == "__main__":
    unittest.main()
