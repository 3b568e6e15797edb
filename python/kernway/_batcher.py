"""Many small requests, merged into few launches."""

from __future__ import annotations

import enum
from collections.abc import Generator, Iterable
from typing import TYPE_CHECKING, Any

from . import _kernway
from ._arrays import as_numpy
from ._buffer import Buffer
from ._errors import ArgumentError, ArgumentTypeError, Error
from ._event import until_ready
from ._jobs import as_kernel

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ._device import Duration, Target
    from ._kernel import Kernel
    from ._reports import BatcherStatistics, LaunchReport


class slot(enum.Enum):
    """The arguments of a batcher's kernel that change from launch to launch.

    - `input`: the requests' elements. Without an output, the kernel works on them in place.
    - `offsets`: where each request begins. With it there is an item for each request, not for each element.
    - `output`: a zeroed result for each item.
    - `output_per_element`: a zeroed result for each element.
    """

    input = "input"
    offsets = "offsets"
    output = "output"
    output_per_element = "output_per_element"


class Reply:
    """The one outcome of a request. `await reply` is like `get`. Dropping it does not cancel the request."""

    def __init__(self, native: _kernway.BatchReply, layout: _kernway.Layout) -> None:
        self._native = native
        self._layout = layout

    def get(self) -> NDArray[Any]:
        """Waits for the request's results, or raises its error. Ctrl-C cancels the request."""
        import numpy as np

        try:
            return np.frombuffer(self._native.results(), self._layout.dtype)
        except KeyboardInterrupt:
            self.cancel()
            raise

    def value(self) -> Any:
        """Like `get`, for a request with one result, such as a score."""
        results = self.get()
        if len(results) != 1:
            raise Error(f"value() needs a reply of one element, but this has {len(results)}; use get()")
        return results[0]

    def ready(self) -> bool:
        """Whether the request has its outcome."""
        return self._native.ready()

    def cancel(self) -> bool:
        """Makes `kw.CancelledError` the outcome. Returns False if the request already has one."""
        return self._native.cancel()

    def report(self) -> LaunchReport:
        """Waits, and tells of the launch that gave the outcome."""
        return self._native.report()

    def __await__(self) -> Generator[Any, None, NDArray[Any]]:
        yield from until_ready(self.ready, self.cancel).__await__()
        return self.get()


class Batcher:
    """Gives each request what a launch of its own would, but merges the requests of many threads.

    The kernel's arguments go by position or name. Each is one of `kw.slot`, or else is the same for all.
    A shared array is copied now; later batches see what is written to a shared `kw.Buffer`. The options are
    `max_delay`, `max_queued`, `when_full`, `max_batch_elements` and `when_unproven`. `with` closes it.
    """

    def __init__(self, kernel: Kernel, /, *arguments: Any, device: Target = None, **options: Any) -> None:
        native = as_kernel(kernel, "Batcher")._native
        parameters = [each for each in native.parameters if not each.variable]
        given = list(arguments)
        for parameter in parameters[len(given) :]:
            if parameter.name in options:
                given.append(options.pop(parameter.name))
        if len(given) != len(parameters):
            names = ", ".join(each.name for each in parameters)
            raise ArgumentTypeError(
                f"kernel {native.name}({names}) takes {len(parameters)} arguments, but got {len(given)}"
            )
        pairs = list(zip(parameters, given, strict=True))
        bound = [
            _bind(each, value, f"argument '{each.name}' of kernel '{native.name}'") for each, value in pairs
        ]
        self._native = _kernway.Batcher(device, native, bound, options)
        layouts = {value: each.layout for each, value in pairs if isinstance(value, slot)}
        self._input = layouts[slot.input]
        self._output = layouts.get(slot.output, layouts.get(slot.output_per_element, self._input))

    def submit(self, elements: Any, timeout: Duration | None = None) -> Reply:
        """Copies the elements. If `timeout` passes first, the outcome is `kw.TimeoutError`."""
        request = _elements_of(elements, self._input, "a request")
        return Reply(self._native.submit(request, timeout), self._output)

    def close(self) -> None:
        """Launches what is queued without further delay, and cancels later requests. It does not wait."""
        self._native.close()

    def statistics(self) -> BatcherStatistics:
        """Counts the requests and the launches."""
        return self._native.statistics()

    @property
    def batch_size(self) -> int:
        """The most requests that it merges."""
        return self._native.batch_size()

    def __enter__(self) -> Batcher:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def _elements_of(values: Any, layout: _kernway.Layout, what: str) -> NDArray[Any]:
    from ._dtypes import from_array, from_list

    if (
        isinstance(values, Iterable)
        and not hasattr(values, "__array__")
        and not hasattr(values, "__dlpack__")
    ):
        return from_list(list(values), layout, what)
    array = as_numpy(values, what)
    if array.ndim == 0:
        raise ArgumentTypeError(f"{what} must be an array or a list, but is a single {array.dtype}")
    return from_array(array, layout, what)


def _bind(parameter: _kernway.Parameter, value: Any, what: str) -> str | bytes | _kernway.Bytes | None:
    from ._dtypes import stored_as

    if isinstance(value, slot):
        if not parameter.is_buffer:
            raise ArgumentError(f"{what} is no buffer, so it cannot be a slot")
        return value.value
    if not parameter.is_buffer:
        return parameter.layout.pack(value, what)
    if value is None:
        return None
    if not isinstance(value, Buffer):
        return Buffer(_elements_of(value, parameter.layout, what))._bytes
    if stored_as(value.dtype, value.shape, parameter.layout, what) != value.dtype:
        raise ArgumentTypeError(f"{what} must hold {parameter.layout.dtype}, but holds {value.dtype}")
    return value._bytes
