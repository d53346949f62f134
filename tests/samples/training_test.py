"""Each training sample learns, and its predictor takes over what was learned."""

import re
import sys
import unittest

from commands import PDCC, PLAIN, ROOT, CommandTest


class Training(CommandTest):
    def check_learns(self, sample, most_before, least_after):
        command = [sys.executable, ROOT / "samples/training/run.py", sample, "--pdcc", PDCC]
        # So many steps are too slow for the sanitizers, which the training fixtures face.
        printed = self.call(*command, **PLAIN)
        ((before, after),) = re.findall(r"([\d.]+) before training, ([\d.]+) after", printed)
        self.assertLess(float(before), most_before)
        self.assertGreater(float(after), least_after)

    def test_deepfm(self):
        self.check_learns("deepfm", 0.6, 0.9)

    def test_ctr_dnn(self):
        self.check_learns("ctr_dnn", 0.6, 0.9)

    def test_tagger(self):
        self.check_learns("tagger", 0.2, 0.9)

    def test_seq2seq(self):
        self.check_learns("seq2seq", 0.1, 0.7)

    def test_yolact(self):
        self.check_learns("yolact", 0.1, 0.7)


if __name__ == "__main__":
    unittest.main()
