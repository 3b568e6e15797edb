"""The bridge: retries, fallback and telemetry over a chain of devices."""

from __future__ import annotations

import math
import os
import threading
import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from . import _kernway, _settings
from ._buffer import Buffer
from ._device import Device, Launcher
from ._errors import ArgumentError, ArgumentTypeError

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from ._reports import HealthSnapshot, LoadReport, ResetResult

_DELIVERY_SECONDS = 0.2
_delivering_process = 0


class Bridge(Launcher):
    """Runs the calls that name it as their `device` on the first working device of a chain.

    A launch that a device fails is tried again, there or further down, and takes effect exactly once.

    The options are the keys of a configuration file, with a dict for each table:
    `Bridge(default_backend="cuda", launch_timeout=0.5, provider_options={"cuda": {"isolate": True}})`.
    The other tables are `selection`, `reset`, `metal` and `telemetry`, which also takes the functions
    `log_sink(level, message)`, `span_sink(span)` and `capture_context()`.
    """

    _native: _kernway.Bridge

    def __init__(self, **options: Any) -> None:
        self._open(_kernway.Settings(), options)

    @classmethod
    def from_toml(cls, file: str | os.PathLike[str], **options: Any) -> Bridge:
        """A bridge configured by a file. The options override the file's."""
        bridge = cls.__new__(cls)
        bridge._open(_kernway.read_settings(file), options)
        return bridge

    def _open(self, base: _kernway.Settings, options: Mapping[str, Any]) -> None:
        telemetry = dict(_settings.table_of(options.get("telemetry", {}), "telemetry"))
        self._sinks: dict[str, Callable[..., object] | None] = {
            name: telemetry.pop(name, None) for name in _settings.SINKS
        }
        for name, sink in self._sinks.items():
            if sink is not None and not callable(sink):
                raise ArgumentTypeError(f"telemetry.{name} must be callable, but is a {type(sink).__name__}")
        settings = _settings.changed(base, {**options, "telemetry": telemetry}, "Bridge")
        settings.set_sinks(*self._sinks.values())
        self._native = _kernway.Bridge(settings)
        if any(sink is not None for sink in self._sinks.values()):
            _keep_delivering()

    @property
    def options(self) -> dict[str, Any]:
        """A copy of every option's value, in the form that the constructor takes."""
        options = _settings.as_options(self._native.settings())
        options["telemetry"].update(self._sinks)
        return options

    def devices(self) -> list[Device]:
        """The whole chain, in order."""
        return list(self._native.devices())

    def reset(self, preset: str | None = None, **options: Any) -> list[ResetResult]:
        """Resets each device that the bridge has used, and closes its breakers.

        The options change what the preset gives or, without one, the bridge's own `reset` table.
        """
        reset = {"reset": options if preset is None else {"preset": preset, **options}}
        return list(self._native.reset(_settings.changed(self._native.settings(), reset, "reset")))

    def load(
        self, path: str | os.PathLike[str], dtype: DTypeLike, **part: int | None
    ) -> tuple[Buffer, LoadReport]:
        """Reads a file's bytes, as they are, into a new buffer on the first working device.

        `offset` and `bytes` choose a part of the file.
        """
        element = Buffer.zeros(0, dtype)
        size = element.dtype.itemsize * math.prod(element.shape[1:])
        memory, report = _kernway.load_file(self._native, path, part)
        if memory.size % size != 0:
            raise ArgumentError(
                f"the {memory.size} bytes of {path} are no whole number of elements of {size} bytes"
            )
        return Buffer._wrap(memory, element.dtype, (memory.size // size, *element.shape[1:])), report

    def health(self) -> HealthSnapshot:
        """The state of each device and its breakers. It waits for none."""
        return self._native.health()

    def metrics(self) -> str:
        """The metrics in Prometheus's text format."""
        return self._native.metrics()

    def profile(self) -> str:
        """The latest launches as Chrome trace JSON, which Perfetto opens. It needs `enable_profiling`."""
        return self._native.profile()

    def __reduce__(self) -> tuple[Any, ...]:
        return _bridge_like, (self.options,)


def _bridge_like(options: Mapping[str, Any]) -> Bridge:
    return Bridge(**options)


def _keep_delivering() -> None:
    """Every wait calls the sinks, but a breaker may also close while the program does something else."""
    global _delivering_process

    def deliver() -> None:
        while True:
            time.sleep(_DELIVERY_SECONDS)
            _kernway.run_deferred()

    if _delivering_process != os.getpid():
        _delivering_process = os.getpid()
        threading.Thread(target=deliver, name="kernway-telemetry", daemon=True).start()
