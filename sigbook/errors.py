"""The errors that sigbook raises on purpose. A notebook shows each as its message, with no traceback."""

import traceback
from pathlib import Path

PACKAGE = Path(__file__).parent


class Brief(Exception):
    """An error whose message says all that the reader needs. `%debug` still leads to where it was raised."""

    def _render_traceback_(self) -> list[str]:
        """IPython shows these lines in place of a traceback: the reader's own line, then the message."""
        frames = traceback.extract_tb(self.__traceback__)
        inside = [PACKAGE in Path(frame.filename).parents for frame in frames]
        callers = frames[: inside.index(True)] if True in inside else []
        where = [f"Line {frame.lineno}: {frame.line}" for frame in callers[-1:]]
        return [*where, f"{type(self).__name__}: {self}"]


class InputError(Brief, ValueError):
    """A value that sigbook cannot use."""


class UsageError(Brief, TypeError):
    """An argument of the wrong kind, or a call that lacks one."""


class WrongAnswer(Brief, AssertionError):
    """An answer that was required to be right is not."""
