"""What the library reports. Fields have their C++ names; sizes are in bytes and durations in seconds."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from datetime import datetime
    from pathlib import Path

    from ._device import Device
    from ._errors import Error

Health = Literal["healthy", "unhealthy"]
BreakerState = Literal["closed", "open", "half_open"]


@dataclass(frozen=True)
class DeviceCapabilities:
    """Facts read from a device. What it cannot tell is None."""

    device_type: Literal["cpu", "gpu", "accelerator"]
    compute_capability_major: int | None
    compute_capability_minor: int | None
    compute_capability: tuple[int, int] | None
    max_compute_units: int
    warp_size: int | None
    max_work_group_size: int
    max_threads_per_block: int
    max_work_item_dimensions: int
    max_work_item_sizes: tuple[int, int, int]
    max_block_dimensions: tuple[int, int, int]
    max_grid_dimensions: tuple[int, int, int] | None
    global_memory_size: int
    local_memory_size: int
    constant_memory_size: int | None
    max_memory_allocation_size: int
    clock_frequency_mhz: float | None
    memory_clock_frequency_mhz: float | None
    memory_bus_width: int | None
    max_memory_bandwidth: float | None
    clock_frequency_hz: float | None
    timer_resolution_nanos: int | None
    supports_nanosecond_timers: bool
    cache_configuration: str | None
    features: tuple[str, ...]
    supported_data_types: tuple[str, ...]
    supports_double_precision: bool
    supports_half_precision: bool
    supports_unified_memory: bool
    supports_peer_to_peer_access: bool
    supports_async_operations: bool
    vendor_properties: dict[str, str]

    def supports(self, feature: str) -> bool:
        """Whether `features` has this one, such as "atomics"."""
        return feature in self.features


@dataclass(frozen=True)
class DeviceSensors:
    """What a device's sensors read at one moment. What it cannot tell is None."""

    free_memory_bytes: int | None
    temperature_celsius: float | None
    power_watts: float | None
    utilization: float | None
    clock_frequency_mhz: float | None


@dataclass(frozen=True)
class MemoryStatistics:
    """What buffers do with one device's own memory. All is 0 on a device that works on the host's."""

    allocations: int
    bytes_in_use: int
    bytes_pooled: int
    bytes_uploaded: int
    bytes_downloaded: int
    bytes_copied_from_peers: int


@dataclass(frozen=True)
class RankedDevice:
    """`reason` tells why it stands behind the device before it or, if it does not qualify, what it lacks."""

    device: Device
    qualifies: bool
    reason: str


@dataclass(frozen=True)
class UnavailableProvider:
    """A provider that offers no device, or a plug-in that was refused."""

    name: str
    reason: str


@dataclass(frozen=True)
class ResetResult:
    """What a reset did to one device."""

    device: str
    reset_type: Literal["soft", "context", "hard", "full"]
    start: datetime
    duration: float
    bytes_freed: int
    kernels_dropped: int
    operations_cancelled: int
    buffers_lost: int
    teardown_skipped: bool
    reopened: bool


@dataclass(frozen=True)
class Detour:
    """Why a launch did not get its result from some device."""

    device: str
    was_attempted: bool
    reason: str


@dataclass(frozen=True)
class LaunchReport:
    """Where a launch ran, after how many attempts, and why. `error` is what waiting for it raises."""

    device: str
    provider: str
    library: str
    attempts: int
    detours: tuple[Detour, ...]
    error: Error | None


@dataclass(frozen=True)
class KernelHealth:
    """A kernel that a bridge keeps off a device."""

    kernel: str
    breaker: BreakerState
    reason: str


@dataclass(frozen=True)
class DeviceHealth:
    """One device of a bridge's chain."""

    device: Device
    health: Health
    breaker: BreakerState
    reason: str
    launches_in_flight: int
    kernels: tuple[KernelHealth, ...]


@dataclass(frozen=True)
class HealthSnapshot:
    """A bridge is `ready` if some device takes launches, and `degraded` if that is not the first.

    `json` holds all of it as one JSON object.
    """

    ready: bool
    degraded: bool
    devices: tuple[DeviceHealth, ...]
    json: str = field(repr=False)


@dataclass(frozen=True)
class FailedAttempt:
    """An attempt of a traced launch."""

    device: str
    time: datetime
    error: str


@dataclass(frozen=True)
class TraceSpan:
    """One launch, from its call until its outcome. `parent` is what `capture_context` returned."""

    name: str
    parent: Any
    start: datetime
    end: datetime
    attributes: dict[str, str]
    failed_attempts: tuple[FailedAttempt, ...]
    error: str


@dataclass(frozen=True)
class LoadReport:
    """How a file reached a device, and why it went no more direct way."""

    device: str
    method: Literal["host", "staged", "direct"]
    reason: str


@dataclass(frozen=True)
class CacheUsage:
    """Some entries of the disk cache."""

    entries: int
    bytes: int


@dataclass(frozen=True)
class CacheStatus:
    """The disk cache. `problem` tells why nothing can be added to it."""

    directory: Path | None
    limit_bytes: int
    total: CacheUsage
    kinds: dict[str, CacheUsage]
    problem: str


@dataclass(frozen=True)
class BatcherStatistics:
    """The requests that wait now, the outcomes so far, and the launches that gave them."""

    queued: int
    succeeded: int
    failed: int
    timed_out: int
    cancelled: int
    rejected: int
    launches: int
    largest_batch: int


@dataclass(frozen=True)
class StreamShare:
    """What one device did of a streamed job."""

    device: str
    provider: str
    items: int
    micro_batches: int


@dataclass(frozen=True)
class StreamResult:
    """How a streamed job was shared out, the busiest device first."""

    devices: tuple[StreamShare, ...]
    micro_batches: int
    attempts: int
    detours: tuple[Detour, ...]


@dataclass(frozen=True)
class Difference:
    """A number on which two devices differ. `index` counts elements in C order; `field` lies within."""

    index: int
    field: str
    expected: float
    actual: float


@dataclass(frozen=True)
class BufferComparison:
    """What one device left in one buffer that the kernel can write."""

    name: str
    elements: int
    differing_elements: int
    first_differences: tuple[Difference, ...]
    max_absolute_error: float
    max_relative_error: float
    max_ulp_error: float


@dataclass(frozen=True)
class DeviceVerification:
    """How one device fared in `kw.verify`."""

    device: Device
    verdict: Literal["reference", "agrees", "differs", "passed_over", "failed"]
    reason: str
    buffers: tuple[BufferComparison, ...]
    duration: float
    tolerance: str


@dataclass(frozen=True, repr=False)
class Verification:
    """The result of `kw.verify`. It is true if it passed, and prints as a report for people."""

    passed: bool
    kernel: str
    summary: str
    tolerance: str
    reference: Device | None
    devices: tuple[DeviceVerification, ...]
    text: str

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return self.text
