"""Random variants of how the items of a group work together between barriers that they all reach.

As in Statements.exchange, an item may write its own slot of the tile before and after each pattern.
"""

from __future__ import annotations

from context import KEEP, Context, Form, indent, mix
from model import DOUBLE, FLOAT, I16, I32, MAX_GROUP_ITEMS, U8, U32, U64, Place, constant, value, variable
from walks import Walks

BARRIER = f"kw::barrier();{KEEP}"
GROUP_ITEMS = "kw::group_size(0) * kw::group_size(1) * kw::group_size(2)"


class Cooperation(Walks):
    def forms(self, context: Context) -> list[tuple[Form, float]]:
        together = context.has_tile and context.uniform and not context.barriers_diverge
        weight = 0.7 * (together and not self.setting.is_plain and context.depth < 2 and self.budget > 0)
        in_step = context.uniform and not context.barriers_diverge and self.setting.sees_groups
        forms: list[tuple[Form, float]] = [(self.reduction, weight), (self.rounds, weight)]
        return [
            *super().forms(context),
            *forms,
            (self.subgroup, 0.2 * (in_step and not self.setting.is_plain)),
        ]

    def themed_body(self, context: Context) -> list[str]:
        """The theme, once or twice, among a few other statements and early returns."""
        theme: Form = getattr(self, str(self.setting.theme))
        self.budget = self.random.choice((3, 8))

        def filling() -> list[str]:
            lines = self.block(context, 1) if not self.setting.is_plain or self.chance(0.25) else []
            if self.chance(0.2):
                test = self.random.choice(("x >= edge", "id == 5", "id % 8 > 5", "id + 9 > total"))
                lines.append(f"if ({test}) {self.leave(context)}")
            return lines

        # An item that has returned would leave its part of a tile unwritten.
        lines = [] if self.setting.theme == "tiled_product" else filling()
        lines += theme(context)
        if self.setting.theme != "tiled_product" and self.chance(0.3):
            lines += theme(context)
        return lines + filling()

    def group_items(self) -> str:
        fixed = self.setting.tile[0] * self.setting.tile[1]
        return str(fixed) if fixed and self.chance(0.7) else GROUP_ITEMS

    def subgroup(self, context: Context) -> list[str]:
        """Operations that all items reach, or those in one arm. The host cannot follow other ways."""
        draw, lines = self.draw(context, uniform=False), []
        for _ in range(self.random.randint(1, 3)):
            kind = self.random.choice((U32, I32, U8, I16, U64, FLOAT, FLOAT, DOUBLE))
            operand = f"{kind.name}({draw.of(kind, 1)})"
            call, kind = self.random.choice(
                (
                    *((f"{name}({operand})", kind) for name in ("sum", "scan", "min", "max")),
                    (f"shuffle({operand}, {draw.below(40, 1)})", kind),
                    *((f"{name}({draw.condition(1)})", U32) for name in ("ballot", "any", "all")),
                    ("lane()", U32),
                )
            )
            line = mix(f"kw::subgroup_{call}", kind)
            if self.chance(0.3):
                line = f"if ({draw.condition(1)}) {line} kw::subgroup_any(true);"
            lines.append(line)
        return lines

    def reduction(self, context: Context) -> list[str]:
        name, step, kind = self.name("v"), self.name("k"), self.random.choice((I32, U32, U64))
        size, counter = f"{kind.name}({self.group_items()})", f"{kind.name} {step}"
        halving = (
            f"for ({counter} = {size} / 2; {step} > 0; {step} {self.random.choice(('/= 2', '>>= 1'))}) {{"
        )
        doubling = f"for ({counter} = 1; {step} < {size}; {step} *= 2) {{"
        combine = self.random.choice(("{} += {};", "{0} = std::max({0}, {1});", "{0} = {0} * 3 ^ {1};"))
        with_next = combine.format("tile[lid]", f"tile[lid + {step}]")
        earlier = f"const u32 earlier = lid >= {step} ? tile[lid - {step}] : 0;{KEEP}"
        opening, body = self.random.choice(
            (
                (halving, [f"if (lid < {step}) {with_next}"]),
                (halving, [f"if (lid < {step}) {with_next}"]),
                (doubling, [f"if (lid % (2 * {step}) == 0 && lid + {step} < {size}) {with_next}"]),
                (doubling, [earlier, BARRIER, "tile[lid] += earlier;"]),
            )
        )
        sent = self.random.choice(("AT(keys, id)", self.draw(context).of(U32, 1).text))
        lines = [f"tile[lid] = {sent};", BARRIER, opening, *indent([*body, BARRIER]), "}"]
        if self.chance(0.5):
            return [*lines, "if (lid == 0) mix(trace, tile[0]);"]
        context.scope.places.append(variable(name, U32))
        return [*lines, f"u32 {name} = tile[0] + tile[lid];", f"mix(trace, {name});", BARRIER]

    def rounds(self, context: Context) -> list[str]:
        """Carries a value, an array and an offset across the barriers of a loop or a branch."""
        carried, array, offset, k = (self.name(stem) for stem in "vaok")
        together = self.draw(context, uniform=True)
        lines = [
            f"u32 {carried} = {self.draw(context).of(U32, 1)}, {array}[4] = {{{carried}, 1}};",
            f"{self.setting.position.name} {offset} = {self.random.choice(('id', 'lid', 'x', '0'))};",
        ]
        context.scope.places.append(variable(carried, U32))
        context.scope.places.append(Place(U32, lambda index: f"{array}[{index(4)}]"))
        inner = context.inner(uniform=True).target_of("break", "continue")
        inner.scope.places.append(constant(k, value(k, I32, 0, 5), uniform=True))
        slot = self.random.choice((f"{k} & 3", "1", f"{carried} & 3"))
        parts = [
            self.exchange(inner),
            [f"{carried} = {carried} * 5 + AT(words, {offset}) + {array}[{slot}];"],
            [f"{offset} += {self.random.choice(('16', 'radius', 'lid', self.group_items()))};"],
            [f"{array}[{self.random.choice((f'{k} & 3', '2'))}] += {inner.scope.places[-1].spell(str)};"],
        ]
        if self.chance(0.4):
            mirror = f"tile[{MAX_GROUP_ITEMS - 1} - lid]"
            sent = f"tile[lid] = {carried}; kw::barrier(); {carried} ^= {mirror}; kw::barrier();"
            parts.append([f"if ({self.draw(inner, uniform=True).condition(1)}) {{ {sent} }}"])
        if self.chance(0.3):
            parts.append(self.jump(inner))
        if not self.setting.is_plain:
            parts.append(self.block(inner, 1))
        # Only the first part declares what the others use.
        body = [line for part in [parts[0], *self.random.sample(parts[1:], len(parts) - 1)] for line in part]
        limit = self.random.choice(("radius", "3", together.below(5, 1).text))
        lines += [f"for (int {k} = 0; {k} < int({limit}); ++{k}) {{", *indent(body), "}"]
        return [*lines, f"mix(trace, {carried} + {array}[2] + {offset});"]

    def tiled_product(self, context: Context) -> list[str]:
        (columns, rows), total, name = self.setting.tile, self.name("s"), self.sum.name
        kind = self.random.choice((I32, self.setting.position)).name
        lines = [
            f"KW_SHARED {name} left[{rows}][{columns + self.chance(0.2)}], right[{rows}][{columns}];",
            f"const {kind} column = kw::local_id(0), row = kw::local_id(1), inner = std::min(w, h);",
        ]
        if not self.setting.whole_groups:
            cell = f"[k / {columns}][k % {columns}]"
            lines.append(
                f"if (lid == 0) for (int k = 0; k < {rows * columns}; ++k) left{cell} = right{cell} = 1;"
            )
            lines.append("kw::barrier();")
        from_left, from_right = self.pixel("y * w + start + column"), self.pixel("(start + row) * w + x")
        if not self.setting.whole_groups or rows != columns or self.chance(0.4):
            from_left = f"start + column < inner ? {from_left} : 0"
            from_right = f"start + row < inner ? {from_right} : 0"
        body = [
            f"left[row][column] = {from_left};{KEEP}",
            f"right[row][column] = {from_right};{KEEP}",
            BARRIER,
            f"for (int k = 0; k < {rows}; ++k) {total} += left[row][k] * right[k][column];",
            *(
                self.block(context.inner(uniform=False), 1)
                if self.chance(0.2) and self.setting.is_plain
                else []
            ),
            *([mix(total, self.sum)] if self.chance(0.2) else []),
            BARRIER,
        ]
        loop = [f"for ({kind} start = 0; start < inner; start += {rows}) {{", *indent(body), "}"]
        return [*(line + KEEP for line in lines), f"{name} {total} = 0;", *loop, self.deliver(total)]
