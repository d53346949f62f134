"""What each release stored, and a program written against it, must work with this one.

A failure here is a broken promise: see docs/compatibility.md. Fix pdcc, never the release's folder.
"""

import json
import shutil
import unittest
import zipfile
from pathlib import Path

from commands import STRICT, checked_against
from projects import ProjectTest


class Release(ProjectTest):
    folder: Path

    def setUp(self) -> None:
        super().setUp()
        self.stored = self.scratch / "stored"
        with zipfile.ZipFile(self.folder / "stored.zip") as archive:
            archive.extractall(self.stored)

    def verify(self, case: Path, model: Path, *flags: object) -> None:
        with self.subTest(model):
            _, *files = checked_against(case)
            self.assertIn(": ok", self.pdcc("verify", model, *files, *flags))

    def test_weights(self):
        blobs = list(self.stored.glob("weights/*/weights"))
        self.assertTrue(blobs)
        for blob in blobs:
            self.verify(blob.parent, blob.with_name("model"), "--weights", blob)

    def test_ir_text(self):
        texts = list(self.stored.glob("texts/*/*.pdir"))
        self.assertTrue(texts)
        for text in texts:
            self.verify(text.parent, text)

    def test_a_trainers_checkpoint(self):
        case = self.stored / "trainer"
        paddles = json.loads((case / "fixture.json").read_text())
        (loss,) = paddles["log"][0]
        flags = [*paddles["flags"], "--fetch", loss]
        self.pdcc("build", case / "model", "--train", *flags, "-o", "trainer")
        log = self.call(
            "./trainer", "--batches", case / "batches", "--checkpoint", case / "checkpoint"
        )
        losses = [json.loads(line)[loss] for line in log.splitlines()]
        self.assert_close(losses, [step[loss][0] for step in paddles["log"][2:]], "the losses")

    def test_a_projects_checkpoint(self):
        shutil.copytree(self.stored / "steps", self.scratch / "steps")
        self.train_only()
        self.assertIn('resume from: "steps/epoch_1_batch_5"', self.train("--resume"))
        theirs = self.recorded / "plain/saved/increment/2"
        self.assert_same_variables(self.scratch / "increment/2", theirs)

    def test_a_caller(self):
        case = self.stored / "weights/bag_of_words-1.8"
        self.pdcc("emit", case / "model", "--name", "bag", "-o", "bag")
        sources = [self.folder / "caller.c", *self.scratch.glob("bag/*.c")]
        self.call("gcc", "-std=c11", *STRICT, "-Ibag", *sources, "-lm", "-lpthread")
        self.call("./a.out", case / "weights")

    def test_a_firmware_caller(self):
        flags = ["--target", "baremetal", "--name", "net", "--shape", "image=1..2,1,8,8"]
        self.pdcc("emit", self.stored / "weights/digits/model", *flags, "-o", "net")
        sources = [self.folder / "firmware_caller.c", *self.scratch.glob("net/*.c")]
        self.call("gcc", "-std=c99", *STRICT, "-Inet", *sources, "-lm")
        self.call("./a.out")


def load_tests(loader, tests, pattern):
    folders = (archive.parent for archive in Path(__file__).resolve().parent.glob("*/stored.zip"))
    releases = [type(folder.name, (Release,), {"folder": folder}) for folder in folders]
    assert releases
    return unittest.TestSuite(map(loader.loadTestsFromTestCase, releases))


if __name__ == "__main__":
    unittest.main()
