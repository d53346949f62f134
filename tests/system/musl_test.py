"""The output needs no particular C library: github.com/PaddlePaddle/Paddle/issues/58427."""

import unittest

from commands import DIGITS, STRICT, CommandTest


class Musl(CommandTest):
    def test_a_static_debug_build_gives_paddles_results(self) -> None:
        checked = ["--input", DIGITS / "pictures.npz", "--expect", DIGITS / "paddle.npz"]
        musl = {"CC": "musl-gcc", "CFLAGS": " ".join([*STRICT, "-O0"]), "LDFLAGS": "-static"}
        self.pdcc("verify", DIGITS / "model", *checked, "--threads", 2, **musl)


if __name__ == "__main__":
    unittest.main()
