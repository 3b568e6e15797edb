"""kw.Kernel."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

from . import _kernway
from ._event import Event

if TYPE_CHECKING:
    import numpy as np

    from ._module import Module


class Kernel(_kernway.Caller):
    """One kernel of a module. Calling it runs the kernel, waits, and updates the arrays in place.

    Arguments go by position or by name. The call's own keywords are:

    - `items`: how many items run, as a number or a tuple of up to three.
    - `group`: the items in a group; by default the runtime chooses.
    - `shared`: the bytes of dynamic shared memory.
    - `device`: a name, a Device, a Queue or a Bridge; by default the card of the arrays, or else the best.
    - `timeout`: seconds or a timedelta, after which the kernel is stopped with kw.TimeoutError.
    """

    def __init__(self, native: _kernway.Kernel, module: Module, key: str) -> None:
        super().__init__(native)
        self._native, self._module, self._key = native, module, key
        self.__name__ = native.name
        self.__doc__ = f"{self._declaration()}\n\n    {Kernel.__doc__}"

    @property
    def name(self) -> str:
        """Qualified, and with its template arguments."""
        return self._native.name

    @property
    def dtypes(self) -> dict[str, np.dtype[Any]]:
        """By parameter: the dtype of its value, or of its elements."""
        return {each.name: each.layout.dtype for each in self._native.parameters if not each.variable}

    def submit(self, /, *arguments: Any, **keywords: Any) -> Event:
        """Like a call, but returns without waiting. Leave the arrays alone until the event is ready."""
        return Event(*self._submit(arguments, keywords))

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.getitem, (self._module, self._key)

    def __repr__(self) -> str:
        return f"<kernway.Kernel {self._declaration()}>"

    def _declaration(self) -> str:
        def spell(parameter: _kernway.Parameter) -> str:
            start = "const " if parameter.is_buffer and parameter.is_const else ""
            return f"{start}{parameter.layout.name}{'[]' if parameter.is_buffer else ''} {parameter.name}"

        declared = (spell(each) for each in self._native.parameters if not each.variable)
        return f"{self.name}({', '.join(declared)})"
