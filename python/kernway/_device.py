"""Devices, their ranking and their queues."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from . import _kernway, _settings
from ._errors import ArgumentTypeError

if TYPE_CHECKING:
    from datetime import timedelta
    from typing import TypeAlias

    from ._bridge import Bridge
    from ._reports import (
        DeviceCapabilities,
        DeviceSensors,
        Health,
        MemoryStatistics,
        RankedDevice,
        ResetResult,
        UnavailableProvider,
    )

    Target: TypeAlias = "str | Device | Queue | Bridge | None"
    Duration: TypeAlias = float | timedelta


class Launcher:
    """What devices, queues and bridges have in common."""

    _native: _kernway.Device | _kernway.Queue | _kernway.Bridge

    def synchronize(self) -> None:
        """Waits for every launch so far. Raises, once, the earliest error that nobody has waited for."""
        try:
            self._native.synchronize()
        finally:
            _kernway.finish_ready_submissions()

    def redirect_printf(self, sink: Callable[[str], object] | None) -> None:
        """Gives each printf call of later launches to `sink`, by the end of their wait. None ends that."""
        self._native.redirect_printf(sink)


class Device(Launcher):
    """Something that runs kernels.

    `name` is "auto" for the best device, a provider such as "cuda", or an id such as "cpu:0". The criteria,
    such as `min_memory_bytes="8G"` or `prefer_discrete=False`, settle what the name leaves open. `metal` has
    options for a Metal device, and `isolate` runs the device in a worker process.
    """

    _native: _kernway.Device

    def __init__(
        self,
        name: str = "auto",
        *,
        metal: Mapping[str, Any] | None = None,
        isolate: bool = False,
        **criteria: Any,
    ) -> None:
        settings = _selection("Device", criteria, metal)
        self._native = _kernway.find_device(name, settings)
        if isolate is not False:
            worker = {"provider_options": {self.provider: {"isolate": isolate}}}
            self._native = _kernway.find_device(self.id, _settings.changed(settings, worker, "Device"))

    @classmethod
    def _wrap(cls, native: _kernway.Device) -> Device:
        device = cls.__new__(cls)
        device._native = native
        return device

    @staticmethod
    def all() -> list[Device]:
        """Every device, best first."""
        return list(_kernway.all_devices())

    @property
    def id(self) -> str:
        """PROVIDER:INDEX."""
        return self._native.id()

    @property
    def provider(self) -> str:
        """Such as "cpu" or "cuda"."""
        return self._native.provider()

    @property
    def name(self) -> str:
        """The maker's name for the hardware."""
        return self._native.name()

    @property
    def health(self) -> Health:
        """A device is unhealthy when it can run no kernel at all."""
        return self._native.health()

    @property
    def capabilities(self) -> DeviceCapabilities:
        """Facts read from the device."""
        return self._native.capabilities()

    @property
    def is_isolated(self) -> bool:
        """Whether it runs in a worker process."""
        return self._native.is_isolated()

    @property
    def worker_process_id(self) -> int | None:
        """The id of that process."""
        return self._native.worker_process_id()

    @property
    def default_queue(self) -> Queue:
        """The queue of the calls that name this device."""
        queue = Queue.__new__(Queue)
        queue._native = self._native.default_queue()
        return queue

    def sensors(self) -> DeviceSensors:
        """Reads free memory and, where the device tells them, temperature, power, load and clock."""
        return self._native.sensors()

    def memory_statistics(self) -> MemoryStatistics:
        """What buffers do with the device's own memory."""
        return self._native.memory_statistics()

    def set_memory_pool_limit(self, size: int) -> None:
        """Sets the most bytes of idle memory that the pool keeps for later buffers."""
        self._native.set_memory_pool_limit(size)

    def trim_memory_pool(self) -> None:
        """Returns all pooled memory to the driver."""
        self._native.trim_memory_pool()

    def reset(self, preset: str = "default", **options: Any) -> ResetResult:
        """Resets the device; live buffers move to the host first.

        The options, such as `force=True`, change what the preset, such as "hard" or "error_recovery", gives.
        """
        reset = {"reset": {"preset": preset, **options}}
        return self._native.reset(_settings.changed(_kernway.Settings(), reset, "reset"))

    def initialize(self) -> None:
        """Opens a device that a reset left closed, or that was lost."""
        self._native.initialize()

    def __eq__(self, other: object) -> bool:
        return self._native.equals(other._native) if isinstance(other, Device) else NotImplemented

    def __hash__(self) -> int:
        return hash(self.id)

    def __str__(self) -> str:
        return self.id

    def __repr__(self) -> str:
        return f"kernway.Device({self.id!r}{', isolate=True' if self.is_isolated else ''})"

    def __reduce__(self) -> tuple[Any, ...]:
        return _device_like, (
            self.id,
            _settings.as_options(self._native.settings())["metal"],
            self.is_isolated,
        )


class Queue(Launcher):
    """Runs launches on one device, in order.

    `timed=True` makes `Event.duration` work. Past `timeout` a launch is stopped with `kw.TimeoutError`.
    """

    _native: _kernway.Queue

    def __init__(self, device: str | Device | None = None, **options: Any) -> None:
        self._native = _kernway.make_queue(as_device(device)._native, options)

    @property
    def device(self) -> Device:
        """The device that it feeds."""
        return self._native.device()

    def __eq__(self, other: object) -> bool:
        return self._native.equals(other._native) if isinstance(other, Queue) else NotImplemented

    def __hash__(self) -> int:
        return hash(self.device)

    def __repr__(self) -> str:
        return f"<kernway.Queue on {self.device}>"


def devices() -> list[Device]:
    """Every device, best first."""
    return Device.all()


def rank_devices(*, metal: Mapping[str, Any] | None = None, **criteria: Any) -> list[RankedDevice]:
    """Every device by the criteria of `kw.Device`, with the reasons. Those that do not qualify come last."""
    return list(_kernway.rank_devices(_selection("rank_devices", criteria, metal)))


def unavailable_providers() -> list[UnavailableProvider]:
    """The providers that offer no device, with the reasons."""
    return list(_kernway.unavailable_providers())


def inject_faults(plan: str) -> None:
    """Takes what KERNWAY_FAULTS does, such as "cuda:lost:100", in place of the plan so far. "" ends it."""
    _kernway.inject_faults(plan)


def injected_fault_count() -> int:
    """How many launches the present plan has struck."""
    return _kernway.injected_fault_count()


def as_device(device: object) -> Device:
    if device is None or isinstance(device, str):
        return Device("auto" if device is None else device)
    if not isinstance(device, Device):
        raise ArgumentTypeError(
            f"a device must be a name or a kw.Device here, but is a {type(device).__name__}"
        )
    return device


def _selection(owner: str, criteria: Mapping[str, Any], metal: object) -> _kernway.Settings:
    if not criteria and metal is None:
        return _kernway.Settings()
    options = {"selection": criteria, "metal": {} if metal is None else metal}
    return _settings.changed(_kernway.Settings(), options, owner)


def _device_like(name: str, metal: Mapping[str, Any], isolate: bool) -> Device:
    return Device(name, metal=metal, isolate=isolate)
