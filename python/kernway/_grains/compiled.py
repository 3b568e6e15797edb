"""The grain types of a module's source, which are compiled at first use."""

from __future__ import annotations

import reprlib
from functools import cached_property

from .. import _kernway
from .._errors import ArgumentTypeError, NotFoundError
from .._module import Source
from .grain_type import GrainType, grain_types_in, places_named
from .value_type import ValueType, value_types_made_by


class CompiledTypes:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._named: dict[str, GrainType] = {}

    @cached_property
    def grain_types(self) -> list[GrainType]:
        return grain_types_in(_kernway.compile_grains(self._source, []))

    def find(self, name: str) -> GrainType | None:
        names = [each.state.name.replace("(anonymous namespace)::", "") for each in self.grain_types]
        places = places_named(name, names)
        if len(places) > 1:
            raise NotFoundError(f"{name!r} may mean any of {', '.join(names[place] for place in places)}")
        return self.grain_types[places[0]] if places else None

    def grain_type(self, name: str) -> GrainType:
        if _checked(name) not in self._named:
            self._named[name] = grain_types_in(_kernway.compile_grains(self._source, [name]))[0]
        return self._named[name]

    def value_type(self, name: str) -> ValueType:
        options = {**self._source.options, "kernels": [f"kw::detail::make_defaults<{_checked(name)}>"]}
        image, _ = _kernway.compile_image(self._source._replace(options=options))
        return value_types_made_by(_kernway.open_image(image)[0][0])[0]


def _checked(name: object) -> str:
    if not isinstance(name, str) or not name:
        raise ArgumentTypeError(f"a type is named as C++ spells it, not by {reprlib.repr(name)}")
    return name
