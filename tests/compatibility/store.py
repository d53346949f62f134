"""Stores what this release writes, for every later one to open.

    PYTHONPATH=tests/cli python3 tests/compatibility/store.py RELEASE

The archive also has the models and Paddle's results, so that it outlasts changes to the fixtures.
"""

import json
import shutil
import sys
from pathlib import Path

from commands import DIGITS
from projects import ProjectTest

WEIGHTS = ["bag_of_words-1.8", "windows-2.6", "gru-1.8", "lstm-1.8", "swish_stem-2.6"]
TEXTS = ["loops-2.6", "branches-2.6", "tensor_arrays-1.8", "slicing-2.6"]
SCHEDULED_TEXTS = ["tensor_arrays-1.8"]


class Store(ProjectTest):
    def keep(self, name: str, folder: Path) -> Path:
        """Copies a fixture's model and its first run."""
        fixture = self.fixture(name)
        shutil.copytree(fixture / "model", folder / name / "model")
        for file in ("0.in.npz", "0.out.npz"):
            shutil.copy(fixture / file, folder / name)
        return folder / name

    def store_weights(self, folder: Path) -> None:
        shutil.copytree(DIGITS / "model", folder / "digits/model")
        shutil.copy(DIGITS / "pictures.npz", folder / "digits/0.in.npz")
        shutil.copy(DIGITS / "paddle.npz", folder / "digits/0.out.npz")
        for case in [folder / "digits", *(self.keep(name, folder) for name in WEIGHTS)]:
            self.pdcc("pack", case / "model", "-o", case / "weights")

    def store_texts(self, folder: Path) -> None:
        for case in (self.keep(name, folder) for name in TEXTS):
            for stage in ("import", "plan") if case.name in SCHEDULED_TEXTS else ("import",):
                self.pdcc("ir", case / "model", "--after", stage, "-o", case / f"{stage}.pdir")
            shutil.rmtree(case / "model")

    def store_trainer(self, folder: Path) -> None:
        """Takes two of the fixture's four steps."""
        self.fixture("added_clipping-1.8").rename(folder)
        flags = json.loads((folder / "fixture.json").read_text())["flags"]
        self.pdcc("build", folder / "model", "--train", *flags, "-o", "trainer")
        shutil.copytree(folder / "batches", self.scratch / "half")
        for later in sorted((self.scratch / "half").iterdir())[2:]:
            later.unlink()
        self.call("./trainer", "--batches", "half", "--checkpoint", folder / "checkpoint")

    def store_project(self, folder: Path) -> None:
        self.train_only()
        self.train()
        shutil.copytree(self.scratch / "steps/epoch_1_batch_5", folder / "epoch_1_batch_5")

    def store(self, archive: Path) -> None:
        stored = self.scratch / "stored"
        self.store_weights(stored / "weights")
        self.store_texts(stored / "texts")
        self.store_trainer(stored / "trainer")
        self.store_project(stored / "steps")
        shutil.make_archive(str(archive.with_suffix("")), "zip", stored)


def main() -> None:
    archive = Path(__file__).with_name(sys.argv[1]) / "stored.zip"
    if archive.exists():
        sys.exit(f"{archive} exists, and what a release stored never changes")
    store = Store()
    store.setUp()
    store.store(archive)
    store.doCleanups()


if __name__ == "__main__":
    main()
