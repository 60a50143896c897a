"""The errors that sigbook raises on purpose. A notebook shows each as its message, with no traceback."""

import sysconfig
import traceback
from pathlib import Path

LIBRARIES = [Path(__file__).parent, *(Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib"))]


class Brief(Exception):
    """An error whose message says all that the reader needs. `%debug` still leads to where it was raised."""

    def _render_traceback_(self) -> list[str]:
        """IPython shows these lines in place of a traceback: the reader's own line, then the message."""
        frames = traceback.extract_tb(self.__traceback__)
        own = [
            frame for frame in frames if not any(each in Path(frame.filename).parents for each in LIBRARIES)
        ]
        where = [f"Line {frame.lineno}: {frame.line}" for frame in own[-1:]]
        return [*where, f"{type(self).__name__}: {self}"]


class InputError(Brief, ValueError):
    """A value that sigbook cannot use."""


class UsageError(Brief, TypeError):
    """An argument of the wrong kind, or a call that lacks one."""


class WrongAnswer(Brief, AssertionError):
    """An answer that was required to be right is not."""
