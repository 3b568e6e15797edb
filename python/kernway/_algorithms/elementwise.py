"""Algorithms that treat each element by itself."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._errors import ArgumentTypeError
from .._kernway import algorithms as native
from .calls import Array, Call, Input
from .elements import (
    BOOL,
    DType,
    column,
    kind_of,
    loses_kind,
    moved,
    moved_type,
    number_dtype,
    promoted,
    require_kind,
    scalar,
)
from .functions import Expression, operator_of, require_used
from .targets import Where


def fill(out: Array, value: object, *, device: Where = None) -> Any:
    """Sets every element of `out` to `value`, and returns `out`."""
    call = Call("fill", device)
    wanted = call.look_at_output(out)
    with call.writing(out=out, shape=wanted.shape, dtype=wanted.dtype) as (output,):
        element = scalar(value, wanted.dtype, "fill: 'value'").tobytes()
        native.fill(call.target, moved(output), native.Value(moved_type(wanted.dtype), element))
    return out


class Mapper:
    """The arguments `x, function` or `x, y, function`, with the arrays broadcast together."""

    def __init__(self, call: Call, arguments: Sequence[Any], bound: Mapping[str, object]) -> None:
        if len(arguments) not in (2, 3) or any(isinstance(array, str) for array in arguments[:-1]):
            raise ArgumentTypeError(
                f"{call.name} takes one or two arrays, and then one function, by position"
            )
        *arrays, self._function = arguments
        self._name = call.name
        self._bound = bound
        self._operator = operator_of(self._function, call.name)
        inputs = [call.look(array, name) for array, name in zip(arrays, "xy", strict=False)]
        if len(inputs) == 2:
            inputs = [_beside(inputs[i], arrays[i], inputs[1 - i].dtype) for i in range(2)]
        try:
            self.shape = np.broadcast_shapes(*(given.shape for given in inputs))
        except ValueError:
            raise call.refusal(
                f"the shapes {inputs[0].shape} and {inputs[1].shape} do not broadcast"
            ) from None
        self.inputs = [given.broadcast_to(self.shape) for given in inputs]
        self._dtypes = [given.dtype for given in inputs]
        if self._operator:
            if len(inputs) != 2:
                raise ArgumentTypeError(f"{call.name}: {self._operator.name!r} takes two arrays")
            for given in inputs:
                require_kind(given.dtype, self._operator.kinds, f"{given.what} of {self._operator.name!r}")
            require_kind(self.dtype(), self._operator.kinds, f"{call.name}: the inputs' common type")

    def dtype(self) -> DType:
        """Of the results, unless another is asked for."""
        if self._operator is None:
            return Expression(self._function, self._dtypes, self._name, self._bound).dtype()
        return BOOL if self._operator.is_logical else promoted(*self._dtypes)

    def function(self, result: DType) -> native.Function:
        """An operator works in the wider of its inputs' type and the result's."""
        if self._operator is None:
            return Expression(self._function, self._dtypes, self._name, self._bound).function(result)
        operands = self.dtype()
        if "c" in self._operator.kinds:
            operands = promoted(operands, result)
        return Expression(self._operator.text, self._dtypes, self._name, operands=operands).function(result)


def _beside(given: Input, original: Any, other: DType) -> Input:
    """A Python number takes the other input's dtype where it can, as in NumPy."""
    if type(original) not in (int, float, complex) or kind_of(other) == "V":
        return given
    dtype = other if not loses_kind(given.dtype, other) else np.result_type(other, original)
    return given.with_array(scalar(original, dtype, given.what))


def dtype_of_output(call: Call, out: Array, natural: DType) -> DType:
    """That of `out`, which may be narrower than the results but not of a lesser kind."""
    wanted = call.look_at_output(out)
    if kind_of(wanted.dtype) == "V" or loses_kind(natural, wanted.dtype):
        raise ArgumentTypeError(
            f"{wanted.what} has the dtype {wanted.dtype}, but the results have {natural}; "
            "say dtype= to convert them"
        )
    return wanted.dtype.newbyteorder("=")


def transform(
    *arguments: Any, dtype: object = None, out: Array = None, device: Where = None, **bound: complex
) -> Any:
    """`transform(x, function)` or `transform(x, y, function)`: the function of each element, or pair.

    The function is an operator's name, or a C++ expression of `x`, `y` and the further keywords:
    `transform(prices, "x * (1 + rate)", rate=0.2)`. The result has its type,
    unless `dtype` or `out` has another.
    """
    call = Call("transform", device)
    mapper = Mapper(call, arguments, bound)
    require_used(bound, arguments[-1:], call.name)
    if dtype is not None:
        result = number_dtype(dtype, "transform: 'dtype'")
    else:
        result = mapper.dtype() if out is None else dtype_of_output(call, out, mapper.dtype())
    function = mapper.function(result)
    with call.writing(*mapper.inputs, out=out, shape=mapper.shape, dtype=result, in_place=True) as buffers:
        native.transform(
            call.target, [column(buffer) for buffer in buffers[:-1]], column(buffers[-1]), function
        )
    return call.result
