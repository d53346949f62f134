"""Array files as NumPy's users have them give what the clean file gives."""

import unittest
import zipfile

import numpy as np

from commands import DIGITS, CommandTest

PICTURES = np.load(DIGITS / "pictures.npz")["image"]


class Arrays(CommandTest):
    def test_any_layout_of_reals(self) -> None:
        self.pdcc("build", DIGITS / "model", "-o", "digits")
        expected = self.call("./digits", "--input", DIGITS / "pictures.npz")
        for dtype in ">f4", "<f8", ">f8":
            array = np.asfortranarray(PICTURES.astype(dtype))
            np.save(self.scratch / "array.npy", array)
            np.savez_compressed(self.scratch / "packed.npz", image=array)
            for name in "array.npy", "packed.npz":
                self.assertEqual(self.call("./digits", "--input", name), expected)

        with zipfile.ZipFile(self.scratch / "many.npz", "w") as archive:
            for number in range(1 << 16):  # one more than a plain archive can list
                archive.writestr(str(number), b"")
            with archive.open("image.npy", "w", force_zip64=True) as member:
                np.save(member, PICTURES)
        self.assertEqual(self.call("./digits", "--input", "many.npz"), expected)

    def test_samples_for_calibration_are_converted_too(self) -> None:
        np.savez(self.scratch / "wide.npz", image=PICTURES.astype(">f8"))
        blobs = []
        for samples in DIGITS / "pictures.npz", "wide.npz":
            self.pdcc("pack", DIGITS / "model", "--int8", "--calibrate", samples, "-o", "blob")
            blobs.append((self.scratch / "blob").read_bytes())
        self.assertEqual(*blobs)


if __name__ == "__main__":
    unittest.main()
