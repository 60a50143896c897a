"""A limit on the processor time that one claim may take, since SymPy can search for hours."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

SECONDS = 30.0  # far more than any claim in the book needs, so that no verdict depends on the machine


class OutOfTime(BaseException):
    """Not an Exception, which SymPy might catch and carry on."""


def _give_up(*_: object) -> None:
    raise OutOfTime


@contextmanager
def time_limit() -> Iterator[None]:
    """Raise OutOfTime after SECONDS. There is no limit on Windows or outside the main thread."""
    usable = hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread()
    if not usable or signal.getitimer(signal.ITIMER_VIRTUAL)[0]:
        yield
        return
    previous = signal.signal(signal.SIGVTALRM, _give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
