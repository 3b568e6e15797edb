"""Closes the silos and clients that are dropped, or still open at exit, so that they commit."""

from __future__ import annotations

import _thread
import atexit
import os
import sys
from collections.abc import Callable

from .. import _kernway
from .._errors import Error

_SECONDS_FOR_A_DROPPED_SILO = 0.5
_INTERRUPTED_STATUS = 130


class Lifetime:
    """What outlasts a kw.Silo or a kw.Cluster, until that is closed."""

    def __init__(
        self,
        native: _kernway.Silo | _kernway.Cluster,
        what: str,
        may_wait_long: bool,
        on_closed: Callable[[], None],
    ) -> None:
        self.native = native
        self._what = what
        self.may_wait_long = may_wait_long
        self._on_closed = on_closed
        self._closing_in_background = _thread.allocate_lock()
        _open[self] = None
        # A child of multiprocessing may end without atexit.
        if (processes := sys.modules.get("multiprocessing")) and processes.parent_process() is not None:
            from multiprocessing.util import Finalize

            # Before its queues close, to which a subscriber may write.
            Finalize(None, _close_all, exitpriority=20)

    def end(self, stop: Callable[[], None]) -> None:
        """`stop` is the native close or abandon."""
        stop()
        self._on_closed()
        _open.pop(self, None)

    def drop(self) -> None:
        """The collector may call this on the silo's own threads, or under a lock that a subscriber needs."""
        if self not in _open:
            return
        self._closing_in_background.acquire()
        _thread.start_new_thread(self._close_in_background, ())
        if self._closing_in_background.acquire(
            timeout=_SECONDS_FOR_A_DROPPED_SILO if self.may_wait_long else -1
        ):
            self._closing_in_background.release()

    def _close_in_background(self) -> None:
        try:
            self._close_and_report()
        finally:
            self._closing_in_background.release()

    def _close_and_report(self) -> None:
        try:
            self.end(self.native.close)
        except Error as error:
            _open.pop(self, None)
            print(f"kernway: closing {self._what} failed: {error}", file=sys.stderr)

    def close_at_exit(self) -> None:
        with self._closing_in_background:
            self._close_and_report()


_open: dict[Lifetime, None] = {}


def _close_all() -> None:
    try:
        # The newest first, since its subscribers may use older ones.
        while _open:
            for lifetime in reversed(list(_open)):
                lifetime.close_at_exit()
    except KeyboardInterrupt:
        # The silo's threads would call into an interpreter that is being torn down.
        try:
            print(
                "kernway: interrupted while a silo closed; its store has the last checkpoint", file=sys.stderr
            )
            sys.stdout.flush()
        finally:
            os._exit(_INTERRUPTED_STATUS)


atexit.register(_close_all)
os.register_at_fork(after_in_child=_open.clear)
