"""Writing a file whole, or not at all."""

from __future__ import annotations

import errno
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO


def _require_replaceable(path: str | os.PathLike[str]) -> None:
    """Raise if renaming a file to this path would destroy a pipe, a device or the like."""
    with suppress(FileNotFoundError):
        mode = os.stat(path).st_mode
        if not stat.S_ISREG(mode):
            code = errno.EISDIR if stat.S_ISDIR(mode) else errno.EINVAL
            raise OSError(code, "Not a regular file, so it can't be replaced")


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """Write beside the target and then rename, so that a reader never sees half a file."""
    target = os.path.realpath(os.fsdecode(path))
    draft = os.path.join(os.path.dirname(target), f".robustelm-{os.urandom(8).hex()}.tmp")
    try:
        _require_replaceable(path)
        with open(draft, "xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        with suppress(FileNotFoundError):
            shutil.copymode(target, draft)
        os.replace(draft, target)
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        with suppress(OSError):
            os.remove(draft)
