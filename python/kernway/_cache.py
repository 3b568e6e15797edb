"""The disk cache of compiled kernels."""

from __future__ import annotations

from typing import TYPE_CHECKING

from . import _kernway

if TYPE_CHECKING:
    from ._reports import CacheStatus, CacheUsage


def cache_status() -> CacheStatus:
    """Where the disk cache is, and what it holds."""
    return _kernway.cache_status()


def trim_cache(size: int) -> CacheUsage:
    """Removes the entries used longest ago, until the rest take `size` bytes. Returns what it removed."""
    return _kernway.trim_cache(size)


def clear_cache() -> CacheUsage:
    """Empties the disk cache. Kernels that are already loaded stay so."""
    return trim_cache(0)
