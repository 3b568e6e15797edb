"""Random variants of what real kernels do, which the code generator has transformations for.

They reach the buffers that fit the launch exactly through AT(), so a wrong index is an expected error.
"""

from __future__ import annotations

from random import Random

from context import Context, Form, mix
from expressions import convert
from model import I32, OWN_BINS, PALETTE_LENGTH, U32, U64, value, variable
from setting import Setting
from statements import Statements


class Patterns(Statements):
    def __init__(self, random: Random, setting: Setting) -> None:
        super().__init__(random)
        self.setting = setting
        # What pixels are added up in.
        self.sum = setting.pixel if setting.pixel.real or setting.pixel == U64 else U32

    def forms(self, context: Context) -> list[tuple[Form, float]]:
        if self.setting.is_plain:
            return [(self.declaration, 2), (self.wrapping_index, 1), (self.lookup, 0.5), (self.paint, 2)]
        patterns: list[Form] = [self.wrapping_index, self.structs, self.lookup, self.histogram, self.paint]
        return super().forms(context) + [(form, 0.3 * context.has_buffers) for form in patterns]

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def pixel(self, index: str) -> str:
        return f"{self.sum.name}(AT(image, {index}))"

    def deliver(self, text: str) -> str:
        """Makes a sum of pixels count towards the result."""
        if self.setting.spot is None or self.chance(0.3):
            return mix(text, self.sum)
        return f"AT(canvas, {self.setting.spot}) = Pixel({text});"

    def paint(self, context: Context) -> list[str]:
        shade = convert(self.draw(context).below(200, 1), self.sum)
        line = self.deliver(
            f"{self.pixel('id')} + {shade}" if self.setting.spot and self.chance(0.7) else shade.text
        )
        return [f"if ({self.draw(context).condition(1)}) {line}" if self.chance(0.3) else line]

    def wrapping_index(self, context: Context) -> list[str]:
        """An index that passes the end of 32 bits on its way, for some of the items."""
        shift, name = self.random.choice((1, 5, 40, 200)), self.name("i")
        index = self.random.choice(
            (
                f"u32(id) - {shift}U",
                "u32(id) + word",
                f"u32(u32(id) + {2**32 - shift}U) + u64({self.random.choice((0, shift))})",
                f"i64(i32(u32(id) + {2**31 - shift}U)) + {2**31}L",
                f"i32(u32(id) * {2**31 + 1}U)",
                f"u32(u64(id) + {2**32 - shift}UL)",
                f"u32(id) * {2**26}U",
                "u32(edge - i32(id))",
            )
        )
        buffer = "order" if self.setting.works_in_place or self.chance(0.3) else "image"
        read = mix(f"AT({buffer}, {name})", I32 if buffer == "order" else self.setting.pixel)
        guard = "true" if context.overreaches and self.chance(0.3) else f"u64({name}) < u64(total)"
        return [f"{{ const auto {name} = {index}; if ({guard}) {read} }}"]

    def structs(self, context: Context) -> list[str]:
        fields, cell = self.setting.fields, self.name("c")
        others = ("id", "id", "total - 1 - id", "AT(order, id)", "(id + 1) % total", "id / 2")
        source = f"AT(cells, {'id' if self.setting.works_in_place else self.random.choice(others)})"
        if self.chance(0.3):
            source = "AT(out_cells, id)"

        def some_fields() -> list[int]:
            return self.random.sample(range(len(fields)), self.random.randint(1, len(fields)))

        def sometimes(line: str) -> str:
            return f"if ({self.draw(context).condition(1)}) {line}" if self.chance(0.2) else line

        lines = [f"Cell {cell} = {source};"]
        if self.chance(0.5):
            lines = [f"Cell {cell}{{}};", *(f"{cell}.f{n} = {source}.f{n};" for n in some_fields())]
        for number in some_fields()[:4]:
            kind, other = fields[number], self.random.randrange(len(fields))
            change = convert(value(f"{cell}.f{other}", fields[other]), kind)
            lines.append(sometimes(f"{cell}.f{number} += {change};"))
        if self.chance(0.4):
            return [*lines, sometimes(f"AT(out_cells, id) = {cell};")]
        for number in some_fields():
            lines.append(
                sometimes(
                    f"AT(out_cells, id).f{number} {self.random.choice(('=', '=', '+='))} {cell}.f{number};"
                )
            )
            if self.chance(0.2):
                # In place, this may be what was just written.
                again = self.random.randrange(len(fields))
                lines.append(mix(f"AT(cells, id).f{again}", fields[again]))
        return lines

    def key(self, context: Context) -> str:
        hashed = self.draw(context, uniform=False).below(PALETTE_LENGTH, 1).text
        return self.random.choice(("AT(keys, id)", "AT(keys, id)", "u8(AT(keys, id))", hashed))

    def lookup(self, context: Context) -> list[str]:
        key, name, form = self.key(context), self.name("v"), self.random.random()
        if form < 0.4:
            return [self.deliver(f"{self.sum.name}(AT(palette, {key}))")]
        if form < 0.55 and not self.setting.works_in_place:
            return [self.deliver(self.pixel("AT(order, id)"))]
        buffer = self.random.choice(("bytes", "words", "longs", "reals"))
        kind, index = context.scope.inputs[buffer], f"{key} * {self.random.choice((1, 1, '3L', '200L'))}"
        context.scope.places.append(variable(name, kind))
        read = f"AT({buffer}, {index})"
        if self.chance(0.3):
            read = f"{self.draw(context).condition(1)} ? {read} : 0"
        return [f"{kind.name} {name} = {read};", mix(name, kind)]

    def histogram(self, context: Context) -> list[str]:
        draw, update, name = self.draw(context), self.setting.update, self.name("b")
        slots = [self.key(context)] * 4 + [f"{draw.of(U32, 1)} % (bins.size() - {OWN_BINS})", "3"]
        amount = "1" if self.chance(0.4) else f"1 + {draw.below(8, 1)}"
        if not self.setting.bin.real and self.chance(0.4):
            amount = draw.of(self.setting.bin, 1).text
        if update in ("store", "exchange", "compare_exchange"):
            amount = f"{name} % 50 + 1"
        expected = f"Bin({name} * 37 % 101), " if update == "compare_exchange" else ""
        target = f"AT({'twin' if self.chance(0.2) else 'bins'}, {name})"
        line = f"kw::atomic_{update}({target}, {expected}Bin({amount}));"
        if self.chance(0.3):
            line = f"if ({draw.condition(1)}) {line}"
        lines = [f"{{ const i64 {name} = {OWN_BINS} + {self.random.choice(slots)}; {line} }}"]
        if self.chance(0.25) and not expected:
            # Where both are one buffer, an item must see its own update through the other name.
            seen = mix("twin[id]", self.setting.bin)
            lines.append(f"if (id < {OWN_BINS}) {{ kw::atomic_{update}(bins[id], Bin(7)); {seen} }}")
        return lines
