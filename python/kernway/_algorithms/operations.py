"""The associative operation of a reduction or a scan."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._errors import ArgumentError
from .._kernway import algorithms as native
from .elements import (
    BOOL,
    INT64,
    NUMBER,
    DType,
    element_type,
    kind_of,
    number_dtype,
    require_kind,
    scalar,
    summed_as,
)
from .functions import Expression, Function, operator_of


class Operation:
    """Results have `dtype`, and are computed in `total`."""

    def __init__(
        self, function: Function, elements: DType, dtype: object, name: str, bound: Mapping[str, object]
    ) -> None:
        self._name = name
        self._operator = known = operator_of(function, name)
        what = f"{name}: the input of {known.name!r}" if known else f"{name}: the input"
        require_kind(elements, known.kinds if known else NUMBER, what)
        can_grow = known is None or known.name in ("plus", "multiplies")
        if dtype is not None:
            self.dtype = number_dtype(dtype, f"{name}: 'dtype'")
            require_kind(self.dtype, known.kinds if known else NUMBER, f"{name}: the result")
        elif can_grow and kind_of(elements) in "biu":
            self.dtype = np.dtype(np.uint64) if elements.kind == "u" else INT64
        else:
            self.dtype = BOOL if known and known.is_logical else elements
        self.total = BOOL if known and known.is_logical else summed_as(self.dtype)
        if known and kind_of(self.total) in known.built_in_kinds:
            self.function = native.Function.of_operator(known.built_in, element_type(self.total))
        else:
            text = known.text if known else str(function)
            self.function = Expression(text, [self.total] * 2, name, bound).function(self.total)

    @property
    def commutes(self) -> bool:
        """All operators do, but an expression need not."""
        return self._operator is not None

    def start(self, initial: object, occasion: str) -> np.ndarray[Any, Any]:
        """`initial`, or else the value that changes nothing."""
        if initial is not None:
            return scalar(initial, self.total, f"{self._name}: 'initial'")
        if self._operator is None or self._operator.identity is None:
            operation = repr(self._operator.name) if self._operator else "an expression"
            raise ArgumentError(f"{self._name}: {operation} has no identity, so {occasion} needs initial=")
        return np.array(self._operator.identity).astype(self.total)
