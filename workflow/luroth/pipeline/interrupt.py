"""On Ctrl-C, print one line and suppress the resulting job errors.

Run as a module, this starts Snakemake with the handler installed before its slow imports.
"""

import atexit
import runpy
import signal
import sys
import threading
from types import FrameType

from luroth.pipeline.snakemake_compat import suppress_job_failure_messages

INTERRUPT_MESSAGE = "Interrupted. Run the same command again to resume: finished jobs are kept."
# Ctrl-C also kills the jobs, and a worker thread can log one before the main thread's handler runs.
SIGNAL_TIMEOUT_SECONDS = 0.5


def install_interrupt_handler() -> None:
    """Do nothing if SIGINT is ignored or already has a handler."""
    is_main_thread = threading.current_thread() is threading.main_thread()
    if not is_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        return
    interrupted = threading.Event()

    def handle_interrupt(signal_number: int, frame: FrameType | None) -> None:
        interrupted.set()
        # Outside Snakemake's scheduler nothing catches the exception.
        sys.excepthook = lambda *_: None
        raise KeyboardInterrupt

    def print_message() -> None:
        if interrupted.is_set():
            print(
                "\r\x1b[K" if sys.stderr.isatty() else "",
                INTERRUPT_MESSAGE,
                sep="",
                file=sys.stderr,
            )

    suppress_job_failure_messages(lambda: interrupted.wait(SIGNAL_TIMEOUT_SECONDS))
    # Exit handlers run in reverse order, so this line is the last.
    atexit.register(print_message)
    signal.signal(signal.SIGINT, handle_interrupt)


if __name__ == "__main__":
    install_interrupt_handler()
    runpy.run_module("snakemake", run_name="__main__", alter_sys=True)
