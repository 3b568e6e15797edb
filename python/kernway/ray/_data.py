"""A kernel over a Ray Data set."""

from __future__ import annotations

import copy
import operator
import reprlib
from collections.abc import Callable, Iterable, Mapping
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from .. import _kernway
from .._arrays import as_numpy
from .._errors import ArgumentError, ArgumentTypeError, UnsupportedError
from .._kernel import Kernel
from ._connection import require_ray

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from ray.data import Dataset

    from ._batches import Column, Constant, RowCount

_RAYS_OPTIONS = [
    "accelerator_type",
    "compute",
    "label_selector",
    "memory",
    "num_cpus",
    "resources",
    "runtime_env",
]


def map_kernel(
    dataset: Dataset,
    kernel: Kernel,
    constants: Mapping[str, Any] | None = None,
    *,
    outputs: str | Iterable[str] | Mapping[str, int | tuple[int, ...]] = (),
    columns: Mapping[str, str] | None = None,
    row_count: str | None = None,
    items: Callable[[int], int | tuple[int, ...]] | None = None,
    group: int | tuple[int, ...] | None = None,
    shared: int | None = None,
    timeout: float | timedelta | None = None,
    batch_size: int | None = None,
    gpus: float = 0,
    device: str | None = None,
    **ray_options: Any,
) -> Dataset:
    """A data set in which the kernel has run over each batch of `dataset`, with an item for each row.

    A parameter takes its value from `constants`, gets the batch's number of rows if it is `row_count`, or
    else takes the column of its name, or the one that `columns` names for it. Columns that the kernel writes
    are replaced in the result. `outputs` names the parameters that become new columns, and may give the shape
    of a row for each. `items` is a function of the number of rows. Each worker asks Ray for `gpus`.
    The work is done when the result is consumed. docs/ray-data.md has the rest.
    """
    try:
        import ray.data

        from ._batches import Column, Plan, Worker
    except ImportError as error:
        raise UnsupportedError(f"map_kernel needs Ray Data: pip install 'kernway[ray]' ({error})") from error

    require_ray()
    _check(dataset, ray.data.Dataset, "dataset", "a ray.data.Dataset")
    _check(kernel, Kernel, "kernel", "a kw.Kernel")
    _check(device, str | None, "device", "a name, which each worker opens")
    _check(batch_size, int | None, "batch_size", "a number of rows")
    _check(gpus, int | float, "gpus", "a number")
    if items is not None and not callable(items):
        raise ArgumentTypeError(f"items must be a function of a batch's rows, but is {reprlib.repr(items)}")
    if not gpus >= 0 or (batch_size is not None and batch_size < 1):
        raise ArgumentError(
            f"gpus must be 0 or more and batch_size 1 or more, but are {gpus} and {batch_size}"
        )
    if gpus and batch_size is None:
        raise ArgumentError("gpus needs a batch_size: as many rows as fit in the memory of one")
    if unknown := sorted(ray_options.keys() - set(_RAYS_OPTIONS)):
        known = [*(map_kernel.__kwdefaults__ or ()), "constants", *_RAYS_OPTIONS]
        hint = f"did you mean {_kernway.nearest_name(unknown[0], known)!r}?"
        hint = "put it in constants" if unknown[0] in kernel.dtypes else hint
        raise ArgumentTypeError(f"map_kernel has no option {unknown[0]!r}; {hint}")

    arguments = _arguments_of(kernel, constants, outputs, columns, row_count)
    if (names := dataset.columns(fetch_if_missing=False)) is not None:
        for argument in arguments:
            if isinstance(argument, Column):
                argument.check_among(names)
    variables = _variables_of(kernel)
    call_options = {"group": group, "shared": shared, "timeout": timeout}
    # Without a GPU from Ray, the node's are someone else's.
    device = "cpu" if device is None and not gpus else device
    plan = Plan(_portable_image(kernel), arguments, variables, items, device, call_options)

    options: dict[str, Any] = {
        "batch_size": batch_size,
        "batch_format": "pyarrow",
        "udf_modifying_row_count": False,
    }
    if gpus:
        options |= {"num_gpus": gpus}
    if gpus or isinstance(ray_options.get("compute"), ray.data.ActorPoolStrategy):
        return dataset.map_batches(Worker, fn_constructor_args=[plan], **options, **ray_options)
    return dataset.map_batches(plan.run, **options, **ray_options)


def _check(given: object, wanted: Any, name: str, description: str) -> None:
    if not isinstance(given, wanted):
        raise ArgumentTypeError(f"{name} must be {description}, but is {reprlib.repr(given)}")


def _portable_image(kernel: Kernel) -> bytes:
    source = kernel._module._source
    # The compiler may spell a template's arguments in a way that it does not read.
    name = kernel._key if kernel._key.endswith(">") else kernel.name
    return _kernway.compile_image(source._replace(options={**source.options, "kernels": [name]}), True)[0]


def _variables_of(kernel: Kernel) -> dict[str, NDArray[Any]]:
    """The present values of its `__constant__` and `__device__` variables."""
    values = {}
    for parameter in kernel._native.parameters:
        if parameter.variable and parameter.writes:
            raise ArgumentError(
                f"kernel {kernel.name} writes the variable {parameter.variable!r}, "
                "but only writes to columns come back from the workers"
            )
        if parameter.variable:
            values[parameter.variable] = kernel._module.variable(parameter.variable).read()
    return values


def _shapes_of(outputs: Any) -> dict[str, tuple[int, ...]]:
    _check(outputs, Iterable, "outputs", "the names of parameters")
    if not isinstance(outputs, Mapping):
        return dict.fromkeys([outputs] if isinstance(outputs, str) else outputs, ())
    shapes = {}
    for name, shape in outputs.items():
        refusal = f"outputs must give {name!r} the shape of a row, such as () or 3, not {reprlib.repr(shape)}"
        try:
            shapes[name] = tuple(map(operator.index, shape if isinstance(shape, tuple | list) else [shape]))
        except TypeError:
            raise ArgumentTypeError(refusal) from None
        if min(shapes[name], default=1) < 1:
            raise ArgumentError(refusal)
    return shapes


def _arguments_of(
    kernel: Kernel, constants: Any, outputs: Any, columns: Any, row_count: Any
) -> list[Constant | RowCount | Column]:
    from ._batches import Column, Constant, RowCount

    _check(constants, Mapping | None, "constants", "a dict by the names of parameters")
    _check(columns, Mapping | None, "columns", "a dict from parameters to columns")
    _check(row_count, str | None, "row_count", "the name of a parameter")
    constants, columns, shapes = constants or {}, columns or {}, _shapes_of(outputs)
    parameters = [each for each in kernel._native.parameters if not each.variable]
    names = [each.name for each in parameters]
    named = [*constants, *(shapes.keys() | columns.keys()), *([] if row_count is None else [row_count])]
    for name in named:
        if name not in names:
            raise ArgumentTypeError(f"kernel {kernel.name}({', '.join(names)}) has no parameter {name!r}")
        if named.count(name) > 1:
            raise ArgumentTypeError(f"argument {name!r} of kernel {kernel.name!r} is given twice")

    arguments: list[Constant | RowCount | Column] = []
    for parameter in parameters:
        name = parameter.name
        what = f"argument {name!r} of kernel {kernel.name!r}"
        if name in constants:
            arguments.append(Constant(_constant(constants[name], parameter, what)))
        elif name == row_count and parameter.is_buffer:
            raise ArgumentTypeError(f"{what} is an array, so it cannot be the row_count")
        elif name == row_count:
            arguments.append(RowCount())
        elif not parameter.is_buffer:
            raise ArgumentTypeError(
                f"{what} is one value and no column; put it in constants, or make it row_count"
            )
        elif name in shapes and not parameter.writes:
            raise ArgumentError(f"{what} is among the outputs, but the kernel never writes it")
        else:
            _check(columns.get(name, name), str, f"the column for {name!r}", "a name")
            arguments.append(Column(name, columns.get(name, name), parameter.writes, shapes.get(name)))

    written = [each for each in arguments if isinstance(each, Column) and each.is_written]
    for output in (each for each in written if each.new_shape is not None):
        if sum(each.name == output.name for each in written) > 1:
            raise ArgumentError(
                f"the column {output.name!r} is an output, and another parameter writes it too"
            )
    return arguments


def _constant(value: Any, parameter: _kernway.Parameter, what: str) -> Any:
    """A checked copy, since the work is done later."""
    from .._staging import Source

    if not parameter.is_buffer:
        parameter.layout.pack(value, what)
        return copy.deepcopy(value)
    if value is None:
        return None
    if parameter.writes:
        raise ArgumentError(f"{what} is written, but only writes to columns come back; put it in outputs")
    given = value if isinstance(value, list | tuple | range) else as_numpy(value, what)
    return copy.deepcopy(Source(given, what, parameter.layout, False).array)
