"""samples/lac, built as its README says, on the tiny model that make_lac.py trained."""

import os
import subprocess
import unittest
from typing import Any

from commands import PDCC, ROOT, STRICT, CommandTest

FOLDER = ROOT / "tests/samples/lac"
TEXT, EXPECTED = ((FOLDER / name).read_text("utf-8") for name in ("text.txt", "expected.txt"))


class Lac(CommandTest):
    def build(self, *flags):
        options = [f"-DLAC_FOLDER={FOLDER}", f"-DPDCC={PDCC}"]
        words = " ".join([*STRICT, *flags])
        variables: dict[str, Any] = {
            "CC": "clang",
            "CXX": "clang++",
            "CFLAGS": words,
            "CXXFLAGS": words,
        }
        self.call("cmake", "-S", ROOT / "samples/lac", "-B", ".", "-GNinja", *options, **variables)
        self.call("cmake", "--build", ".")

    def peak_kilobytes(self, requests):
        copies = requests // TEXT.count("\n")
        (self.scratch / "text").write_text(TEXT * copies, "utf-8")
        with open(self.scratch / "text") as text, open(self.scratch / "words", "w") as words:
            process = subprocess.Popen([self.scratch / "segment", FOLDER], stdin=text, stdout=words)
            _, process.returncode, usage = os.wait4(process.pid, 0)
        self.assertTrue((self.scratch / "words").read_text("utf-8") == EXPECTED * copies)
        return usage.ru_maxrss

    def test_threads_do_not_race(self):
        self.build("-fsanitize=thread")
        self.assertEqual(self.call("./segment", FOLDER, feed=TEXT * 50), EXPECTED * 50)

    def test_memory_stays_flat(self):
        self.build()
        self.assertLess(self.peak_kilobytes(100_000), self.peak_kilobytes(10_000) + 1024)
        self.assertNotIn("protobuf", self.call("nm", "segment") + self.call("ldd", "segment"))
        self.assertIn("word.dic", self.call("./segment", "absent", status=1))


if __name__ == "__main__":
    unittest.main()
