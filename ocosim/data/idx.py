"""MNIST's idx files: one of images, and one of labels beside it."""

import math
from pathlib import Path

import numpy as np

from ocosim.core.errors import DataError
from ocosim.data.arrays import sheet_from
from ocosim.data.canonical import is_mostly_zero
from ocosim.data.datasets import Matrix
from ocosim.data.files import read_bytes
from ocosim.data.names import find_file
from ocosim.data.sheet import Sheet

IDX_MAGIC = b"\0\0\x08"


def read_idx(content: bytes, path: Path) -> Sheet:
    images = _array(content, path, axes=3, what="images")
    expected = path.with_name(path.name.replace("images", "labels").replace("idx3", "idx1"))
    beside = find_file(expected)
    if beside is None or beside == path:
        raise DataError(
            f"{path} needs its labels beside it, under the same name with 'labels' for 'images' "
            "and 'idx1' for 'idx3'."
        )
    labels = _array(read_bytes(beside), beside, axes=1, what="labels")
    return sheet_from(_shades(images.reshape(len(images), -1)), labels, str(path), "idx")


def _shades(pixels: np.ndarray) -> Matrix:
    """Pixels over 255. A blank background is dropped while each is still one byte."""
    if not is_mostly_zero(pixels):
        return pixels / 255
    from scipy.sparse import csr_array

    rows = csr_array(pixels)
    rows.data = rows.data / 255
    return rows


def _array(content: bytes, path: Path, axes: int, what: str) -> np.ndarray:
    start = 4 + 4 * axes
    if not content.startswith(IDX_MAGIC + bytes([axes])) or len(content) <= start:
        raise DataError(f"{path} is not an idx file of {what}.")
    shape = np.frombuffer(content, ">u4", axes, offset=4).tolist()
    if math.prod(shape) != len(content) - start:
        raise DataError(
            f"{path} is damaged: its header promises {math.prod(shape):,} bytes of {what}, "
            f"but it holds {len(content) - start:,}."
        )
    return np.frombuffer(content, np.uint8, offset=start).reshape(shape)
