"""Any array as a kw.Buffer, for the length of a call."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from . import _kernway
from ._buffer import Buffer

if TYPE_CHECKING:
    from types import TracebackType

    import numpy as np
    from numpy.typing import NDArray


class Need(NamedTuple):
    """What a call does with an array. `what` names it in messages."""

    array: Any
    what: str
    writes: bool = False
    layout: _kernway.Layout | None = None


class Loans:
    """Leaving its `with` block waits for the arrays' launches, and brings the writes into them."""

    def __init__(self) -> None:
        self._opened: list[_kernway.Loans] = []

    def __enter__(self) -> Loans:
        return self

    def open(self, *needs: Need) -> list[Buffer]:
        """Buffers over the arrays' own memory where that can be. Only those of one call alias."""
        loans = _kernway.Loans()
        for need in needs:
            loans.add(need.array, need.what, need.layout, need.writes)
        self._opened.append(loans)
        loans.open()
        return [loans.buffer(index) for index in range(len(needs))]

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        try:
            while self._opened:
                self._opened.pop().close()
        except Exception:
            if error is None:
                raise
        finally:
            self._opened.clear()


def describe(array: Any, what: str) -> tuple[np.dtype[Any], tuple[int, ...]]:
    """The dtype and the shape that Loans.open would give it."""
    from ._staging import Source

    described = array if isinstance(array, Buffer) else Source(array, what, None, False)
    return described.dtype, described.shape


def as_numpy(array: Any, what: str) -> NDArray[Any]:
    """Its present values on the host, for reading."""
    from ._dlpack import Tensor
    from ._staging import bounds_of, view_of

    if isinstance(array, Buffer):
        return array.read()
    view = view_of(array, what, None, False)
    if isinstance(view, Tensor):
        with Loans() as loans:
            return loans.open(Need(array, what))[0].read()
    _kernway.wait_for_writers(*bounds_of(view))
    return view


def settle() -> None:
    """Waits for the submitted launches that hold arrays, and brings their writes into those."""
    _kernway.finish_submissions()
