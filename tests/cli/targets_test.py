"""Every instruction set gives Paddle's answers, under emulation where this CPU cannot."""

import platform
import unittest

from commands import DIGITS, PLAIN, CommandTest, checked_against

CHECKED = ["--input", DIGITS / "pictures.npz", "--expect", DIGITS / "paddle.npz"]
ON_X86 = platform.machine() == "x86_64"


class Targets(CommandTest):
    def verify(self, *flags, **variables):
        self.pdcc("verify", DIGITS / "model", *CHECKED, "--threads", 2, *flags, **variables)

    def test_plain_c(self):
        self.verify("--isa", "none", **PLAIN)

    def test_blas(self):
        fixture = self.fixture("wide_layers-2.6")
        self.assertEqual(
            self.pdcc("ir", fixture / "model", "--blas", "--after", "plan").count("blas_gemm"), 2
        )
        for run in range(2):
            self.pdcc("verify", *checked_against(fixture, run), "--blas", "--threads", 2)

    @unittest.skipUnless(ON_X86, "it emulates other x86 CPUs")
    def test_portable_suits_each_cpu(self):
        self.verify("--target", "portable", **PLAIN)
        for cpu in ("qemu64", "Haswell"):
            self.verify("--target", "portable", PDCC_RUNNER=f"qemu-x86_64 -cpu {cpu}", **PLAIN)

    @unittest.skipUnless(ON_X86, "it emulates other x86 CPUs")
    def test_a_lesser_cpu_is_told_what_it_lacks(self):
        self.pdcc("build", DIGITS / "model", "-o", "digits", "--isa", "avx2", **PLAIN)
        command = ["qemu-x86_64", "-cpu", "qemu64", "digits", *CHECKED[:2]]
        self.assertIn("AVX2", self.call(*command, status=1))

    @unittest.skipUnless(ON_X86, "elsewhere, every other test runs NEON")
    def test_neon(self):
        cross = {"CC": "aarch64-linux-gnu-gcc", "LDFLAGS": "-static", "PDCC_RUNNER": "qemu-aarch64"}
        self.verify("--isa", "neon", **cross, **PLAIN)


if __name__ == "__main__":
    unittest.main()
