"""One call of an algorithm: its arrays, where it runs, and the steps that many algorithms share."""

from __future__ import annotations

import contextlib
import math
import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._arrays import Loans, Need, as_numpy, describe
from .._buffer import Buffer
from .._dtypes import is_bfloat16
from .._errors import ArgumentError, ArgumentTypeError
from .._kernway import algorithms as native
from .elements import NUMBER, DType, Shape, column, kind_of, moved, moved_type, require_kind
from .functions import conversion
from .targets import Where, native_target

#: A kw.Buffer, a NumPy array, anything with DLPack or the buffer protocol, or a list.
Array = Any

_DLPACK_CPU = 1


@dataclass(frozen=True)
class Input:
    """An array that has been looked at, but is not yet borrowed."""

    array: Array
    what: str
    dtype: DType
    shape: Shape

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_on_host(self) -> bool:
        return isinstance(self.array, np.ndarray)

    def with_array(self, array: np.ndarray[Any, Any]) -> Input:
        return replace(self, array=array, dtype=array.dtype, shape=array.shape)

    def broadcast_to(self, shape: Shape) -> Input:
        if self.shape == shape:
            return self
        try:
            return self.with_array(np.broadcast_to(as_numpy(self.array, self.what), shape))
        except ValueError:
            raise ArgumentError(f"{self.what} has the shape {self.shape}, but must have {shape}") from None


class Call:
    """Its buffers are dense, in C order."""

    def __init__(self, name: str, device: Where) -> None:
        self.name = name
        self.target = native_target(device)
        #: What the algorithm returns, once `writing` has ended.
        self.result: Any = None

    def refusal(self, problem: str) -> ArgumentError:
        return ArgumentError(f"{self.name}: {problem}")

    def look(self, array: Array, name: str, kinds: str | None = None) -> Input:
        """An input, whose dtype must be of one of these kinds."""
        what = f"{self.name}: '{name}'"
        stays = isinstance(array, Buffer) or (
            hasattr(array, "__dlpack_device__") and array.__dlpack_device__()[0] != _DLPACK_CPU
        )
        if stays:
            found = Input(array, what, *describe(array, what))
        else:
            if isinstance(array, list | tuple | range) and len(array) == 0 and kinds and "f" not in kinds:
                array = np.zeros(0, np.int64)
            host = as_numpy(array, what)
            if not host.dtype.isnative:
                host = host.astype(host.dtype.newbyteorder("="))
            found = Input(host, what, host.dtype, host.shape)
        if kinds:
            require_kind(found.dtype, kinds, what)
        return found

    def look_at_output(self, out: Array) -> Input:
        what = f"{self.name}: 'out'"
        if isinstance(out, list | tuple | range):
            raise ArgumentTypeError(
                f"{what} must be an array that can be written, not a {type(out).__name__}"
            )
        return Input(out, what, *describe(out, what))

    def integer(self, given: Any, name: str, least: int | None = 0) -> int:
        try:
            number = operator.index(given)
        except TypeError:
            raise ArgumentTypeError(
                f"{self.name}: '{name}' must be one integer, not {type(given).__name__}"
            ) from None
        if least is not None and not least <= number < 2**64:
            raise self.refusal(f"'{name}' is {number}, but must be at least {least} and below 2**64")
        return number

    def axis(self, given: object, shape: Shape) -> int:
        """Counted from 0."""
        axis = self.integer(given, "axis", None)
        if not -len(shape) <= axis < len(shape):
            raise self.refusal(f"an array of the shape {shape} has no axis {axis}")
        return axis % len(shape)

    def choice(self, given: object, name: str, choices: Sequence[str]) -> str:
        if not isinstance(given, str) or given not in choices:
            raise self.refusal(f"'{name}' is {given!r}, but must be one of {', '.join(map(repr, choices))}")
        return given

    @contextlib.contextmanager
    def reading(self, *inputs: Input) -> Iterator[Sequence[Buffer]]:
        """Borrows the inputs."""
        with Loans() as loans:
            yield loans.open(*(Need(given.array, given.what) for given in inputs))

    @contextlib.contextmanager
    def writing(
        self,
        *inputs: Input,
        out: Array,
        shape: Shape,
        dtype: DType,
        in_place: bool = False,
        keeps: bool = False,
    ) -> Iterator[Sequence[Buffer]]:
        """Borrows the inputs, and adds a buffer to fill, which overlaps none unless it is one and `in_place`.

        If it `keeps`, that starts with the contents of `out`.
        """
        if out is None:
            with self.reading(*inputs) as buffers:
                self.result = Buffer.zeros(shape, dtype)
                yield (*buffers, self.result)
            return
        wanted = self.look_at_output(out)
        if wanted.dtype != dtype:
            raise ArgumentTypeError(f"{wanted.what} has the dtype {wanted.dtype}, but the result has {dtype}")
        if wanted.shape != shape:
            raise ArgumentError(f"{wanted.what} has the shape {wanted.shape}, but the result has {shape}")
        with Loans() as loans:
            needs = [Need(given.array, given.what) for given in inputs]
            *buffers, final = loans.open(*needs, Need(out, wanted.what, writes=True))
            is_direct = all(
                not moved(final).overlaps(moved(buffer)) or (in_place and are_same(final, buffer))
                for buffer in buffers
            )
            output = final if is_direct else Buffer.zeros(shape, dtype)
            if keeps:
                self.copy(final, output)
            yield (*buffers, output)
            self.copy(output, final)
        self.result = out

    def copy(self, source: Buffer, destination: Buffer) -> None:
        """Converts numbers if the dtypes differ."""
        if source.dtype != destination.dtype:
            function = conversion(source.dtype, destination.dtype, self.name)
            native.transform(self.target, [column(source)], column(destination), function)
        elif not are_same(source, destination):
            element = moved_type(source.dtype)
            function = native.Function.of_column([element], 0, element)
            native.transform(self.target, [moved(source)], moved(destination), function)

    def copied(self, source: Buffer, dtype: DType | None = None) -> Buffer:
        duplicate = Buffer.zeros(source.shape, source.dtype if dtype is None else dtype)
        self.copy(source, duplicate)
        return duplicate

    def converted(self, source: Buffer, dtype: DType) -> Buffer:
        return source if source.dtype == dtype else self.copied(source, dtype)

    @contextlib.contextmanager
    def staged(self, output: Buffer, dtype: DType) -> Iterator[Buffer]:
        """A buffer of this dtype, whose contents end up in `output`."""
        stage = output if output.dtype == dtype else Buffer.zeros(output.shape, dtype)
        yield stage
        self.copy(stage, output)

    def transposed(self, source: Buffer, rows: int, output: Buffer | None = None) -> Buffer:
        """Takes the source as a matrix of that many rows, which is not empty."""
        columns = source.size // rows
        if output is None:
            if 1 in (rows, columns):
                return source
            output = Buffer.zeros((columns, rows), source.dtype)
        native.transpose(self.target, moved(source), native.MatrixShape(rows, columns), moved(output))
        return output

    def lines(self, source: Buffer, axis: int) -> Buffer:
        """The runs along an axis, one after another, in the order of the later axes and then the earlier."""
        return self.transposed(source, math.prod(source.shape[: axis + 1]))

    @contextlib.contextmanager
    def by_lines(self, output: Buffer, axis: int) -> Iterator[Buffer]:
        """A buffer to fill in the order of `lines`, whose contents end up in `output`."""
        inner = math.prod(output.shape[axis + 1 :])
        if inner in (1, output.size):
            yield output
            return
        stage = Buffer.zeros(output.size, output.dtype)
        yield stage
        self.transposed(stage, inner, output)


def are_same(one: Buffer, other: Buffer) -> bool:
    """Whether they are the same elements."""
    return one.dtype.itemsize == other.dtype.itemsize and moved(one).coincides(moved(other))


def as_dtype(given: Input, dtype: DType) -> Input:
    """Converts numbers that lie on the host, which compiles nothing. Call.converted does the rest."""
    is_plain = kind_of(given.dtype) in NUMBER and not is_bfloat16(given.dtype) and not is_bfloat16(dtype)
    return given.with_array(given.array.astype(dtype, copy=False)) if given.is_on_host and is_plain else given


def part(buffer: Buffer, first: int, count: int) -> Buffer:
    """A view of some elements, counted in C order."""
    return buffer.reshape(buffer.size)._rows(slice(first, first + count))
