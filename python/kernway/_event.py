"""kw.Event."""

from __future__ import annotations

import _thread
import atexit
import os
import sys
import time
from typing import TYPE_CHECKING, Any

from . import _kernway

if TYPE_CHECKING:
    from collections.abc import Callable, Generator

    from ._reports import LaunchReport

_PAUSE = 0.005


class _Collector:
    """Gives arrays back after launches that nobody waits for. Its thread ends when it is idle."""

    def __init__(self) -> None:
        self._is_running = self._has_news = False
        self._lock = _thread.allocate_lock()

    def notify(self) -> None:
        with self._lock:
            self._has_news = True
            if not self._is_running:
                try:
                    _thread.start_new_thread(self._run, ())
                except RuntimeError:  # At exit, or out of threads: the next wait does its work.
                    return
                self._is_running = True

    def _run(self) -> None:
        while True:
            self._has_news = False
            time.sleep(_PAUSE)
            if _kernway.finish_ready_submissions():
                continue
            with self._lock:
                if not self._has_news:
                    self._is_running = False
                    return


def _finish_at_exit() -> None:
    # At a prompt, the last error is not what ends the program.
    if isinstance(getattr(sys, "last_value", None), KeyboardInterrupt) and not hasattr(sys, "ps1"):
        _kernway.cancel_submissions()
        _kernway.finish_ready_submissions()
    else:
        _kernway.finish_submissions()


_collector = _Collector()
atexit.register(_finish_at_exit)
os.register_at_fork(before=_kernway.finish_submissions, after_in_child=_collector.__init__)  # type: ignore[misc]


class Event:
    """The outcome of a submitted launch. Dropping it loses neither the launch nor its writes.

    It can be awaited. Cancelling the task that awaits it cancels the launch.
    """

    __slots__ = ("__weakref__", "_native", "_submission")

    def __init__(self, native: _kernway.Event, submission: _kernway.Submission | None = None) -> None:
        self._native, self._submission = native, submission
        if submission is not None:
            _collector.notify()

    def wait(self) -> None:
        """Returns when the arrays hold the launch's writes. Raises its error, on every call."""
        try:
            self._native.wait()
        finally:
            if self._submission is not None and self._native.ready():
                self._submission.finish()
        if self._submission is not None:
            self._submission.raise_error()

    def ready(self) -> bool:
        """Whether the launch has ended, well or badly, and the arrays hold its writes."""
        is_ready = self._native.ready() and (self._submission is None or self._submission.try_to_finish())
        _kernway.run_deferred()
        return is_ready

    def cancel(self) -> bool:
        """Asks that the launch end soon, with kw.CancelledError. False if the device cannot do that."""
        return self._native.cancel()

    def duration(self) -> float:
        """Waits, and returns the seconds for which the kernel ran. The queue must be timed."""
        self.wait()
        return self._native.duration()

    def report(self) -> LaunchReport:
        """Waits, and tells where the launch ran. Its error is in the report and is not raised."""
        report = self._native.report()
        if self._submission is not None:
            self._submission.finish()
        return report

    def __await__(self) -> Generator[Any, None, None]:
        yield from until_ready(self.ready, self.cancel).__await__()
        self.wait()

    def __repr__(self) -> str:
        return f"<kernway.Event, {'ended' if self._native.ready() else 'unfinished'}>"


async def until_ready(ready: Callable[[], bool], cancel: Callable[[], object]) -> None:
    import asyncio

    pause = 0.0
    try:
        # A thread for each waiter would outlive a loop that is closed.
        while not ready():
            await asyncio.sleep(pause)
            pause = min(2 * pause + 1e-5, _PAUSE)
    except asyncio.CancelledError:
        cancel()
        raise
