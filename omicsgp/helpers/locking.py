"""One process at a time in a folder."""

import errno
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile

from filelock import BaseFileLock, FileLock, SoftFileLock, Timeout

from omicsgp.errors import InputError

LOCK = ".omicsgp.lock"
NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP)
# Seconds. filelock may take one try to clear a dead holder's file, and one to lock.
PATIENCE = 0.1


def _system_can_lock(folder: Path) -> bool:
    """Whether the operating system locks files in this folder.

    The lock file cannot be used to ask. Some versions of filelock report a missing
    flock as a held lock, and a failed try leaves a file that looks like one.
    """
    if sys.platform == "win32":
        return True
    import fcntl

    with TemporaryFile(dir=folder) as probe:
        try:
            fcntl.flock(probe, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            if error.errno in NO_FLOCK:
                return False
            raise
    return True


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold the lock of a folder that exists, or raise InputError if it is held.

    The operating system drops its lock when the holder dies. Where it has none, as on
    some clusters, the file's existence is the lock, and can outlive the holder.
    """
    path = folder / LOCK
    refusal = (
        f"Another process is working in {folder} and holds {path}. Wait for it, or "
        "choose another --out."
    )
    lock: BaseFileLock
    if _system_can_lock(folder):
        lock = FileLock(path)
    else:
        lock = SoftFileLock(path)
        refusal += (
            " On this file system a lock can outlive its process: if no run is using "
            "the folder, on any machine, delete that file."
        )
    try:
        lock.acquire(timeout=PATIENCE)
    except Timeout:
        raise InputError(refusal) from None
    try:
        yield
    finally:
        lock.release()
