"""Random numbers that depend only on a distribution, a seed and an index."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .._errors import ArgumentTypeError
from .._kernway import algorithms as native
from .calls import Array, Call
from .elements import INTEGER, column, is_short_float, kind_of, value
from .targets import Where


@dataclass(frozen=True)
class RandomBits:
    """Any value of an integer dtype."""


@dataclass(frozen=True)
class UniformInteger:
    """Integers from `min` to `max` inclusive, without bias."""

    min: int
    max: int


@dataclass(frozen=True)
class UniformReal:
    """Floats from `low` up to but without `high`."""

    low: float = 0
    high: float = 1


@dataclass(frozen=True)
class Normal:
    """Floats from the normal distribution."""

    mean: float = 0
    deviation: float = 1


_LAWS = {
    RandomBits: native.Law.bits,
    UniformInteger: native.Law.uniform_integer,
    UniformReal: native.Law.uniform_real,
    Normal: native.Law.normal,
}


def fill_random(
    out: Array,
    distribution: RandomBits | UniformInteger | UniformReal | Normal,
    seed: int,
    offset: int = 0,
    *,
    device: Where = None,
) -> Any:
    """Fills `out` with the seed's numbers from index `offset` on, and returns it."""
    call = Call("fill_random", device)
    law = _LAWS.get(type(distribution))
    if law is None:
        raise ArgumentTypeError(
            "fill_random: 'distribution' must be a kw.RandomBits, kw.UniformInteger, kw.UniformReal or "
            f"kw.Normal, not {distribution!r}"
        )
    wanted = call.look_at_output(out)
    gives_floats = isinstance(distribution, UniformReal | Normal)
    if kind_of(wanted.dtype) not in ("f" if gives_floats else INTEGER) or is_short_float(wanted.dtype):
        gives = "float32 or float64" if gives_floats else "integers"
        raise ArgumentTypeError(
            f"{wanted.what} has the dtype {wanted.dtype}, but {distribution} gives {gives}"
        )
    parameters = vars(distribution) or {"min": 0, "max": 0}
    first, second = (
        value(given, wanted.dtype, f"fill_random: '{name}'") for name, given in parameters.items()
    )
    place = call.integer(seed, "seed"), call.integer(offset, "offset")
    with call.writing(out=out, shape=wanted.shape, dtype=wanted.dtype) as (output,):
        native.fill_random(call.target, column(output), law, first, second, *place)
    return out
