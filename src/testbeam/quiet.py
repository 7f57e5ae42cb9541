"""Keep the banners of compiled libraries off standard output, which belongs to results."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_ONE_AT_A_TIME = threading.RLock()


@contextmanager
def silenced_stdout() -> Iterator[None]:
    with _ONE_AT_A_TIME, Path(os.devnull).open("wb") as sink:
        sys.stdout.flush()
        saved = os.dup(1)
        try:
            os.dup2(sink.fileno(), 1)
            yield
        finally:
            os.dup2(saved, 1)
            os.close(saved)
