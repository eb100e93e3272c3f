"""Standard streams that cannot stop a run. What is printed matters less than the results that are still to be saved."""

import errno
import io
import os
from typing import Any, TextIO

READER_GONE = (errno.EPIPE, errno.EINVAL, errno.EIO)
"""These report a closed pipe on POSIX, a closed pipe on Windows, and a closed terminal."""


class _Forgiving:
    """A stream that escapes the characters that it cannot encode, and falls silent once nobody reads it."""

    def __init__(self, stream: io.TextIOWrapper) -> None:
        stream.reconfigure(errors="backslashreplace")
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except OSError as error:
            if error.errno not in READER_GONE:
                raise
            nowhere = os.open(os.devnull, os.O_WRONLY)
            os.dup2(nowhere, self._stream.fileno())
            os.close(nowhere)
        return len(text)


def forgiving(stream: TextIO | None) -> Any:
    """Wrap a stream. One that is absent, or that holds text in memory, cannot fail and is left as it is."""
    return _Forgiving(stream) if isinstance(stream, io.TextIOWrapper) else stream
