"""The states of runs as bytes: MessagePack, inside zlib for its checksum. Reading runs no code."""

import zlib
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from ocosim.core.interfaces import Array, Columns
from ocosim.engine.saving import Saved


def _encode_array(array: Array) -> msgspec.msgpack.Ext:
    content = array.dtype.str, array.shape, array.tobytes()
    return msgspec.msgpack.Ext(0, msgspec.msgpack.encode(content))


def _decode_array(code: int, content: memoryview) -> Array:
    dtype, shape, values = msgspec.msgpack.decode(content, type=tuple[str, list[int], bytearray])
    return np.frombuffer(values, dtype).reshape(shape)


def packed(value: Any, compression: int) -> bytes:
    return zlib.compress(msgspec.msgpack.encode(value, enc_hook=_encode_array), compression)


def unpacked(content: bytes, kind: Any) -> Any:
    """None if it is damaged, or in another version's form. Its runs can be played again."""
    try:
        return msgspec.msgpack.decode(zlib.decompress(content), type=kind, ext_hook=_decode_array)
    except (zlib.error, msgspec.DecodeError, ValueError, TypeError):
        return None


def _in_curves(saved: Saved, name: str, curves: list[Columns]) -> Array | None:
    """A column as the record has it, if it has it for all these runs and rounds."""
    own = [curves[row].get(name, ())[: len(saved.rounds)] for row in saved.rows]
    return np.array(own).T if set(map(len, own)) == {len(saved.rounds)} else None


def beside_curves(states: list[Saved], curves: list[Columns]) -> bytes:
    """For a result folder. Of a column that its curves have too, only a checksum is stored."""

    def shortened(saved: Saved, name: str, values: Array) -> Any:
        # A curve that is all NaN is gone when the folder is read.
        own = None if np.isnan(values[-1]).any() else _in_curves(saved, name, curves)
        is_same = own is not None and own.tobytes() == (content := values.tobytes())
        return zlib.crc32(content) if is_same else values

    short = [
        replace(each, columns={k: shortened(each, k, v) for k, v in each.columns.items()})
        for each in states
    ]
    return packed(short, 1)


def with_curves(content: bytes, curves: list[Columns]) -> list[Saved]:
    """Undoes `beside_curves`. States whose curves are no longer these are left out."""

    def whole(saved: Saved, name: str, stored: Any) -> Array | None:
        if not isinstance(stored, int):
            return stored
        own = _in_curves(saved, name, curves) if max(saved.rows) < len(curves) else None
        return own if own is not None and zlib.crc32(own.tobytes()) == stored else None

    states = [
        replace(each, columns={k: whole(each, k, v) for k, v in each.columns.items()})
        for each in unpacked(content, list[Saved]) or ()
    ]
    return [each for each in states if all(v is not None for v in each.columns.values())]
