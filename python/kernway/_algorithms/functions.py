"""What stands in for C++'s callables: operators by name, and expressions as text."""

from __future__ import annotations

import difflib
import functools
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._buffer import Buffer
from .._errors import ArgumentError, ArgumentTypeError
from .._kernway import algorithms as native
from .elements import (
    BOOL,
    INT64,
    NUMBER,
    REAL,
    DType,
    column,
    element_type,
    kind_of,
    plain,
    promoted,
    real_dtype,
    require_kind,
    spelling,
    value,
)

Function = str | Callable[..., Any]

_INPUT_NAMES = ("x", "y")
_NUMBERS = tuple(
    np.dtype(code)
    for code in ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]
)


@dataclass(frozen=True)
class Operator:
    """A function of two numbers of one type."""

    name: str
    text: str
    kinds: str
    identity: int | None
    #: The library's own form, which is faster in a reduction, and the kinds for which it is the same.
    built_in: native.Operator
    built_in_kinds: str
    #: What NumPy and Python call it.
    twins: tuple[object, ...]

    @property
    def is_logical(self) -> bool:
        return self.name.startswith("logical")


_OWN = native.Operator
_OPERATORS = (
    Operator("plus", "x + y", NUMBER, 0, _OWN.plus, REAL, ("sum", np.add, operator.add)),
    Operator("multiplies", "x * y", NUMBER, 1, _OWN.multiplies, REAL, ("prod", np.multiply, operator.mul)),
    Operator("minimum", "x < y || x != x ? x : y", REAL, None, _OWN.minimum, "biu", ("min", np.minimum, min)),
    Operator("maximum", "x > y || x != x ? x : y", REAL, None, _OWN.maximum, "biu", ("max", np.maximum, max)),
    Operator("fmin", "kw::Minimum{}(x, y)", REAL, None, _OWN.minimum, REAL, (np.fmin,)),
    Operator("fmax", "kw::Maximum{}(x, y)", REAL, None, _OWN.maximum, REAL, (np.fmax,)),
    Operator("bit_and", "x & y", "biu", -1, _OWN.bit_and, "biu", (np.bitwise_and, operator.and_)),
    Operator("bit_or", "x | y", "biu", 0, _OWN.bit_or, "biu", (np.bitwise_or, operator.or_)),
    Operator("bit_xor", "x ^ y", "biu", 0, _OWN.bit_xor, "biu", (np.bitwise_xor, operator.xor)),
    Operator("logical_and", "x && y", REAL, 1, _OWN.bit_and, "b", (np.logical_and,)),
    Operator("logical_or", "x || y", REAL, 0, _OWN.bit_or, "b", (np.logical_or,)),
)


def hint(name: str, known: Sequence[str]) -> str:
    """Names the nearest, or else all."""
    nearest = difflib.get_close_matches(name, known, 1)
    return f"did you mean {nearest[0]!r}?" if nearest else f"there are {', '.join(known)}"


def _words_of(text: str) -> set[str]:
    return set(re.findall(r"\b[^\W\d]\w*", text))


def operator_of(function: object, what: str) -> Operator | None:
    """None for an expression."""
    for known in _OPERATORS:
        if any(type(function) is type(twin) and function == twin for twin in (known.name, *known.twins)):
            return known
    names = [known.name for known in _OPERATORS]
    if not isinstance(function, str):
        raise ArgumentTypeError(
            f"{what}: a device cannot call {function!r}; give a C++ expression such as 'x * 2' as a string, "
            f"or one of {', '.join(names)}"
        )
    if function.isidentifier() and function not in (*_INPUT_NAMES, "true", "false"):
        raise ArgumentError(f"{what}: {function!r} is no operator; {hint(function, names)}")
    return None


def require_used(bound: Mapping[str, object], functions: Sequence[object], what: str) -> None:
    """A keyword that no expression mentions is a mistake."""
    words = set().union(*(_words_of(text) for text in functions if isinstance(text, str)))
    for name in bound:
        if name in _INPUT_NAMES:
            raise ArgumentTypeError(f"{what}: {name!r} names an input, so a value cannot have that name")
        if name not in words:
            nearest = difflib.get_close_matches(
                name, [*words, "device", "dtype", "out", "axis", "initial"], 1
            )
            advice = f"; did you mean {nearest[0]!r}?" if nearest and nearest[0] != name else ""
            raise ArgumentTypeError(
                f"{what} has no option {name!r}, and no expression uses that name{advice}"
            )


def _bound_dtype(given: object, inputs: Sequence[DType], what: str) -> DType:
    """It never depends on the value, so that a new one compiles nothing."""
    if isinstance(given, np.generic | np.ndarray) and given.shape == ():
        require_kind(given.dtype, NUMBER, what)
        return given.dtype.newbyteorder("=")
    if not isinstance(given, int | float | complex):
        raise ArgumentTypeError(f"{what} must be one number, not {type(given).__name__}")
    if isinstance(given, bool):
        return BOOL
    numbers = [dtype for dtype in inputs if kind_of(dtype) != "V"]
    common = real_dtype(promoted(*numbers)) if numbers else INT64
    if kind_of(common) == "f":
        return promoted(common, np.dtype(np.complex64)) if isinstance(given, complex) else common
    return common if isinstance(given, int) and common == np.uint64 else np.dtype(type(given))


class _Reader:
    """Writes C++ that reads elements out of the library's arguments."""

    def __init__(self, words: set[str], what: str) -> None:
        self.words = words
        self.what = what
        self.structs: list[str] = []
        self.numbers: list[DType] = []

    def read(self, argument: str, dtype: DType, offset: int = 0) -> tuple[str, str]:
        """The type and the expression. A record has only the fields that the text mentions."""
        if dtype.names is not None and kind_of(dtype) == "V":
            assert dtype.fields is not None
            members = {
                name: self.read(argument, dtype.fields[name][0], offset + dtype.fields[name][1])
                for name in dtype.names
                if name in self.words
            }
            name = f"Record{len(self.structs)}"
            self.structs.append(
                f"struct {name} {{ {''.join(f'{t} {m}; ' for m, (t, _) in members.items())}}};"
            )
            return name, f"{name}{{{', '.join(text for _, text in members.values())}}}"
        require_kind(dtype.base, NUMBER, f"{self.what}: what the expression reads")
        self.numbers.append(dtype.base)
        name = spelling(dtype.base)
        for length in reversed(dtype.shape):
            name = f"std::array<{name}, {length}>"
        return name, f"library::part_of<{name}, {offset}>({argument})"


class Expression:
    """C++ text in terms of `x`, `y` and bound values, for inputs of certain dtypes."""

    def __init__(
        self,
        text: str,
        inputs: Sequence[DType],
        what: str,
        bound: Mapping[str, object] | None = None,
        operands: DType | None = None,
    ) -> None:
        """The inputs are first converted to `operands`, if that is given."""
        self._inputs = tuple(inputs)
        self._what = what
        words = _words_of(text)
        reader = _Reader(words, what)
        passed = {}
        for i, dtype in enumerate(inputs):
            read = reader.read(f"a{i}", dtype)[1]
            passed[_INPUT_NAMES[i]] = (
                read if operands is None else f"static_cast<{spelling(operands)}>({read})"
            )
        numbers = list(reader.numbers)
        self._values: list[native.Value] = []
        self._value_dtypes: list[DType] = []
        for name, original in sorted((bound or {}).items()):
            if name in words:
                given = plain(original, f"{what}: {name!r}")
                dtype = _bound_dtype(given, numbers, f"{what}: {name!r}")
                passed[name] = reader.read(f"b{len(self._values)}", dtype)[1]
                self._values.append(value(given, dtype, f"{what}: {name!r}"))
                self._value_dtypes.append(dtype)
        parameters = ", ".join(f"const auto& {name}" for name in passed)
        # Unlike the standard ones, these take numbers of two types.
        extremes = "".join(
            f" const auto {name} = [](auto a, auto b) {{ "
            f"return std::{name}<common_type_t<decltype(a), decltype(b)>>(a, b); }};"
            for name in sorted(words & {"min", "max"})
        )
        # The text has lines of its own, which is what a diagnostic then quotes.
        self._prelude = (
            f"using namespace std; {' '.join(reader.structs)}{extremes}\n"
            f"const auto compute = [&] {{ return [&]({parameters}) {{ return (\n{text}\n"
            f");\n}}({', '.join(passed.values())}); }};\n"
        )

    def function(self, result: DType) -> native.Function:
        """The expression, converted to `result`."""
        converted = f"static_cast<{spelling(result)}>(compute())"
        if result.kind == "c":
            converted = f"library::part_of<Result, 0>({converted})"
        return _text_function(self._inputs, result, f"{self._prelude}return {converted};", self._values)

    def dtype(self) -> DType:
        """Its type in C++."""
        dtype = _type_of_expression(self._prelude, self._inputs, tuple(self._value_dtypes))
        if dtype is None:
            raise ArgumentTypeError(f"{self._what}: the expression must give one number")
        return dtype


def _text_function(
    inputs: Sequence[DType], result: DType, body: str, values: Sequence[native.Value] = ()
) -> native.Function:
    return native.Function.of_text(
        [element_type(dtype) for dtype in inputs], element_type(result), body, values
    )


@functools.lru_cache(maxsize=1024)
def _type_of_expression(prelude: str, inputs: tuple[DType, ...], bound: tuple[DType, ...]) -> DType | None:
    """Only the compiler knows, so a kernel of one item reports it, without evaluating the expression."""
    body = (
        f"{prelude}using T = decltype(compute()); "
        "if constexpr (std::is_same_v<T, bool>) return 0; "
        "else if constexpr (std::is_integral_v<T>) "
        "return (std::is_signed_v<T> ? 1 : 5) + (sizeof(T) > 1) + (sizeof(T) > 2) + (sizeof(T) > 4); "
    )
    bfloat16 = [dtype for dtype in (*inputs, *bound) if kind_of(dtype) == "f" and dtype.kind != "f"]
    # Naming a complex type makes the kernel include its header, which is slow.
    numbers = [*(n for n in _NUMBERS if n.kind != "c" or "complex" in prelude), *bfloat16[:1]]
    for code, dtype in enumerate(numbers):
        if kind_of(dtype) in "fc":
            body += f"else if constexpr (std::is_same_v<T, {spelling(dtype)}>) return {code}; "
    values = [native.Value(element_type(dtype), bytes(dtype.itemsize)) for dtype in bound]
    answer = Buffer.zeros(1, INT64)
    native.transform(
        native.Target.of("cpu"),
        [column(Buffer.zeros(1, dtype)) for dtype in inputs],
        column(answer),
        _text_function(inputs, INT64, f"{body}else return -1;", values),
    )
    code = int(answer.read()[0])
    return None if code < 0 else numbers[code]


def conversion(given: DType, wanted: DType, what: str) -> native.Function:
    """From one number to another."""
    if given == wanted or "c" not in (given.kind, wanted.kind):
        return native.Function.of_column([element_type(given)], 0, element_type(wanted))
    if wanted.kind != "c":
        raise ArgumentTypeError(f"{what}: {wanted} would drop the imaginary parts of {given}")
    return Expression("x", [given], what).function(wanted)


def field(records: DType, name: str) -> native.Function:
    """A field that is a real number."""
    assert records.fields is not None
    dtype, offset = records.fields[name][:2]
    return _text_function([records], dtype, f"return library::part_of<Result, {offset}>(a0);")
