"""Models as people have them: each gives the clean file's result, or a message with the cause."""

import io
import shutil
import struct
import tarfile
import unittest

from commands import DIGITS, CommandTest, contents
from written_program import field

LFS_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"
ODD_NAME = '\u6211\u7684 \u6a21\u578b\'s "best" $HOME, 100%s\\'
V2_PARAMETER = struct.pack("<iIQ13f", 0, 4, 13, *range(13))
V2_NETWORK = field(1, "nn") + field(2, field(1, "x") + field(2, "data") + field(3, 13))


class Paths(CommandTest):
    def test_spaces_quotes_and_chinese_everywhere(self):
        home = self.scratch / ODD_NAME
        model = shutil.copytree(DIGITS / "model", home / ODD_NAME)
        given = shutil.copy(DIGITS / "pictures.npz", home / f"{ODD_NAME}.npz")
        self.pdcc("build", DIGITS / "model", "-o", "clean")
        self.call("./clean", "--input", given, "--output", "clean.npz")
        odd = {"TMPDIR": home, "LDFLAGS": ""}  # LLD takes a % in a path for a placeholder
        self.pdcc("build", model, "-o", f"{model}.run", **odd)
        self.call(f"{model}.run", "--input", given, "--output", f"{model}.out")
        self.pdcc("verify", model, "--input", given, "--expect", "clean.npz", **odd)
        clean = (self.scratch / "clean.npz").read_bytes()
        self.assertEqual((home / f"{ODD_NAME}.out").read_bytes(), clean)

    def test_a_prefix_and_a_byte_order_mark(self):
        model = self.fixture("classifier-3.2") / "model"
        self.pdcc("emit", model, "-o", "clean")
        program = (model / "model.json").read_bytes()
        (self.scratch / f"{ODD_NAME}.json").write_bytes(b"\xef\xbb\xbf" + program + b"\r\n")
        shutil.copy(model / "model.pdiparams", self.scratch / f"{ODD_NAME}.pdiparams")
        self.pdcc("emit", ODD_NAME, "-o", ODD_NAME + "out")
        self.assertEqual(*(contents(self.scratch / name) for name in ("clean", ODD_NAME + "out")))


class Mistakes(CommandTest):
    def test_a_pointer_of_git_lfs(self):
        for release, name in [
            ("1.8", "__model__"),
            ("1.8", "fc_0.w_0"),
            ("2.6", "model.pdmodel"),
            ("2.6", "model.pdiparams"),
            ("3.2", "model.json"),
        ]:
            model = self.fixture(f"classifier-{release}") / "model"
            (model / name).write_text(LFS_POINTER)
            self.refuses(f"{name}' .*Git LFS pointer.*git lfs pull", "emit", model, "-o", "out")
        (self.scratch / "best.pdparams").write_text(LFS_POINTER)
        self.refuses("Git LFS pointer", "ir", DIGITS / "model", "--params", "best.pdparams")

    def test_an_archive(self):
        for kind in ("zip", "tar", "gztar", "bztar", "xztar"):
            archive = shutil.make_archive(f"{self.scratch}/{kind}/model", kind, DIGITS, "model")
            for path in (archive, kind):
                self.refuses(r"model\.[.\w]+'.* an archive; unpack it", "inspect", path)

    def test_a_folder_of_models(self):
        shutil.copytree(DIGITS / "model", self.scratch / "models/digits")
        self.refuses("below it: 'models/digits/__model__'; give that path", "inspect", "models")
        self.fixture("classifier-3.2").rename(self.scratch / "models/new")
        (self.scratch / "models/new/again").symlink_to("..")
        both = "'models/digits/__model__', 'models/new/model/model.json'"
        self.refuses(f"{both}.*the one to use", "inspect", "models")

    def test_two_models_side_by_side(self):
        for release, stem in [("2.6", "old"), ("3.2", "new")]:
            for path in (self.fixture(f"classifier-{release}") / "model").iterdir():
                path.rename(self.scratch / f"{stem}{path.suffix}")
        self.refuses("2 programs: './new.json', './old.pdmodel'", "ir", ".")
        self.assertIn("conv", self.pdcc("ir", "old"))

    def test_weights_without_a_program(self):
        model = self.fixture("classifier-2.6") / "model"
        (model / "model.pdmodel").unlink()
        self.refuses("model.pdiparams' has weights only", "inspect", model)

    def test_weights_from_another_model(self):
        for release in ("2.6", "3.2"):
            one, other = (self.fixture(f"{n}-{release}") / "model" for n in ("classifier", "loops"))
            for model, source in [(one, other), (other, one)]:
                words = ["emit", model, "--params", source / "model.pdiparams", "-o", "out"]
                self.refuses("model.pdiparams' .*the weights that were saved with this", *words)


class LegacyV2(CommandTest):
    def test_parameters(self):
        for name, mode in [("params.tar", "w"), ("params.tar.gz", "w:gz")]:
            with tarfile.open(self.scratch / name, mode) as archive:  # type: ignore[call-overload]
                for member, data in [("w0", V2_PARAMETER), ("w0.protobuf", field(1, "w0"))]:
                    entry = tarfile.TarInfo(member)
                    entry.size = len(data)
                    archive.addfile(entry, io.BytesIO(data))
        (self.scratch / "pass-00001").mkdir()
        (self.scratch / "pass-00001/w0").write_bytes(V2_PARAMETER)
        reason = "legacy v2 engine.*hold no network"
        for path in ("params.tar", "params.tar.gz", "pass-00001", "pass-00001/w0"):
            self.refuses(reason, "inspect", path)
        self.refuses(reason, "ir", DIGITS / "model", "--params", "pass-00001/w0")

    def test_a_network_alone_or_merged(self):
        files = [V2_NETWORK, b'type: "nn"\nlayers {\n']
        for config in (V2_NETWORK, field(1, V2_NETWORK * 20)):
            files.append(struct.pack("<q", len(config)) + config + V2_PARAMETER)
        for data in files:
            (self.scratch / "model").write_bytes(data)
            self.refuses("legacy v2 engine.*layers instead of ops", "inspect", ".")


if __name__ == "__main__":
    unittest.main()
