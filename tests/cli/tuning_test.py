"""Starting from Paddle's checkpoints, and fine-tuning a model that was saved for inference."""

import json
import pickle
import unittest
import zipfile
from pathlib import Path

from commands import DIGITS, PDCC, CommandTest

DATA = Path(__file__).resolve().parent / "data"


class Checkpoints(CommandTest):
    def setUp(self):
        super().setUp()
        with zipfile.ZipFile(DATA / "checkpoints.zip") as archive:
            archive.extractall(self.scratch)
        for path in self.scratch.glob("*.pdparams"):
            path.with_suffix(".pdopt").write_bytes((self.scratch / "net.pdopt").read_bytes())

    def test_the_optimizer_goes_on_where_it_was(self):
        check = ["--fetch", "linear_0.w_0", "--input", "in.npz", "--expect", "stepped.npz"]
        self.pdcc("verify", "net", *check)

    def test_every_way_of_saving_gives_the_same_weights(self):
        self.pdcc("pack", "net", "--train", "-o", "expected")
        protocols = [f"protocol{number}" for number in (0, 2, 3, 5)]
        for name in *protocols, "layers", "columns", "named", "sliced":
            self.pdcc("pack", "net", "--train", "--params", f"{name}.pdparams", "-o", name)
            packed, expected = ((self.scratch / file).read_bytes() for file in (name, "expected"))
            self.assertEqual(packed, expected, name)

    def test_a_startup_program_supplies_what_is_missing(self):
        (self.scratch / "net.pdopt").unlink()
        self.refuses("no value for .*put 'net.pdopt' beside it", "ir", "net")
        check = ["--fetch", "y", "--input", "in.npz", "--expect", "saved.npz"]
        self.pdcc("verify", "net", "--startup", "startup", "--params", "net.pdparams", *check)

    def test_bad_checkpoints_are_named(self):
        self.refuses(r"float32\[2,3\].*declares", "ir", "net", "--params", "turned.pdparams")
        whole = (self.scratch / "protocol2.pdparams").read_bytes()
        for length in range(1, len(whole), 23):
            (self.scratch / "cut.pdparams").write_bytes(whole[:length])
            self.refuses("cut.pdparams: .*cut short", "ir", "net", "--params", "cut.pdparams")

    def test_nothing_in_a_pickle_is_run(self):
        class Intruder:
            def __reduce__(self):
                return open, ("made", "w")

        (self.scratch / "net.pdparams").write_bytes(pickle.dumps({"linear_0.w_0": Intruder()}))
        self.refuses("'linear_0.w_0' is not an array", "ir", "net")


class FineTuning(CommandTest):
    model = DIGITS / "model"

    def setUp(self):
        super().setUp()
        with zipfile.ZipFile(DATA / "tuning.zip") as archive:
            archive.extractall(self.scratch)

    def train(self, *flags):
        self.pdcc("build", self.model, "--train", "--freeze", "conv2d_0*", *flags, "-o", "train")
        self.call("./train", "--batches", "batches", "--repeat", 4, "--log", "log", "--save", "new")
        return [
            json.loads(line)["loss"] for line in (self.scratch / "log").read_text().splitlines()
        ]

    def test_it_learns_as_paddle_would(self):
        expected = json.loads((self.scratch / "losses.json").read_text())
        for optimizer, loss in [
            ("adam", "cross_entropy=fc_0.tmp_2"),
            ("momentum", "softmax_cross_entropy=fc_0.tmp_1"),
        ]:
            losses = self.train("--loss", loss, "--optimizer", optimizer)
            for ours, theirs in zip(losses, expected[optimizer], strict=True):
                self.assertAlmostEqual(ours / theirs, 1, delta=1e-3)
        for name, is_kept in (
            ("conv2d_0.w_0", True),
            ("batch_norm_1.w_1", True),
            ("fc_0.w_0", False),
        ):
            old, new = (
                (folder / name).read_bytes() for folder in (self.model, self.scratch / "new")
            )
            self.assertEqual(old == new, is_kept, name)
        self.pdcc("pack", self.model, "--params", "new", "-o", "tuned.weights")

    def test_each_loss_and_optimizer_compiles(self):
        for loss, optimizer in [
            ("mse", "sgd"),
            ("l1", "adagrad"),
            ("binary_cross_entropy", "adamw"),
            ("sigmoid_cross_entropy", "sgd"),
        ]:
            flags = ["--loss", f"{loss}=fc_0.tmp_2", "--label", "target", "--optimizer", optimizer]
            text = self.pdcc("ir", self.model, "--train", *flags, "--after", "plan")
            self.assertIn('input "target"', text)

    def test_it_warns_of_what_export_changed(self):
        flags = f"'{PDCC}' ir '{self.model}' --train --loss mse=fc_0.tmp_2 2>&1 >/dev/null"
        self.assertRegex(self.call("sh", "-c", flags), "warning: .*dropout(.|\n)*batch norm")

    def test_mistakes_are_named(self):
        tune = ["ir", self.model, "--train", "--loss"]
        self.refuses("KIND is one of cross_entropy", *tune, "hinge", status=2)
        self.refuses("the outputs are: save_infer_model", *tune, "mse")
        self.refuses("cnov. matches no parameter", *tune, "mse=fc_0.tmp_2", "--freeze", "cnov*")
        self.refuses("no parameter that is left", *tune, "mse=fc_0.tmp_2", "--freeze", "*")
        self.refuses("need --loss", "ir", self.model, "--train", "--freeze", "x", status=2)


if __name__ == "__main__":
    unittest.main()
