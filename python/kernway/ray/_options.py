"""Checks the arguments of `start`, and makes a plan of them."""

from __future__ import annotations

import base64
import math
import numbers
import os
import reprlib
import secrets
from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Any, Literal, TypedDict

from .. import _kernway
from .._errors import ArgumentError, ArgumentTypeError
from .._grains import GrainType
from ._plan import Plan

_MOST_SHARDS = 1024
_LAST_PORT = 65535
_OUR_ACTOR_OPTIONS = ("name", "namespace", "lifetime", "get_if_exists", "max_restarts", "num_gpus")

_Path = str | os.PathLike[str]


class SiloOptions(TypedDict, total=False):
    """Flags of `kernway silo`. Paths are those of the nodes."""

    checkpoint_interval: float | timedelta
    config: _Path
    device: str
    device_shards: int
    event_retention: float | timedelta
    idle_timeout: float | timedelta | None
    max_active: int
    max_active_mb: int
    max_batch: int
    max_in_flight: int
    max_queued: int
    max_turns: int
    replies: Literal["before_commit", "after_commit"]
    stall_timeout: float | timedelta
    tls_ca: _Path
    tls_certificate: _Path
    tls_key: _Path
    token_file: _Path


def make_plan(
    grain_types: GrainType | Iterable[GrainType],
    *,
    database: str,
    shards: int,
    name: str,
    gpus: float,
    token: str | None,
    first_port: int | None,
    liveness_timeout: float | timedelta,
    actor_options: Mapping[str, Any],
    silo_options: Mapping[str, object],
) -> Plan:
    shards = _integer("shards", shards, 1, _MOST_SHARDS)
    if first_port is not None:
        first_port = _integer("first_port", first_port, 1, _LAST_PORT + 1 - 2 * shards)
    gpus = _gpus(gpus)
    silo = {key: _flag_value(key, value) for key, value in silo_options.items() if value is not None}
    if silo_options.get("idle_timeout", 0) is None:
        silo["idle_timeout"] = "never"
    if gpus == 0:
        # Ray leaves a node's GPUs in sight of actors that have not asked for any.
        silo.setdefault("device", "cpu")
    if token is not None and "token_file" in silo:
        raise ArgumentError("give a token or a token_file, not both")
    if token is None:
        token = "" if "token_file" in silo else secrets.token_urlsafe(32)
    else:
        checked_text("token", token)
    if not isinstance(actor_options, Mapping):
        raise ArgumentTypeError(f"actor_options must be a dict, but is {reprlib.repr(actor_options)}")
    if ours := [key for key in _OUR_ACTOR_OPTIONS if key in actor_options]:
        raise ArgumentError(f"actor_options cannot hold {ours[0]!r}, which kernway.ray sets")
    return Plan(
        name=checked_text("name", name),
        identity=secrets.token_hex(16),
        shards=shards,
        images=_images(grain_types),
        database=checked_text("database", database),
        token=token,
        gpus=gpus,
        first_port=first_port,
        liveness_timeout=seconds("liveness_timeout", liveness_timeout),
        silo=silo,
        actor_options=repr(sorted(actor_options.items())),
    )


def seconds(name: str, value: object) -> float:
    number = value.total_seconds() if isinstance(value, timedelta) else value
    if isinstance(number, bool) or not isinstance(number, numbers.Real):
        raise ArgumentTypeError(f"{name} must be seconds or a timedelta, but is {reprlib.repr(value)}")
    if not 0 < float(number) <= 1e6:
        raise ArgumentError(f"{name} must be above 0 and at most a million seconds, but is {value}")
    return float(number)


def checked_text(name: str, value: object) -> str:
    """Its errors do not quote the value, which may be a secret."""
    if not isinstance(value, str):
        raise ArgumentTypeError(f"{name} must be a str, not {type(value).__name__}")
    if not value or "\0" in value:
        raise ArgumentError(f"{name} cannot be empty, nor hold a zero byte")
    return value


def _integer(name: str, value: object, least: int, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise ArgumentTypeError(f"{name} must be an integer, but is {reprlib.repr(value)}")
    if not least <= int(value) <= most:
        raise ArgumentError(f"{name} must be from {least} to {most}, but is {reprlib.repr(value)}")
    return int(value)


def _gpus(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise ArgumentTypeError(f"gpus must be a number, but is {reprlib.repr(value)}")
    gpus = float(value)
    if not math.isfinite(gpus) or gpus < 0 or (gpus > 1 and not gpus.is_integer()):
        raise ArgumentError(f"gpus must be a whole number or a share of one, but is {value}")
    return gpus


def _flag_value(name: str, value: object) -> str:
    """The silo judges the range."""
    known = list(SiloOptions.__annotations__)
    if name not in known:
        own = ["database", "shards", "name", "gpus", "token", "first_port", "liveness_timeout", "timeout"]
        nearest = _kernway.nearest_name(name, [*known, *own, "actor_options"])
        raise ArgumentTypeError(f"start has no option {name!r}; did you mean {nearest!r}?")
    if isinstance(value, timedelta):
        value = value.total_seconds()
    if isinstance(value, str | os.PathLike):
        return checked_text(name, os.fspath(value))
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        return f"{float(value):.9f}".rstrip("0").rstrip(".")
    raise ArgumentTypeError(f"{name} cannot be {reprlib.repr(value)}")


def _images(given: object) -> dict[str, str]:
    images: dict[str, str] = {}
    for each in given if isinstance(given, Iterable) and not isinstance(given, str) else [given]:
        if not isinstance(each, GrainType):
            raise ArgumentTypeError(
                f"start takes a kw.GrainType such as m.Twin, or a list of them, not {reprlib.repr(each)}"
            )
        image = base64.b64encode(each._image).decode()
        if images.setdefault(each.grain_name, image) != image:
            raise ArgumentError(f"two grain types have the name {each.grain_name!r}")
    if not images:
        raise ArgumentError("start needs at least one grain type")
    return images
