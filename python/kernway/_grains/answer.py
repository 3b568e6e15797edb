from __future__ import annotations

import time
from collections.abc import Generator
from datetime import timedelta
from typing import Any

from .. import _errors, _kernway
from .codecs import Codec

# Signal handlers run between two waits.
_LONGEST_WAIT = 0.02
_FIRST_PAUSE = 1e-4


class Answer:
    """The future of an `ask`, which can also be awaited. Dropping it does not cancel the message."""

    def __init__(self, native: _kernway.Answer, reply: Codec | None) -> None:
        self._native = native
        self._reply = reply

    def ready(self) -> bool:
        """Whether the message has its outcome."""
        return self._native.ready()

    def get(self, timeout: float | timedelta | None = None) -> Any:
        """Waits for what the handler returned, or raises the message's error.

        Past `timeout` it raises `kw.TimeoutError`, and can be called again.
        """
        if timeout is not None:
            seconds = _kernway.seconds(timeout, "timeout")
            deadline = time.monotonic() + seconds
            while not self._native.wait_briefly(min(deadline - time.monotonic(), _LONGEST_WAIT)):
                if time.monotonic() >= deadline:
                    raise _errors.TimeoutError(f"the grain has not answered within {seconds:g} s")
        data = self._native.reply()
        return None if self._reply is None else self._reply.unpack(data[: self._reply.size])

    def __await__(self) -> Generator[Any, None, Any]:
        import asyncio

        # Polling needs no thread, so any number can wait, and cancelling one leaves nothing behind.
        pause = _FIRST_PAUSE
        self._native.wait_briefly(_FIRST_PAUSE)
        while not self.ready():
            yield from asyncio.sleep(pause).__await__()
            pause = min(2 * pause, _LONGEST_WAIT)
        return self.get()
