"""Compiling kernels from a file or from text."""

from __future__ import annotations

import functools
import os
import re
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from . import _kernway
from ._errors import (
    ArgumentError,
    ArgumentTypeError,
    CompileError,
    CompileWarning,
    Error,
    NotFoundError,
    SourceNotFoundError,
)

if TYPE_CHECKING:
    from ._buffer import Buffer
    from ._grains.compiled import CompiledTypes
    from ._grains.grain_type import GrainType
    from ._grains.value_type import ValueType
    from ._kernel import Kernel

Language = Literal["c++", "cuda"]

# Comments and strings are matched so that they are passed over.
_CUDA_SIGNS = rb"""(?sx) (\b__global__\b | \#[ \t]*include[ \t]*"[^"\n]*\.cuh?")
                       | //[^\n]* | /\*.*?(?:\*/|\Z) | "(?:[^"\\\n]|\\.)*"? """


class Source(NamedTuple):
    """All that a module was compiled from. The file may since have changed, or never have existed."""

    path: str
    text: bytes
    is_cuda: bool
    options: dict[str, Any]
    gets_kernel_header: bool = False


class Image(NamedTuple):
    """Compiled kernels, and the kind of machine that can run their native code."""

    machine: tuple[str, ...]
    code: bytes
    warnings: str


class Module:
    """The kernels of one source, from `kw.load` or `kw.compile`.

    `module.saxpy` is a kernel. `module["image::scale<float>"]` reaches any name, and compiles an instance of
    a template on first use. `warnings` holds what the compiler printed. A kernel hides a method of its name.
    """

    def __init__(
        self, source: Source, image: Image | None = None, instance_images: Iterable[tuple[str, Image]] = ()
    ) -> None:
        if image is None or image.machine != _this_machine():
            image = _compile_image(source)
        self._source = source
        self._image = image
        natives, self._refusals = _kernway.open_image(image.code)
        self._natives = natives
        self._kernels: dict[str, Kernel] = {}
        self._instances: list[_kernway.Kernel] = []
        self._instance_images = {key: each for key, each in instance_images if each.machine == image.machine}
        self.warnings = image.warnings
        # The compiler may spell a template's arguments otherwise than its caller did.
        requested = list(dict.fromkeys(map(_unspaced, source.options.get("kernels", ()))))
        self._requested = dict(zip(requested, natives, strict=True)) if len(requested) == len(natives) else {}
        for name in {native.name for native in natives} & {*vars(Module), "warnings"}:
            if not name.startswith("_"):
                setattr(self, name, self[name])

    def kernels(self) -> list[Kernel]:
        """Those that were compiled with the module."""
        return [self._kernel(native, native.name) for native in self._natives]

    def variable(self, name: str) -> Buffer:
        """A `__device__` or `__constant__` variable. The module's kernels use this very buffer."""
        for native in [*self._natives, *self._instances]:
            if (buffer := native.variable(name)) is not None:
                return buffer
        raise NotFoundError(f"no kernel of {self._source.path} uses a variable {name!r}")

    def grain_types(self) -> list[GrainType]:
        """Those that the source defines or includes. `module.Twin` is one of them."""
        return list(self._types.grain_types) if _may_have_grains(self._source) else []

    def grain_type(self, name: str) -> GrainType:
        """Compiles one by any C++ name, such as "Last<float>". If it is none, the error says why."""
        return self._types.grain_type(name)

    def value_type(self, name: str) -> ValueType:
        """Any struct of the source, for a `kw.Migration`."""
        return self._types.value_type(name)

    @functools.cached_property
    def _types(self) -> CompiledTypes:
        from ._grains.compiled import CompiledTypes

        return CompiledTypes(self._source)

    def __getitem__(self, name: str) -> Any:
        if not isinstance(name, str):
            raise ArgumentTypeError(f"a kernel's name must be a string, but is {name!r}")
        key = _unspaced(name)
        if key in self._kernels:
            return self._kernels[key]
        native = self._find(key)
        if native is None and key in map(_unspaced, self._refusals):
            raise CompileError(next(why for each, why in self._refusals.items() if _unspaced(each) == key))
        if native is None and (grain_type := self._find_grain_type(key)):
            return grain_type
        if native is None and key.endswith(">"):
            native = self._instantiate(name)
        if native is None:
            raise self._not_found(name)
        return self._kernels.setdefault(key, self._kernel(native, name))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or "_requested" not in vars(self):
            raise AttributeError(name)
        found = self[name]
        setattr(self, name, found)
        return found

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and (
            _unspaced(name) in self._kernels
            or bool(self._find(_unspaced(name)) or self._find_grain_type(name))
        )

    def __iter__(self) -> Iterator[str]:
        """The names of `kernels()`."""
        return (each.name for each in self._natives)

    def __dir__(self) -> Iterable[str]:
        return {*super().__dir__(), *(each.name for each in self._natives if each.name.isidentifier())}

    def __repr__(self) -> str:
        return f"<kernway.Module {self._source.path!r} with {self._listing()}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Module, (self._source, self._image, list(self._instance_images.items()))

    def _kernel(self, native: _kernway.Kernel, key: str) -> Kernel:
        from ._kernel import Kernel

        return Kernel(native, self, key)

    def _find(self, key: str) -> _kernway.Kernel | None:
        if key in self._requested:
            return self._requested[key]
        matches = [each for each in self._natives if _unspaced(each.name) == key] or [
            each for each in self._natives if _unspaced(each.name).endswith("::" + key)
        ]
        if len(matches) > 1:
            names = ", ".join(each.name for each in matches)
            raise NotFoundError(f"{key!r} may mean any of {names}; each needs a name of its own")
        return matches[0] if matches else None

    def _find_grain_type(self, key: str) -> GrainType | None:
        may_be_one = not key.startswith("_") and not key.endswith(">") and _may_have_grains(self._source)
        return self._types.find(key) if may_be_one else None

    def _instantiate(self, name: str) -> _kernway.Kernel:
        image = self._instance_images.get(_unspaced(name))
        if image is None:
            image = _compile_image(self._source._replace(options={**self._source.options, "kernels": [name]}))
            if image.warnings != self._image.warnings:
                _warn(image.warnings)
            self._instance_images[_unspaced(name)] = image
        native = _kernway.open_image(image.code)[0][0]
        others = [each for each in [*self._natives, *self._instances] if each.name != native.name]
        if shared := _variables([native]) & _variables(others):
            raise Error(
                f"{name} would get its own copy of the variable {min(shared)!r}, which other kernels use; "
                "compile them together, with kernels=[...]"
            )
        self._instances.append(native)
        return native

    def _listing(self) -> str:
        return ", ".join(each.name for each in self._natives) or "no kernels"

    def _not_found(self, name: str) -> NotFoundError:
        message = f"{self._source.path} has no kernel {name!r}; it has {self._listing()}"
        if not name.startswith("_") and (grain_types := self.grain_types()):
            message += f", and the grain types {', '.join(each.state.name for each in grain_types)}"
        if any(native.variable(name) is not None for native in self._natives):
            message += f'. The variable is module.variable("{name}")'
        elif b"grain_name" in self._source.text and name.encode(errors="replace") in self._source.text:
            message += f'. If it is a grain type, module.grain_type("{name}") says what it lacks'
        elif name.isidentifier() and name.encode() in self._source.text and b"template" in self._source.text:
            message += f'. A template needs its arguments, as in module["{name}<float>"]'
        return NotFoundError(message)


def load(path: str | os.PathLike[str], *, language: Language | None = None, **options: Any) -> Module:
    """Compiles the kernels of a file, or takes them from the disk cache.

    The file is CUDA if its name ends in .cu or .cuh or it has a `__global__` function, unless `language` says
    otherwise. The options:

    - `math`: "strict", "precise" or "fast".
    - `unchecked`: True leaves out the bounds and division checks.
    - `include_directories`: as -I.
    - `definitions`: as -D; a dict, or strings such as "TILE=16".
    - `kernels`: the only ones to compile, which may be instances such as "scale<float>".

    Raises `kw.CompileError`, and gives the compiler's warnings as `kw.CompileWarning`.
    """
    file = _absolute(path, "the path")
    try:
        with open(file, "rb") as stream:  # noqa: PTH123
            text = stream.read(_MAX_SOURCE_BYTES + 1)
    except (OSError, ValueError) as error:
        kind = SourceNotFoundError if isinstance(error, FileNotFoundError) else Error
        hint = "; kw.compile takes source text" if "\n" in file or "{" in file else ""
        raise kind(f"cannot read {file[:300]!r}: {getattr(error, 'strerror', error)}{hint}") from None
    return _module_of(file, text, language, options)


def compile(
    source: str | bytes, *, name: str = "<string>", language: Language | None = None, **options: Any
) -> Module:
    """Like `kw.load` for source text, which need not include <kernway/kernel.hpp>. `name` is for messages."""
    if not isinstance(source, str | bytes):
        raise ArgumentTypeError(
            f"the source must be text, but is a {type(source).__name__}; kw.load takes a path"
        )
    if not isinstance(name, str) or not name:
        raise ArgumentTypeError(f"name must be a string that is not empty, but is {name!r}")
    text = source.encode(errors="replace") if isinstance(source, str) else source
    if re.fullmatch(rb"[^\n;{#]+\.(?:[ch]pp|cuh?|cc|h)", text) and not text.startswith(b"//"):
        raise ArgumentError(f"{source!r} is a file's name and no source; kw.load takes a path")
    return _module_of(
        name, text, language, options, is_snippet=b"KW_KERNEL" in text and b"kernway/" not in text
    )


_MAX_SOURCE_BYTES = 256 << 20


def _module_of(
    path: str, text: bytes, language: object, options: dict[str, Any], is_snippet: bool = False
) -> Module:
    if len(text) > _MAX_SOURCE_BYTES:
        raise ArgumentError(f"{path} is larger than the {_MAX_SOURCE_BYTES >> 20} MiB that a source may have")
    if language not in (None, "c++", "cuda"):
        raise ArgumentError(f"language must be 'c++' or 'cuda', but is {language!r}")
    is_cuda = language == "cuda" or (language is None and _looks_like_cuda(path, text))
    module = Module(Source(path, text, is_cuda, _lasting(options), is_snippet and not is_cuda))
    _warn(module._image.warnings)
    return module


def _looks_like_cuda(path: str, text: bytes) -> bool:
    return path.endswith((".cu", ".cuh")) or any(match[1] for match in re.finditer(_CUDA_SIGNS, text))


def _may_have_grains(source: Source) -> bool:
    """Spares most sources a compilation when a name is misspelt."""
    if b"grain_name" in source.text:
        return True
    return not source.is_cuda and re.search(rb"include\s*(?!\s|<kernway/|<\w+>)", source.text) is not None


def _lasting(options: dict[str, Any]) -> dict[str, Any]:
    """As plain lists, which mean the same later, in another folder and after pickling."""
    lasting = dict(options)
    if isinstance(macros := options.get("definitions"), Mapping):
        lasting["definitions"] = [
            name if value is None else f"{name}={int(value) if isinstance(value, bool) else value}"
            for name, value in macros.items()
        ]
    for name in ("definitions", "kernels", "include_directories"):
        given = lasting.pop(name, None)
        if given is not None:
            is_list = isinstance(given, Iterable) and not isinstance(given, str | bytes)
            values = list(given) if is_list else [given]
            lasting[name] = (
                [_absolute(each, name) for each in values] if name == "include_directories" else values
            )
    return lasting


def _absolute(path: Any, what: str) -> str:
    if not isinstance(path, str | bytes | os.PathLike):
        raise ArgumentTypeError(f"{what} must be a string or a path, but is a {type(path).__name__}")
    # Not abspath, which would cancel ".." after a link wrongly.
    name = os.fsdecode(path)
    return name if name.startswith("/") else f"{os.getcwd().rstrip('/')}/{name}"  # noqa: PTH109


def _this_machine() -> tuple[str, ...]:
    return _kernway.version, sys.platform, _kernway.instruction_set()


def _compile_image(source: Source) -> Image:
    return Image(_this_machine(), *_kernway.compile_image(source))


def _variables(kernels: Iterable[_kernway.Kernel]) -> set[str]:
    return {each.variable for kernel in kernels for each in kernel.parameters if each.variable}


def _unspaced(name: str) -> str:
    return name.replace(" ", "")


def _warn(diagnostics: str) -> None:
    if not diagnostics:
        return
    level, frame = 1, sys._getframe()
    while frame.f_back is not None and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(diagnostics.rstrip(), CompileWarning, stacklevel=level)
