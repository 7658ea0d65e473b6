"""An exclusive lock that allows one run at a time in an output directory."""

import errno
import fcntl
import os
import sys
from pathlib import Path

from luroth.utils.errors import LurothError

LOCK_PATH = Path(".snakemake/luroth/lock")
# An environment variable, because the command execs Snakemake, which acquires the lock again.
_NO_LOCK_WARNING_VARIABLE = "LUROTH_WARNED_OF_NO_LOCKS"


def acquire_lock(directory: Path) -> None:
    """Lock `directory` until this process exits. The lock is reentrant, even after exec.

    A POSIX record lock is not inherited by child processes, so jobs that outlive a killed run do
    not hold it. Closing any descriptor of the file releases it, so nothing else in the process may
    open the file.
    """
    path = directory / LOCK_PATH
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT, 0o666)
    os.set_inheritable(descriptor, True)
    try:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        os.close(descriptor)
        if error.errno in (errno.EAGAIN, errno.EACCES):
            raise LurothError(
                f"Another run is in progress in {directory.resolve()}. Wait for it to finish, or "
                "use another output directory."
            ) from None
        if _NO_LOCK_WARNING_VARIABLE not in os.environ:
            os.environ[_NO_LOCK_WARNING_VARIABLE] = "1"
            print(
                f"This file system has no locks ({error.strerror}): start one run at a time.",
                file=sys.stderr,
            )
