"""Writes the array files in fixtures/ with NumPy, whose formats the runtime must read."""

import io
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

FIXTURES = Path(__file__).parent / "fixtures"


def encode(array: NDArray[Any], version: tuple[int, int] = (1, 0)) -> bytes:
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


def add(archive: zipfile.ZipFile, name: str, contents: bytes, level: int | None = 9) -> None:
    method = zipfile.ZIP_STORED if level is None else zipfile.ZIP_DEFLATED
    archive.writestr(zipfile.ZipInfo(f"{name}.npy"), contents, method, level)


def main() -> None:
    counting = np.arange(24).reshape(2, 3, 4)
    # Skewed, for Huffman codes of every length, and repeating, for distant matches.
    skewed = np.array([(index * index % 4099 + 1).bit_length() ** 2 for index in range(9000)])
    with zipfile.ZipFile(FIXTURES / "variants.npz", "w") as archive:
        archive.comment = b"A comment follows the last record."
        add(archive, "stored", encode(counting.astype("<i2")), None)
        add(archive, "stored_block", encode(counting.astype("<i2")), 0)
        add(archive, "version_2", encode(counting.astype("<i2"), (2, 0)))
        add(archive, "version_3", encode(counting.astype("<i2"), (3, 0)))
        add(archive, "big_endian", encode(counting.astype(">i2")))
        add(archive, "fortran", encode(np.asfortranarray(counting.astype(">i2"))))
        add(archive, "half", encode(np.array([1.5, -65504, 2**-24, -0.0, np.inf, np.nan], ">f2")))
        add(archive, "scalar", encode(np.array(2.5)))
        add(archive, "empty", encode(np.zeros((2, 0, 3), bool)))
        add(archive, "skewed", encode(skewed.astype("u1")))
        add(archive, "text", encode(np.array(["abc"])))
        add(archive, "record", encode(np.zeros(1, [("a", "i4")])))
        add(archive, "deep", encode(np.zeros((1,) * 11)))
    np.savez_compressed(
        FIXTURES / "inputs.npz",
        allow_pickle=False,
        **{
            "unused": np.array(["abc"]),
            "x": np.array([[1, 2], [3, 4]], "f2"),
            "words": np.array([7, 8, 9], "i8"),
            "words.lod0": np.array([0, 2], "i8"),
            "words.lod1": np.array([0, 1, 3], "i8"),
            "mask": np.ones((2, 1, 1, 1), bool),
        },
    )
    np.save(FIXTURES / "x.npy", np.array([[10, np.nan]], "f4"))


if __name__ == "__main__":
    main()
