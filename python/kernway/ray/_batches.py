"""What Ray's workers run for map_kernel."""

from __future__ import annotations

import functools
import math
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import ray
from numpy.typing import NDArray
from ray.exceptions import UserCodeException

from .. import _kernway
from .._device import Device, devices
from .._errors import ArgumentError, Error, UnsupportedError
from ._columns import array_of, column_of

_THREADS = "KERNWAY_THREADS"


@dataclass(frozen=True)
class Constant:
    value: Any


@dataclass(frozen=True)
class RowCount:
    pass


@dataclass(frozen=True)
class Column:
    parameter: str
    name: str
    is_written: bool
    # Of one row, if the column is a new one.
    new_shape: tuple[int, ...] | None

    def check_among(self, names: list[str]) -> None:
        if self.new_shape is None and self.name not in names:
            other = "outputs" if self.is_written else "constants"
            raise ArgumentError(
                f"the data has no column {self.name!r} for the parameter {self.parameter!r}, only "
                f"{', '.join(map(repr, names))}; name it in columns or in {other}"
            )


@dataclass(frozen=True)
class Plan:
    """A kernel's code, and where each of its arguments comes from."""

    image: bytes
    arguments: list[Constant | RowCount | Column]
    variables: dict[str, NDArray[Any]]
    items: Callable[[int], Any] | None
    # None is the GPU that Ray has given the worker.
    device: str | None
    call_options: dict[str, Any]

    def run(self, batch: Any) -> Iterator[Any]:
        """Ray hides a plain function's exceptions in one of its own, but not a generator's."""
        try:
            result = self._apply(batch)
        except Error as error:
            raise _as_users_error(error) from None
        yield result

    def _apply(self, batch: Any) -> Any:
        kernel = _kernel_in(self.image)
        for name, values in self.variables.items():
            if (variable := kernel.variable(name)) is not None:
                variable.write(values)
        columns = [each for each in self.arguments if isinstance(each, Column)]
        updated = {each.name for each in columns if each.is_written and each.new_shape is None}
        # Parameters with the same column share one array, as they would in a call.
        given: dict[str, NDArray[Any]] = {}
        made: dict[str, NDArray[Any]] = {}
        arguments = []
        for source, parameter in zip(self.arguments, kernel.parameters, strict=False):
            if not isinstance(source, Column):
                arguments.append(source.value if isinstance(source, Constant) else batch.num_rows)
            elif source.new_shape is not None:
                made[source.name] = np.zeros((batch.num_rows, *source.new_shape), parameter.layout.dtype)
                arguments.append(made[source.name])
            else:
                source.check_among(batch.column_names)
                if source.name not in given:
                    array = array_of(batch[source.name], f"the column {source.name!r}")
                    given[source.name] = array.copy() if source.name in updated else array
                arguments.append(given[source.name])

        items = batch.num_rows if self.items is None else self.items(batch.num_rows)
        _kernway.Caller(kernel)(*arguments, items=items, device=_open(self.device), **self.call_options)

        results = {name: column_of(given[name], batch[name].type) for name in updated}
        for name, column in (results | {name: column_of(array) for name, array in made.items()}).items():
            place = batch.schema.get_field_index(name)
            batch = batch.append_column(name, column) if place < 0 else batch.set_column(place, name, column)
        # What pandas has noted there describes the former columns.
        return batch.replace_schema_metadata()


class Worker:
    """An actor keeps its device open between batches."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan

    def __call__(self, batch: Any) -> Iterator[Any]:
        yield from self._plan.run(batch)


@functools.lru_cache(maxsize=8)
def _kernel_in(image: bytes) -> _kernway.Kernel:
    return _kernway.open_image(image)[0][0]


@functools.cache
def _open(name: str | None) -> Device:
    """A node runs many workers, so each gets as many threads as Ray has given it processors."""
    if _THREADS in os.environ:
        return _find(name)
    processors = ray.get_runtime_context().get_assigned_resources().get("CPU", 1)
    os.environ[_THREADS] = str(max(math.floor(processors), 1))
    try:
        return _find(name)
    finally:
        # Ray may use this process for a silo next, which would inherit it.
        del os.environ[_THREADS]


def _find(name: str | None) -> Device:
    if name is not None:
        return Device(name)
    for device in devices():
        if device.capabilities.device_type != "cpu":
            return device
    raise UnsupportedError("Ray has given this worker a GPU, but Kernway finds none; see `kernway devices`")


def _as_users_error(error: Error) -> Exception:
    """Ray reports any other exception as a bug of its own.

    It raises an instance of a further subclass in the caller, and that has only its classes' attributes.
    """
    kind = type(
        type(error).__name__, (type(error), UserCodeException), vars(error) | {"__module__": "kernway"}
    )
    made: Exception = kind(*error.args)
    return made
