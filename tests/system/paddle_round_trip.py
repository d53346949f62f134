"""Hands a run from pdcc to real Paddle halfway, and from Paddle to pdcc.

Both halves must give the results that Paddle recorded for the whole run. No test depends on Paddle,
so after `./dev peers` run this with the Python of each release:

    ~/.cache/pdcc-cases/peers/1.8/bin/python tests/system/paddle_round_trip.py
"""

import json
import shutil
import subprocess
import sys
import tempfile
import zipfile  # Paddle 2.6 crashes Python's zlib unless that is loaded first
from pathlib import Path
from typing import Any, Dict, List

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests/fixtures"))
from saving import MAJOR, PLACE, RELEASE, _feed, base, static  # noqa: E402

FIXTURE = {1: "summed_clicks", 2: "dense_optimizers", 3: "dense_optimizers"}[MAJOR]
HALF = 2  # steps

Log = List[Dict[str, Any]]


class PaddleTrainer:
    def __init__(self, model: Path, fetches: List[str]) -> None:
        self.executor, self.fetches = base.Executor(PLACE), fetches
        if MAJOR == 3:
            self.program = static.Program()
            base.core.deserialize_pir_program(str(model / "__model__.json"), self.program)
            ops = [op for op in self.program.global_block().ops if op.name() == "pd_op.fetch"]
            self.targets = [op.operand_source(0) for op in ops]
        else:
            self.program = base.Program.parse_from_string((model / "__model__").read_bytes())
            self.targets = fetches

    def load(self, folder: Path) -> None:
        if MAJOR == 1:
            base.io.load_persistables(self.executor, str(folder), self.program)
        elif MAJOR == 2:
            variables = [v for v in self.program.list_vars() if v.persistable]
            static.load(self.program, str(folder), self.executor, variables)
        else:
            static.pir_io.load_vars_pir(self.executor, str(folder), self.program)

    def save(self, folder: Path) -> None:
        folder.mkdir()
        if MAJOR == 1:
            base.io.save_persistables(self.executor, str(folder), self.program)
        elif MAJOR == 2:
            persistable = static.io.is_persistable
            static.io.save_vars(self.executor, str(folder), self.program, predicate=persistable)
        else:
            static.pir_io.save_vars_pir(str(folder), self.program)

    def step(self, path: Path) -> Dict[str, Any]:
        batch = dict(np.load(path))
        feed = {name: _feed(batch, name) for name in batch if ".lod" not in name}
        results = self.executor.run(self.program, feed, self.targets)
        return {name: results[column] for column, name in enumerate(self.fetches)}


def train_with_pdcc(case: Path, build: List[Any], batches: List[Path], *flags: Any) -> Log:
    folder = Path(tempfile.mkdtemp(dir=case))
    for batch in batches:
        shutil.copy(batch, folder)
    trainer = folder / "trainer"
    subprocess.check_call([ROOT / "build/pdcc", "build", case / "model", *build, "-o", trainer])
    printed = subprocess.check_output([trainer, "--batches", folder, *flags])
    return [json.loads(line) for line in printed.splitlines()]


def compare(title: str, got: Log, facts: Dict[str, Any]) -> None:
    assert len(got) == len(facts["log"])
    errors = [
        np.abs(np.ravel(got[step][name]) - expected).max() / (np.abs(expected).max() or 1)
        for step, line in enumerate(facts["log"])
        for name, expected in line.items()
    ]
    print(f"{RELEASE}, {title}: {len(errors)} results, off by at most {max(errors):.1e}")
    assert max(errors) <= facts["tolerance"]


def main(case: Path) -> None:
    zipfile.ZipFile(ROOT / f"tests/fixtures/recorded/{FIXTURE}-{RELEASE}.zip").extractall(case)
    facts = json.loads((case / "fixture.json").read_text())
    fetches = list(facts["log"][0])
    build = ["--train", *(f"--fetch={name}" for name in fetches)]
    batches = sorted((case / "batches").iterdir())
    trainer = PaddleTrainer(case / "model", fetches)

    log = train_with_pdcc(case, build, batches[:HALF], "--checkpoint", case / "ours")
    trainer.load(case / "ours")
    compare("pdcc then Paddle", log + [trainer.step(batch) for batch in batches[HALF:]], facts)

    trainer.load(case / "model")
    log = [trainer.step(batch) for batch in batches[:HALF]]
    trainer.save(case / "theirs")
    log += train_with_pdcc(case, [*build, "--params", case / "theirs"], batches[HALF:])
    compare("Paddle then pdcc", log, facts)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
