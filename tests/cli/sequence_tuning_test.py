"""Fine-tuning by a CRF or by CTC, held to Paddle's results: see make_sequence_data.py."""

import json
import unittest
import zipfile
from pathlib import Path

from commands import DIGITS, CommandTest

DATA = Path(__file__).resolve().parent / "data"


class SequenceTuning(CommandTest):
    def setUp(self):
        super().setUp()
        for path in DATA.glob("sequences-*.zip"):
            with zipfile.ZipFile(path) as archive:
                archive.extractall(self.scratch)

    def learns(self, case, loss):
        flags = ["--train", "--loss", loss, "--optimizer", "sgd", "--learning-rate", 0.3]
        self.pdcc("build", f"{case}/model", *flags, "-o", "tune")
        self.call("./tune", "--batches", f"{case}/batches", "--repeat=4", "--log=log", "--save=new")
        log = (self.scratch / "log").read_text().splitlines()
        expected = json.loads((self.scratch / case / "losses.json").read_text())
        for line, theirs in zip(log, expected, strict=True):
            self.assertAlmostEqual(json.loads(line)["loss"] / theirs, 1, delta=1e-5)

    def test_a_tagger_with_lod(self):
        self.learns("lod_tagger", "crf")

    def test_a_padded_tagger(self):
        self.learns("tagger", "crf")
        self.learns("tagger_without_ends", "crf")

    def test_a_reader_with_lod_and_its_own_blank(self):
        self.learns("lod_reader", "softmax_ctc=fc_1.tmp_1")

    def test_a_padded_reader_goes_back_to_paddles_form(self):
        saved = self.scratch / "reader/model/model.pdiparams"
        self.pdcc("pack", "reader/model", "-o", "same.pdiparams")
        self.assertEqual((self.scratch / "same.pdiparams").read_bytes(), saved.read_bytes())
        self.learns("reader", "ctc")
        self.pdcc("pack", "reader/model", "--params", "new", "-o", saved)
        checked = ["--input", "reader/batches/0.npz", "--expect", "reader/tuned.npz"]
        self.pdcc("verify", "reader/model", *checked)

    def test_mistakes_are_named(self):
        for message, model, loss in [
            ("no crf_decoding or viterbi_decode", "reader/model", "crf"),
            ("a CRF decodes, one of: fc_1.tmp_1", "lod_tagger/model", "crf=fc_0.tmp_1"),
            ("if it holds logits, use softmax_ctc", "lod_reader/model", "ctc=fc_1.tmp_1"),
            (r"\[\?,10\], expected \[batch,steps,classes\]", DIGITS / "model", "ctc=fc_0.tmp_2"),
        ]:
            self.refuses(message, "ir", model, "--train", "--loss", loss)


if __name__ == "__main__":
    unittest.main()
