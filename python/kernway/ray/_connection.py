import ray

from .._errors import Error


def require_ray() -> None:
    """Call it before anything of Ray's, which would otherwise start an instance of its own."""
    if not ray.is_initialized():
        raise Error("kernway.ray never starts Ray; connect first, as with ray.init(address='auto')")
