"""What pdcc train says of a config that it cannot run. Nothing here gets as far as compiling."""

import os
import shutil
import unittest
import uuid

from projects import ProjectTest

SLOTS = '  sparse_slots: "click user items"\n  dense_slots: "counts:3"\n'

# The old text, the new, and the message.
MISTAKES = [
    ("batch_size", "bacth_size", ":5: the dataset 'train_rows' .* did you mean 'batch_size'"),
    ("  epochs", "  epoch", ":31: the runner 'trainer' has the unknown key 'epoch'; .* 'epochs'"),
    ("mode:", "Modes:", ":25: the config has the unknown key 'Modes'; did you mean 'mode'"),
    ("learning_rate", "learning_rat", ":20: the optimizer .* did you mean 'learning_rate'"),
    ("[learning]", "[learn]", ":32: there is no phase named 'learn'; .*: learning, testing"),
    ("[learning]", "[]", ":32: the runner 'trainer' has no phase to run"),
    ("judge]", "jury]", ":25: there is no runner named 'jury'; the runners are: trainer, judge"),
    ("dataset_name: test_rows", "dataset_name: x", ":58: there is no dataset named 'x'"),
    ("name: test_rows", "name: train_rows", ":10: there is already a dataset named 'train_rows'"),
    ("  epochs: 3\n", "", ":28: the runner 'trainer' needs a value for 'epochs'"),
    (
        "batch_size: 8",
        "batch_size: 0",
        ":5: 'batch_size' must be an integer of at least 1, not '0'",
    ),
    ("batch_size: 8", "batch_size: [8]", ":5: 'batch_size' has a list where a single value"),
    ("type: DataLoader", "shuffle: maybe", ":6: 'shuffle' must be true or false, not 'maybe'"),
    ("counts:3", "counts", ":9: a dense slot needs a name and a size"),
    ("counts:3", "user:3", ":8: the slot 'user' is named twice"),
    (SLOTS, "  data_converter: reader.py\n", ":8: 'data_converter' cannot work without Python"),
    ("device: cpu", "startup_class_path: a.py", ":30: 'startup_class_path' cannot work without"),
    ("device: cpu", "device: tpu", ":30: 'device' must be cpu or gpu"),
    ("device: cpu", "device: gpu\n  selected_gpus: 0,0", ":31: 'selected_gpus' takes distinct"),
    ("class: train", "class: local_cluster_train", ":29: 'class' must be train or infer.* mpirun"),
    ('workspace: "."', "workspace: paddlerec.models.rank.dnn", ":1: 'workspace' names the package"),
    ("  batch_size: 8", "\tbatch_size: 8", ":5: this line is indented with a tab"),
    ("judge]", "judge", ":27: this is not YAML: .* from line 25"),
    ('"{workspace}/data/train"', "{workspace}/data/train", ":7: this is not YAML"),
    ("vocabulary: 40", "vocabulary: &a [*a]", ":21: no anchor &a comes before this alias"),
    ("vocabulary: 40", "vocabulary: " + "[" * 999 + "]" * 999, ":21: values nest more than 64"),
    ("/data/train", "/nothing", ":7: cannot read './nothing': No such file"),
    ("/model.py", "/other.py", ":53: cannot read './other.py'"),
    ("  init_model_path: increment\n", "", ":44: the runner 'judge' needs 'init_model_path'"),
    ("path: initial", "path: nowhere", ":33: there is no checkpoint at 'nowhere'"),
    ("path: initial", "path: recorded/plain/saved/inference/2", ":33: .* use --init-from"),
    ("[user, items,", "[user,", ": .* the fetches need 'items', which is not among the feeds"),
    ("chances.tmp_2", "chance", ": .* the fetch 'chance' is not a variable of the model"),
]


class ConfigTest(ProjectTest):
    def test_mistakes_are_named_by_line(self) -> None:
        config = (self.scratch / "config.yaml").read_text()
        for old, new, message in MISTAKES:
            with self.subTest(new[:40]):
                (self.scratch / "config.yaml").write_text(config)
                self.edit(old, new)
                self.assertRegex(self.train(status=1), "^pdcc: config.yaml" + message)

    def test_other_files_are_recognised(self) -> None:
        for text, message in (
            (b"runner:\n  train_data_dir: data\nhyper_parameters: {}", "2.x.*training.pdmodel"),
            (b"", "no PaddleRec config"),
            (b"a: 1\nb: \xff", "config.yaml:2: .*UTF-8"),
            (b" " * (2**20 + 1), "too large to be a config: .* the limit is 1 MiB"),
            (b"a: 1\n---\nb: 2", "config.yaml:2: a second document"),
        ):
            (self.scratch / "config.yaml").write_bytes(text)
            self.assertRegex(self.train(status=1), message)
        self.refuses("no CONFIG is given", "train", status=2)

    def test_doubtful_keys_are_warned_of(self) -> None:
        self.edit("device: cpu", "device: cpu\n  word_counts: a\n  epochs: 1", "/train", "/none")
        log = self.train(status=1)
        self.assertRegex(log, "warning: config.yaml:31: .* unknown key 'word_counts', which only")
        self.assertIn("warning: config.yaml:33: this 'epochs' replaces the one on line 32", log)

    def test_gpus_that_cannot_be_had_are_named(self) -> None:
        def refusal(**variables: str) -> str:
            return self.train(status=1, env={**os.environ, **variables})

        self.edit("device: cpu", 'device: gpu\n  selected_gpus: "2,0"')
        self.assertIn(":31: there is no GPU 2, since", refusal(CUDA_VISIBLE_DEVICES="4,5"))
        visible = {"CUDA_VISIBLE_DEVICES": "0,1,2"}
        self.assertRegex(refusal(CUDACXX="./nvcc", **visible), ":31: 'device' is gpu: .*nvcc")
        (self.scratch / "cp").symlink_to(shutil.which("cp") or "")
        self.assertIn(":31: 2 GPUs need Open MPI", refusal(CUDACXX="cp", PATH=".", **visible))
        self.edit("class: infer\n  device: cpu", "class: train\n  device: gpu\n  epochs: 1")
        self.assertIn(":47: the runner 'judge' wants other GPUs than config.yaml:31", refusal())

    def test_python_is_needed_only_when_the_model_changes(self) -> None:
        def exports() -> int:
            """The run ends at the missing checkpoint, after exporting."""
            self.assertIn("no checkpoint", self.train(status=1))
            return len((self.scratch / "exports").read_text().split())

        self.mark_model(str(uuid.uuid4()))
        self.edit("path: initial", "path: nowhere", "[trainer, judge]", "trainer")
        self.edit('"files": [', '"files": ["helper.py", ', path="recorded/plain/train/manifest")
        self.edit(
            '"keys": [', '"keys": ["runner.trainer.epochs", ', path="recorded/plain/train/manifest"
        )
        self.refuses("model.py has not been exported .* add --python", "train", "config.yaml")
        self.refuses("'false' could not export", "train", "config.yaml", "--python", "false")
        self.assertEqual(exports(), 1)
        self.refuses("no checkpoint", "train", "config.yaml")
        self.edit("batch_size: 8", "batch_size: 9", "vocabulary: 40", "vocabulary:   40 # ids")
        self.assertEqual(exports(), 1)
        self.edit("vocabulary:   40", "vocabulary: 41")
        self.assertEqual(exports(), 2)
        (self.scratch / "helper.py").write_text("WIDTH = 4")
        self.assertEqual(exports(), 3)
        self.edit("epochs: 3", "epochs: 4")
        self.assertEqual(exports(), 4)
        self.edit("counts:3", "counts:[1,3]")
        self.assertEqual(exports(), 5)


if __name__ == "__main__":
    unittest.main()
