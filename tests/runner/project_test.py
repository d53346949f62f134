"""pdcc train on a small project, against PaddleRec's own run, and on bad data and bad luck."""

import gzip
import json
import resource
import shutil
import unittest

from projects import ProjectTest

PART = "data/train/part-1"


class AgainstPaddleRecTest(ProjectTest):
    def test_logs_and_saves_are_paddlerecs(self) -> None:
        theirs = self.recorded / "plain/saved"
        self.assert_same_log(self.train("--log", "log"), (theirs / "../log").read_text())
        for folder in ("increment/1", "increment/2", "inference/2"):
            self.assert_same_variables(self.scratch / folder, theirs / folder)
        steps = [f"epoch_{epoch}_batch_{batch}" for epoch in range(3) for batch in (0, 10, 5)]
        self.assertEqual(sorted(path.name for path in (self.scratch / "steps").iterdir()), steps)
        self.assertEqual(len(self.events("save")), 12)

        ours, dumped = (
            json.loads((at / "results_epoch_2").read_text()) for at in (self.scratch, theirs)
        )
        for our, their in zip(ours, dumped, strict=True):
            self.assertEqual(list(our), list(their))
            self.assert_close(sum(our.values(), []), sum(their.values(), []), "the dump")
        losses = [
            event["metrics"]["LOSS"] for event in self.events("batch") if event.get("epoch") == 2
        ]
        self.assert_close(losses, [batch["mean_0.tmp_0"][0] for batch in dumped], "the JSON")
        self.assertEqual(
            [event.get("checkpoint") for event in self.events("done")][-2:], ["1", "2"]
        )

        given, expected = (self.recorded / f"prediction.{end}.npz" for end in ("in", "out"))
        self.pdcc("verify", "inference/2", "--input", given, "--expect", expected)

    def test_paddles_saves_are_evaluated(self) -> None:
        theirs = (self.recorded / "plain/log").read_text()
        shutil.copytree(self.recorded / "plain/saved/increment", self.scratch / "increment")
        self.edit("[trainer, judge]", "judge")
        self.assert_same_log(self.train(), theirs[theirs.index("load persistables") :])
        self.edit("path: increment\n  print", "path: recorded/plain/saved/inference/2\n  print")
        self.assertRegex(
            self.train(), r"epoch recorded/plain/saved/inference/2 done.* AUC=\[0.8901"
        )


class TrainingTest(ProjectTest):
    def setUp(self) -> None:
        super().setUp()
        self.train_only()

    def replace_line(self, number: int, line: str) -> None:
        lines = (self.recorded / PART).read_text().splitlines()
        lines[number - 1] = line
        (self.scratch / PART).write_text("\n".join(lines))

    def test_encodings_and_layout_change_nothing(self) -> None:
        def windows(text: bytes) -> bytes:
            return b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n")

        self.edit("- name: train_rows\n  batch_size: 8", "- name: train_rows\n  <<: *rows")
        self.edit(
            "workspace:", "debug: &rows {batch_size:\t8}\nworkspace:", "[learning]", "learning"
        )
        self.edit('"{workspace}/data/train"', "data\\train")
        config, part = self.scratch / "config.yaml", self.scratch / PART
        config.write_bytes(windows(config.read_bytes()))
        joined = part.read_bytes().replace(b" ", b"\t ").splitlines(keepends=True)
        packed = gzip.compress(b"".join(windows(line + b"\n") for line in joined))
        part.write_bytes(packed)
        self.train()
        self.assert_same_variables(
            self.scratch / "increment/2", self.recorded / "plain/saved/increment/2"
        )
        part.write_bytes(packed[:-200])
        self.assertRegex(self.train(status=1), r"part-1:\d+: the gzip data is damaged")

    def test_files_that_are_not_rows_are_named(self) -> None:
        for contents, message in (
            ("click:1\n".encode("utf-16"), "' is UTF-16 text"),
            (b"version https://git-lfs.github.com/spec/v1\n", "' is a Git LFS pointer"),
            (gzip.compress(b"part-1".ljust(512, b"\0")), "' is not text; unpack any archive"),
            (gzip.compress(b"\n" + b"a" * 2**24 + b":1", 1), ":2: .* the limit of 16 MiB"),
        ):
            (self.scratch / PART).write_bytes(contents)
            self.assertRegex(self.train(status=1), "part-1" + message)

    def test_paths_may_hold_any_text(self) -> None:
        folder = "点击 'rows' \"$(id)\""
        (self.scratch / folder).mkdir()
        for name in ("data", "model.py"):
            (self.scratch / name).rename(self.scratch / folder / name)
        self.edit('"."', json.dumps(folder, ensure_ascii=False))
        self.edit("checkpoint_path: increment", 'checkpoint_path: "{workspace}/增量"')
        self.train("--log", "log")
        self.assertIn(f"{folder}/增量/2", [event["path"] for event in self.events("save")])
        self.assert_same_variables(
            self.scratch / folder / "增量/2", self.recorded / "plain/saved/increment/2"
        )
        self.assertIn(f'resume from: "{folder}/增量/2"', self.train("--resume"))

    def test_rows_after_a_gzip_stream_are_not_lost_in_silence(self) -> None:
        rows = (self.scratch / PART).read_bytes()
        (self.scratch / PART).write_bytes(gzip.compress(rows) + rows)
        self.assertRegex(self.train(status=1), r"part-1:\d+: .* other data follows its end")

    def test_a_bad_save_path_is_found_before_training(self) -> None:
        self.edit("save_checkpoint_path: increment", "save_checkpoint_path: model.py/saved")
        log = self.train(status=1)
        self.assertIn("'model.py' is not a writable folder", log)
        self.assertNotIn("[Train]", log)

    def test_a_resumed_model_is_known_by_its_ops(self) -> None:
        self.train()
        self.mark_model("only a comment")
        self.assertIn("resume from", self.train("--resume"))
        exported = self.recorded / "plain/train/main"
        exported.write_bytes(exported.read_bytes().replace(b"tanh", b"relu"))
        self.mark_model("another activation")
        self.assertIn("it was trained with a model and", self.train("--resume", status=1))

    def test_the_last_short_batch_is_kept_unless_dropped(self) -> None:
        self.edit("batch_size: 8", "batch_size: 40", "epochs: 3", "epochs: 1")
        self.train("--log", "log")
        self.assertEqual([event["rows"] for event in self.events("batch")], [40, 40, 16])
        self.edit("batch_size: 40", "batch_size: 40\n  drop_last: true")
        self.train("--log", "log")
        self.assertEqual([event["rows"] for event in self.events("batch")], [40, 40])
        self.edit("batch_size: 40", "batch_size: 97")
        self.assertIn("has no whole batch", self.train(status=1))

    def test_slots_that_do_not_meet_are_warned_of(self) -> None:
        for part in (self.scratch / "data/train").iterdir():
            part.write_text(part.read_text().replace("counts:", "count:"))
        warnings = [line for line in self.train().splitlines() if "warning" in line]
        self.assertEqual(len(warnings), 2)
        self.assertRegex(warnings[0], "part-0:1: the slot 'count' is ignored")
        self.assertIn("the slot 'counts' of the dataset 'train_rows' never occurs", warnings[1])

    def test_bad_lines_are_found(self) -> None:
        for line, message in (
            ("click:1 user:x", "the slot 'user' needs an int64, not 'x'"),
            ("hello:world", "the line has none of the dataset's slots"),
            ("click:1 counts:1", "the slot 'counts' has 1 value, expected 3"),
            ("click:1 items:3 items:40", ".*lookup_table.*40"),
        ):
            self.replace_line(30, line)
            self.assertRegex(self.train(status=1), "pdcc: ./data/train/part-1:30: " + message)

    def test_a_nan_leaves_the_checkpoints_sound(self) -> None:
        self.train()
        before = self.saved()
        weights = self.scratch / "initial/fc_0.w_0"
        weights.write_bytes(weights.read_bytes()[:-4] + b"\x00\x00\xc0\x7f")
        self.assertRegex(self.train(status=1), "batch 0 of epoch 0, which starts at .*part-0:1: ")
        self.assertEqual(self.saved(), before)

    def test_a_full_disk_leaves_the_checkpoints_sound(self) -> None:
        def limit_files() -> None:
            resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

        self.train()
        complete = self.saved()
        self.forget("steps/epoch_[12]*", "increment", "inference")
        kept = self.saved()
        for words in ([], ["--resume"]):  # over a checkpoint, and beside one
            log = self.train(*words, status=1, preexec_fn=limit_files)
            self.assertRegex(log, "cannot write .*steps/.*File too large")
            self.assertEqual(self.saved(), kept)
        self.assertEqual(len(list((self.scratch / "steps").iterdir())), 3)
        self.train("--resume")
        self.assertEqual(self.saved(), complete)

    def test_resuming_gives_the_same_bits(self) -> None:
        shuffling = "batch_size: 9\n  shuffle: true\n  shuffle_buffer_bytes: 3000"
        self.edit("batch_size: 8", shuffling, "thread_num: 1", "shuffle_filelist: true")
        self.assertIn("no checkpoint to resume from", self.train("--resume"))
        complete = self.saved()
        for latest, lost in (
            ("increment/2", []),
            ("steps/epoch_2_batch_10", ["increment/2"]),
            ("increment/1", ["increment/2", "steps/epoch_2*"]),
            ("steps/epoch_1_batch_5", ["increment", "steps/epoch_2*", "steps/epoch_1_batch_10"]),
        ):
            self.forget("inference", *lost)
            log = self.train("--resume")
            self.assertIn(f'resume from: "{latest}"', log)
            self.assertEqual(self.saved(), complete)
            self.assertEqual("global metrics: LOSS=[" in log, latest != "increment/2")
        self.assertRegex(self.train("--resume", "--seed", 1, status=1), "--seed 0, and this .* 1")
        self.edit("batch_size: 9", "batch_size: 7")
        self.assertIn(
            "batch_size: 9, and this job has batch_size: 7", self.train("--resume", status=1)
        )


if __name__ == "__main__":
    unittest.main()
