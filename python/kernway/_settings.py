"""Keyword options as lines of a configuration file, whose reader knows the fields and their ranges."""

from __future__ import annotations

import numbers
import re
import reprlib
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NoReturn

from . import _kernway
from ._errors import ArgumentError, ArgumentTypeError

SINKS = ("log_sink", "span_sink", "capture_context")

_TABLES = ("metal", "provider_options", "reset", "selection", "telemetry")
_ALIASES = {"providers": "provider_options", "enable_metrics": "telemetry.enable_metrics"}
# What the file's reader takes beside its fields.
_EXTRA_KINDS = {
    "reset.preset": "name",
    "selection.min_compute_capability_major": "count",
    "selection.min_compute_capability_minor": "count",
}
_WANTED: dict[str, tuple[tuple[type, ...], str]] = {
    "flag": ((bool,), "True or False"),
    "count": ((int, float), "a whole number"),
    "share": ((int, float), "a number"),
    "duration": ((int, float, str), "seconds, a timedelta or a string such as '500ms'"),
    "size": ((int, float, str), "a number of bytes or a string such as '8G'"),
    "version": ((int, float, str, list, dict), "a version such as 7.5 or (7, 5)"),
    "name": ((str,), "a string"),
    "names": ((list,), "a list of strings"),
}


def changed(settings: _kernway.Settings, options: Mapping[str, Any], owner: str) -> _kernway.Settings:
    """The settings with these options, whose tables are mappings. The sinks are left to the caller."""
    settings = settings.changed("")
    kinds = {path: kind for path, (kind, _) in _kernway.Settings().fields().items()} | _EXTRA_KINDS
    lines: dict[str, str] = {}
    for path, given in _flatten(options):
        value = _plain(given)
        kind = "flag" if re.fullmatch(r"provider_options\.[^.]+\.isolate", path) else kinds.get(path)
        if kind is None:
            _refuse_unknown(owner, path, kinds)
        if value is None and settings.unset(path):
            continue
        types, wanted = _WANTED[kind]
        if type(value) not in types:
            raise ArgumentTypeError(f"{path} must be {wanted}, but is {reprlib.repr(given)}")
        text = _toml(value, path)
        if lines.setdefault(path, text) != text:
            raise ArgumentError(f"{path} is given twice, with different values")
    return settings.changed("".join(f"{_key(path)} = {text}\n" for path, text in lines.items()))


def as_options(settings: _kernway.Settings) -> dict[str, Any]:
    """The keywords that give these settings."""
    options: dict[str, Any] = {"provider_options": {}}
    for path, (_, value) in settings.fields().items():
        *tables, name = path.split(".")
        table = options
        for step in tables:
            table = table.setdefault(step, {})
        table[name] = value
    return options


def table_of(value: object, name: str) -> Mapping[str, Any]:
    if not isinstance(value, Mapping) or not all(isinstance(key, str) for key in value):
        raise ArgumentTypeError(f"{name} must be a dict of options, but is {reprlib.repr(value)}")
    return value


def _flatten(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        path = _ALIASES.get(prefix + key, prefix + key)
        if path == "reset" and isinstance(value, str):
            yield "reset.preset", value
        elif path in _TABLES or (prefix == "provider_options." and key != "isolate"):
            yield from _flatten(table_of(value, path), path + ".")
        elif prefix == "provider_options.metal." and key != "isolate":
            yield "metal." + key, value
        else:
            yield path, value


def _refuse_unknown(owner: str, path: str, known: Collection[str]) -> NoReturn:
    table, _, key = path.rpartition(".")
    paths = [*known, *(f"telemetry.{sink}" for sink in SINKS), *_TABLES, "provider_options.NAME.isolate"]
    # A device's criteria and a reset's options are keywords of their own, with no table around them.
    is_flat = owner != "Bridge" and table in ("selection", "reset")
    if is_flat:
        paths = [each for each in paths if each.startswith(table + ".")]
    paths.sort(key=lambda each: each.rpartition(".")[0] != table)
    names = [each.rpartition(".")[2] for each in paths]
    *tables, nearest = paths[names.index(_kernway.nearest_name(key, names))].split(".")
    place = "" if is_flat or ".".join(tables) == table else f" in {'.'.join(tables) or 'no table'}"
    raise ArgumentTypeError(
        f"{owner} has no option '{key if is_flat else path}'; did you mean '{nearest}'{place}?"
    )


def _plain(value: Any) -> Any:
    """As one of Python's own types, if it is like one."""
    if hasattr(value, "total_seconds"):
        return value.total_seconds()
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, bool):
        return value
    if isinstance(value, str):
        return "".join(value)
    if isinstance(value, numbers.Real):
        return int(value) if isinstance(value, numbers.Integral) else float(value)
    if isinstance(value, Mapping):
        return dict(value)
    return list(value) if isinstance(value, tuple | list) else value


def _key(path: str) -> str:
    in_file = "provider_options." + path if path.startswith("metal.") else path
    return ".".join(map(_quoted, in_file.split(".")))


def _quoted(text: str) -> str:
    return '"' + "".join(f"\\U{ord(letter):08x}" for letter in text.encode(errors="replace").decode()) + '"'


def _toml(value: Any, path: str, is_nested: bool = False) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return _quoted(value)
    if isinstance(value, int) and abs(value) >= 2**63:
        raise ArgumentError(f"{path} is out of range: it has {value.bit_length()} bits")
    if isinstance(value, int | float):
        return repr(value)
    if isinstance(value, list) and not is_nested:
        return "[" + ", ".join(_toml(_plain(each), path, True) for each in value) + "]"
    if isinstance(value, dict) and not is_nested:
        entries = table_of(value, path).items()
        return (
            "{"
            + ", ".join(f"{_quoted(key)} = {_toml(_plain(each), path, True)}" for key, each in entries)
            + "}"
        )
    raise ArgumentTypeError(f"{path} cannot hold {reprlib.repr(value)}")
