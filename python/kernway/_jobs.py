"""What takes a kernel and its arguments, and does more than launch it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from . import _kernway, _settings
from ._device import Device, as_device
from ._errors import ArgumentTypeError
from ._kernel import Kernel

if TYPE_CHECKING:
    from ._device import Target
    from ._reports import StreamResult, Verification

_VERIFY_OPTIONS = ("requires_every_device", "max_differences", "repeat", "timeout", "keep_results")


def check(kernel: Kernel, /, *arguments: Any, **keywords: Any) -> None:
    """Calls the kernel on the checker, which finds races, uninitialised reads, bad barriers and indices.

    It takes what the call does, except `device`. Raises `kw.CheckError`, which has the `findings`, if there
    are any. Either way the arrays hold what the kernel wrote.
    """
    _refuse("check", keywords, "device", "it runs on the device 'reference'")
    as_kernel(kernel, "check")(*arguments, device="reference", **keywords)


def verify(
    kernel: Kernel,
    /,
    *arguments: Any,
    devices: Iterable[str | Device] | str | Device = (),
    tolerance: Mapping[str, float] | None = None,
    **keywords: Any,
) -> Verification:
    """Runs the kernel on several devices, on copies of the arrays, and compares what they wrote.

    The result is true if all agree, so `assert kw.verify(...)` is a test. The first of `devices` is the
    reference; by default it is the CPU, and the others are all that can run the kernel. `tolerance` has any
    of "ulp", "relative" and "absolute"; by default it follows from the kernel. Beside the call's keywords it
    takes `requires_every_device`, `max_differences`, `repeat`, `timeout` and `keep_results`.
    """
    _refuse("verify", keywords, "device", "it takes devices=[...]")
    listed = devices if isinstance(devices, Iterable) and not isinstance(devices, str) else [devices]
    options = {name: keywords.pop(name) for name in _VERIFY_OPTIONS if name in keywords}
    if tolerance is not None:
        options["tolerance"] = _settings.table_of(tolerance, "tolerance")
    natives = [as_device(device)._native for device in listed]
    return _kernway.verify(as_kernel(kernel, "verify"), arguments, keywords, natives, options)


def stream(
    kernel: Kernel,
    /,
    *arguments: Any,
    device: Target = None,
    on_progress: Callable[[int, int], object] | None = None,
    **keywords: Any,
) -> StreamResult:
    """Like calling the kernel, for independent items: it runs in micro-batches, on all of a bridge's devices.

    The arrays need not fit on a device. `on_progress(done, total)` counts items, on any thread, and what it
    raises stops the job. Raises `kw.Error`, before anything runs, if cutting up could change the result.
    """
    _refuse("stream", keywords, "timeout", "a bridge has launch_timeout")
    if on_progress is not None and not callable(on_progress):
        raise ArgumentTypeError(f"on_progress must be callable, but is a {type(on_progress).__name__}")
    return _kernway.stream(as_kernel(kernel, "stream"), arguments, keywords, device, on_progress)


def as_kernel(kernel: object, owner: str) -> Kernel:
    if not isinstance(kernel, Kernel):
        raise ArgumentTypeError(
            f"{owner} takes a kernel such as module.saxpy first, not a {type(kernel).__name__}"
        )
    return kernel


def _refuse(owner: str, keywords: Mapping[str, Any], name: str, reason: str) -> None:
    if name in keywords:
        raise ArgumentTypeError(f"{owner} takes no {name}; {reason}")
