"""Grains and kernels on a Ray cluster, to which the caller has connected with `ray.init`."""

try:
    import ray  # noqa: F401
except ModuleNotFoundError as error:
    if error.name != "ray":
        raise
    raise ModuleNotFoundError(
        "kernway.ray needs Ray; install it with: pip install 'kernway[ray]'", name="ray"
    ) from None

from ._actor import ShardStatus
from ._data import map_kernel
from ._deployment import Deployment, connect, start

__all__ = ["Deployment", "ShardStatus", "connect", "map_kernel", "start"]
