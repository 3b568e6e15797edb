from __future__ import annotations

import time
from collections.abc import Generator
from datetime import timedelta
from typing import Any

from .. import _errors, _kernway
from .._event import until_ready
from .codecs import Codec

# Signal handlers run between two waits.
_LONGEST_WAIT = 0.02
_SHORTEST_WAIT = 1e-9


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
        # Unlike ready(), this raises in the child of a fork, where no answer would come.
        self._native.wait_briefly(_SHORTEST_WAIT)
        yield from until_ready(self.ready, lambda: None).__await__()
        return self.get()
