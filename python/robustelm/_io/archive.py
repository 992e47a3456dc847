"""A JSON header and named arrays in one uncompressed zip file, which numpy.load can open too."""

from __future__ import annotations

import io
import json
import math
import os
import stat
import textwrap
import zipfile
from typing import IO, Any

import numpy as np

from robustelm._support.files import replacing
from robustelm._support.text import excerpt
from robustelm._types import Array

_HEADER = "model.json"
_TYPES = ("<f4", "<f8", "|b1", "|i1", "|u1", "<i2", "<u2", "<i4", "<u4", "<i8", "<u8")


def _write_entries(file: IO[bytes], header: dict[str, Any], arrays: dict[str, Array]) -> None:
    # ZipInfo's date is fixed, so the same model always gives the same bytes.
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header, indent=1, allow_nan=False))
        for name, array in arrays.items():
            stored = np.asarray(array, array.dtype.newbyteorder("<"), order="C")
            info = zipfile.ZipInfo(f"{name}.npy")
            with archive.open(info, "w", force_zip64=stored.nbytes > 2**30) as entry:
                np.lib.format.write_array(entry, stored, version=(1, 0), allow_pickle=False)


def write_archive(
    path: str | os.PathLike[str], header: dict[str, Any], arrays: dict[str, Array]
) -> None:
    """Write the file whole, or not at all."""
    with replacing(path) as file:
        _write_entries(file, header, arrays)


def _parse_array(name: str, content: bytes) -> Array:
    """Read a .npy entry without trusting the size that it claims."""
    stream, name = io.BytesIO(content), excerpt(name)
    if np.lib.format.read_magic(stream) != (1, 0):
        raise ValueError(f"{name} is not in version 1.0 of the .npy format")
    shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(stream)
    if dtype.str not in _TYPES:
        raise ValueError(f"{name} holds {str(dtype)[:60]}, not plain numbers")
    size = len(content) - stream.tell()
    if math.prod(shape) * dtype.itemsize != size or min(shape, default=0) < 0:
        raise ValueError(f"{name} claims the shape {excerpt(shape)}, but holds {size} bytes")
    values = np.frombuffer(content, dtype, offset=stream.tell())
    return values.reshape(shape, order="F" if fortran_order else "C").astype(dtype.type, order="C")


def _read_entries(file: IO[bytes]) -> tuple[dict[str, Any], dict[str, Array]]:
    with zipfile.ZipFile(file) as archive:
        entries = archive.infolist()
        if _HEADER not in archive.namelist():
            raise ValueError(f"it is a zip file without {_HEADER}")
        if any(entry.compress_type != zipfile.ZIP_STORED for entry in entries):
            raise ValueError("it has compressed entries")
        claimed = sum(max(entry.file_size, entry.compress_size) for entry in entries)
        if claimed > os.fstat(file.fileno()).st_size:
            raise ValueError(f"its entries claim {claimed:,} bytes, more than the file has")
        header = json.loads(archive.read(_HEADER))
        if not isinstance(header, dict):
            raise ValueError(f"its {_HEADER} is not a JSON object")
        return header, {
            entry.filename.removesuffix(".npy"): _parse_array(entry.filename, archive.read(entry))
            for entry in entries
            if entry.filename.endswith(".npy")
        }


def read_archive(path: str | os.PathLike[str]) -> tuple[dict[str, Any], dict[str, Array]]:
    """Return the header and the arrays, or raise ValueError with what is wrong."""
    if stat.S_ISFIFO(os.stat(os.fspath(path)).st_mode):  # opening it would wait for a writer
        raise ValueError("it is a pipe, not a regular file")
    with open(os.fspath(path), "rb") as file:
        try:
            return _read_entries(file)
        except MemoryError:
            raise
        except Exception as error:  # zipfile and NumPy's parser raise many kinds on damaged input
            cause = textwrap.shorten(str(error), 200)
            raise ValueError(f"it is cut short, damaged or something else: {cause}") from None
