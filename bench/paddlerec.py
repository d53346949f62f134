"""Trains on generated rows of Criteo's shape, from text to checkpoint, with pdcc and PaddleRec.

Run it as `./dev bench --paddlerec`."""

from __future__ import annotations

import argparse
import gzip
import json
import math
import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
VOCABULARY, SLOTS, DENSE, PART_ROWS, BATCH = 1000001, 26, 13, 50000, 1000
COMPARED_BATCH = 5


class Run(NamedTuple):
    log: str
    seconds: float  # of the process
    cpu_seconds: float

    def epoch_seconds(self) -> float:
        return float(re.findall(r"use time: ([\d.]+)", self.log)[0])

    def loss(self) -> float:
        return float(re.findall(r"LOSS: \[([\d.]+)\]", self.log)[0])


def write_part(path: Path, rows: int, seed: int) -> None:
    """A few ids of each slot are common and most are rare. Clicks depend on some of them."""
    random = np.random.RandomState(seed)
    ranks = np.exp(random.rand(rows, SLOTS) * np.log(VOCABULARY / 10)).astype("int64")
    ids = (ranks * 7919 + np.arange(SLOTS) * 104729) % VOCABULARY
    counts = np.floor(random.exponential(20, (rows, DENSE)))
    odds = (ranks[:, :4] % 2).sum(1) + counts[:, 0] / 20 - 4
    clicks = random.rand(rows) < 1 / (1 + np.exp(-odds))
    line = "click:%d" + " dense_feature:%.12g" * DENSE
    line += "".join(f" {slot + 1}:%d" for slot in range(SLOTS)) + "\n"
    table = np.column_stack([clicks, counts / random.choice([20, 100, 603, 500], DENSE), ids])
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(line % tuple(row) for row in table.tolist()))


def write_config(folder: Path, data: str, threads: int, batch: int, **runner: object) -> None:
    """JSON is YAML too."""
    dataset = {"name": "rows", "type": "DataLoader", "batch_size": batch, "data_path": data}
    dataset["sparse_slots"] = " ".join(["click", *(str(slot + 1) for slot in range(SLOTS))])
    dataset["dense_slots"] = f"dense_feature:{DENSE}"
    optimizer = {"class": "Adam", "learning_rate": 0.001}
    defaults = {"name": "run", "class": "train", "device": "cpu", "epochs": 1}
    config = {
        "workspace": ".",
        "dataset": [dataset],
        "hyper_parameters": {"optimizer": optimizer, "vocabulary": VOCABULARY},
        "mode": "run",
        "runner": [{**defaults, "print_interval": COMPARED_BATCH, **runner}],
        "phase": [
            {"name": "all", "model": "./model.py", "dataset_name": "rows", "thread_num": threads}
        ],
    }
    (folder / "config.yaml").write_text(json.dumps(config, indent=1))


def run(folder: Path, *words: object) -> Run:
    def cpu_seconds() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    path = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
    start, cpu_start = time.perf_counter(), cpu_seconds()
    done = subprocess.run(
        [str(word) for word in words],
        cwd=folder,
        env={**os.environ, "PATH": path},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    if done.returncode != 0:
        sys.exit(done.stdout.decode())
    return Run(done.stdout.decode(), time.perf_counter() - start, cpu_seconds() - cpu_start)


def link_parts(folder: Path, name: str, rows: int) -> int:
    """Makes a dataset of the first parts, and returns its rows."""
    parts = sorted((folder / "all").iterdir())[: math.ceil(rows / PART_ROWS)]
    (folder / name).mkdir()
    for part in parts:
        os.link(part, folder / name / part.name)
    return sum(part.read_bytes().count(b"\n") for part in parts)


def report_reading(folder: Path, pdcc: list[object]) -> None:
    (folder / "packed").mkdir()
    text = (folder / "all/part-000").read_bytes()
    packed = gzip.compress(text, 6)
    parts = list((folder / "all").iterdir())
    for part in parts:
        (folder / "packed" / part.name).write_bytes(packed)
    sizes = {"all": sum(part.stat().st_size for part in parts), "packed": len(text) * len(parts)}
    rates = []
    for data in ("warm", "all", "packed"):
        write_config(folder, data, 1, BATCH, **{"class": "infer", "init_model_path": "initial/0"})
        rates.append(sizes.get(data, 0) / run(folder, *pdcc).cpu_seconds / 1e6)
    print(f"\npdcc reads {rates[1]:.0f} MB of text in a second of CPU, or {rates[2]:.0f} gzipped.")


def race(folder: Path, options: argparse.Namespace) -> None:
    pdcc = [options.pdcc.resolve(), "train", "config.yaml", "--python", sys.executable]
    shutil.copy(ROOT / "bench/criteo/model.py", folder)
    write_part(folder / "warm/part", BATCH, 0)
    for index, start in enumerate(range(0, options.rows, PART_ROWS)):
        write_part(folder / f"all/part-{index:03}", min(PART_ROWS, options.rows - start), index + 1)
    rival_rows = link_parts(folder, "some", options.rival_rows or options.rows)
    write_config(folder, "warm", 1, BATCH, save_checkpoint_path="initial")
    run(folder, *pdcc)  # exports and compiles

    saves = {"init_model_path": "initial/0", "save_checkpoint_path": "learned"}
    write_config(folder, "all", options.threads, BATCH, **saves)
    ours = run(folder, *pdcc)
    rate = options.rows / ours.seconds
    print("| Engine | Threads | Rows | Seconds | Rows a second | pdcc's lead |")
    print("|---|--:|--:|--:|--:|--:|")
    print(f"| pdcc | {options.threads} | {options.rows} | {ours.seconds:.1f} | {rate:.0f} | |")
    for threads in sorted({1, options.threads}):
        write_config(folder, "some", threads, BATCH // threads, **saves)  # a batch for each replica
        theirs = run(folder, sys.executable, "-m", "paddlerec.run", "-m", "config.yaml")
        if threads == 1 and not math.isclose(ours.loss(), theirs.loss(), rel_tol=1e-3):
            sys.exit(f"the loss is {ours.loss()}, where PaddleRec's is {theirs.loss()}")
        seconds = theirs.epoch_seconds()
        cells = f"{seconds:.1f} | {rival_rows / seconds:.0f} | {rate * seconds / rival_rows:.2f}x"
        print(f"| PaddleRec 1.8.5 | {threads} | {rival_rows} | {cells} |", flush=True)
    print("\npdcc's time is that of its process. PaddleRec's leaves out starting and saving.")
    report_reading(folder, pdcc)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench --paddlerec", description=__doc__)
    add = parser.add_argument
    add("--rows", type=int, default=1000000)
    add("--rival-rows", type=int, help="give PaddleRec only about this many, to save time")
    add("--threads", type=int, default=2)
    add("--pdcc", type=Path, default=ROOT / "build/pdcc")
    options = parser.parse_args()
    if min(options.rows, options.rival_rows or options.rows) <= BATCH * (COMPARED_BATCH + 1):
        parser.error(f"the losses are compared after {BATCH * (COMPARED_BATCH + 1)} rows")
    with tempfile.TemporaryDirectory() as scratch:
        race(Path(scratch), options)


if __name__ == "__main__":
    main()
