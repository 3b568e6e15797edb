"""Random variants of the loops of real kernels: over a neighbourhood, along a row, and to a fixed point."""

from __future__ import annotations

from context import Context, Form, indent, mix
from expressions import convert
from model import I32, I64, U32, U64, Type
from patterns import Patterns


class Walks(Patterns):
    def forms(self, context: Context) -> list[tuple[Form, float]]:
        loops: list[Form] = [self.orbit]
        if not self.setting.works_in_place:
            loops += [self.stencil, self.window, self.product]
        weight = 0.2 * (context.has_buffers and not self.setting.is_plain and context.depth < 2)
        return super().forms(context) + [(form, weight) for form in loops]

    def neighbour(self, context: Context, axis: int, offset: str, kind: Type) -> tuple[str, str]:
        """A coordinate `offset` away, and the condition under which it may be used."""
        own, size = (convert(part, kind) for part in context.scope.axes[axis])
        at, last, name = f"({own} + {kind.name}({offset}))", f"({size} - 1)", kind.name
        choices = [(f"(({at} + 8 * {size}) % {size})", ""), (at, f"u32{at} < u32({size})")]
        if kind.signed:
            choices += [
                (f"std::clamp<{name}>({at}, 0, {last})", ""),
                (f"std::min<{name}>(std::max<{name}>({at}, 0), {last})", ""),
                (f"({at} < 0 ? 0 : {at} >= {size} ? {last} : {at})", ""),
                (f"(({at} % {size} + {size}) % {size})", ""),
                (f"std::min<{name}>({at} < 0 ? -{at} : {at}, {last})", ""),
                (at, f"{at} >= 0 && {at} < {size}"),
                (at, f"!({at} < 0 || {at} > {last})"),
            ]
        else:
            choices += [(f"std::min<{name}>({at}, {last})", ""), (f"({at} < {size} ? {at} : {own})", "")]
            choices.append((at, f"{at} < {size}"))
        if offset in ("-1", "1"):
            border = "0" if offset == "-1" else last
            choices += [(f"({own} == {border} ? {own} : {at})", ""), (at, f"{own} != {border}")] * 2
        if context.overreaches and self.chance(0.4):
            choices = [(at, f"{at} <= {size}"), (f"std::min<{name}>({at}, {size})", ""), (at, f"{at} < edge")]
        return self.random.choice(choices)

    def interior(self, context: Context, reach: str) -> str:
        """Whether everything within `reach` is inside the grid."""
        tests, form = [], self.random.randrange(3)
        slack = "- 1 " if context.overreaches and self.chance(0.4) else ""
        for own, size in context.scope.axes:
            if reach == "1" and form == 0:
                tests.append(f"!({own} == 0 || {own} == {size} - 1)")
            elif form == 1 and own.type.signed:
                tests.append(f"{own} >= {reach} && {own} {slack}< {size} - {reach}")
            else:
                tests.append(f"{own} >= {reach} && {own} + {reach} {slack}< {size}")
        return " && ".join(tests)

    def stencil(self, context: Context) -> list[str]:
        axes, total = range(self.setting.dimensions), self.name("s")
        kind = self.setting.position if self.chance(0.7) else self.random.choice((I32, U32, I64, U64))
        reach = self.random.choice(("1", "1", "1", "2", "radius"))
        tests_once = self.chance(0.35)

        def tap(offsets: list[str]) -> str:
            places = [
                ("xyz"[axis] if offset == "0" else f"({'xyz'[axis]} + {offset})", "")
                if tests_once or offset == "0"
                else self.neighbour(context, axis, offset, kind)
                for axis, offset in enumerate(offsets)
            ]
            index = self.setting.index([place for place, _ in places])
            line = f"{total} += {self.pixel(index)} * {self.random.randint(1, 3)};"
            guard = " && ".join(guard for _, guard in places if guard)
            return f"if ({guard}) {line}" if guard else line

        if reach != "radius" and self.chance(0.5):
            steps = [str(step) for step in range(-int(reach), int(reach) + 1)] + ["0"]
            body = [tap([self.random.choice(steps) for _ in axes]) for _ in range(self.random.randint(2, 5))]
        else:
            looped = self.random.sample(axes, min(len(axes), self.random.randint(1, 2)))
            counters = {axis: self.name("k") for axis in looped}
            body = [tap([counters.get(axis, "0") for axis in axes])]
            for k in counters.values():
                upwards, downwards = f"-{reach}; {k} <= {reach}; ++{k}", f"{reach}; {k} >= -{reach}; --{k}"
                body = [
                    f"for (int {k} = {upwards if self.chance(0.8) else downwards}) {{",
                    *indent(body),
                    "}",
                ]
        if tests_once and self.chance(0.3):
            body = [f"if (!({self.interior(context, reach)})) {self.leave(context)}", *body]
        elif tests_once:
            other = ["} else {", f"  {total} = {self.pixel('id')};"] * self.chance(0.5)
            body = [f"if ({self.interior(context, reach)}) {{", *indent(body), *other, "}"]
        return [f"{self.sum.name} {total} = 0;", *body, self.deliver(total)]

    def window(self, context: Context) -> list[str]:
        """A loop whose counter is itself a coordinate near the item's."""
        axis, total, k = self.random.randrange(self.setting.dimensions), self.name("s"), self.name("k")
        kind = self.setting.position if self.setting.position.signed else self.random.choice((I32, I64))
        own, size = (convert(part, kind) for part in context.scope.axes[axis])
        reach = self.random.choice(("1", "2", "radius", "radius"))
        first, last, guard = f"{own} - {reach}", f"{own} + {reach}", f"if ({k} >= 0 && {k} < {size}) "
        if self.chance(0.5):
            end = size if context.overreaches else f"{size} - 1"
            first, last, guard = (
                f"std::max<{kind.name}>({first}, 0)",
                f"std::min<{kind.name}>({last}, {end})",
                "",
            )
        elif self.chance(0.4):
            guard = f"if ({k} < 0 || {k} >= {size}) continue; "
        step = self.random.choice((1, 1, 1, 2))
        start, test, move = self.random.choice(
            ((first, f"<= {last}", "+="), (first, f"< {last} + 1", "+="), (last, f">= {first}", "-="))
        )
        index = self.setting.index([k if other == axis else "xyz"[other] for other in range(3)])
        counters, moves = f"{k} = {start}", f"{k} {move} {step}"
        if self.chance(0.4):
            # The index moves along with the counter.
            counters += f", at = {index}"
            moves += f", at {move} {step} * {kind.name}({('1', 'w', 'w * h')[axis]})"
            index = "at"
        body = f"{guard}{total} = {total} * 2 + {self.pixel(index)};"
        loop = f"for ({kind.name} {counters}; {k} {test}; {moves}) {{ {body} }}"
        return [f"{self.sum.name} {total} = 0;", loop, self.deliver(total)]

    def row_walk(self, context: Context) -> list[str]:
        """The first items each own a row of the image and the canvas, as in a softmax or for RGB pixels."""
        kind, total, k = self.setting.position.name, self.name("s"), self.name("k")
        length = self.setting.row_length
        at = f"id * length + {k}"
        steps = [
            f"{total} = {total} * 2 + {self.pixel(at)};",
            f"{total} = std::max({total}, {self.pixel(at)});",
            f"AT(canvas, {at}) = Pixel({self.pixel(at)} + {total});",
            f"AT(canvas, {at}) = Pixel({total} += {self.pixel(f'id * length + length - 1 - {k}')});",
            f"if ({k} > 0) AT(canvas, {at}) += AT(canvas, {at} - 1);",
            f"if ({self.draw(context).condition(1)}) AT(canvas, {at}) = Pixel({k});",
        ]
        body = [f"{self.sum.name} {total} = 0;"]
        for _ in range(self.random.randint(1, 3)):
            work = " ".join(self.random.choices(steps, (4, 2, 4, 1, 1, 1), k=self.random.randint(1, 2)))
            first = self.random.choice((0, 0, 0, 1))
            body.append(f"for ({kind} {k} = {first}; {k} < length; ++{k}) {{ {work} }}")
        if self.chance(0.5):
            span = (
                f"for ({kind} {k} = id * length; {k} < (id + 1) * length; ++{k}) {total} += {self.pixel(k)};"
            )
            part = (
                f"for (const Pixel {k} : image.subspan(id * length, length)) {total} += {self.sum.name}({k});"
            )
            body.append(self.random.choice((span, f"if (u64(id + 1) * length <= image.size()) {part}")))
        rows = f"total / length{' + 1' * context.overreaches}"
        return [
            f"if (const {kind} length = {length}; id < {rows}) {{",
            *indent([*body, mix(total, self.sum)]),
            "}",
        ]

    def orbit(self, context: Context) -> list[str]:
        """Rounds of a hash, until a limit that all items share or an end of the item's own."""
        state, k, draw = self.name("v"), self.name("k"), self.draw(context, uniform=False)
        factor = self.random.choice(("0xD2511F53U", "word", f"({state} | 1)", "3U"))
        product = f"u64({state}) * {factor}" if self.chance(0.8) else f"i64(i32({state})) * i32({factor})"
        limit, going = self.random.choice(("radius * 3", "10", "4")), f"{state} % 8 != 0"
        test, leave = self.random.choice(
            (
                (f"{k} < {limit} && {going}", ""),
                (f"{going} && {k} < {limit}", ""),
                (f"{k} < {limit}", f"if (!({going})) break; "),
            )
        )
        body = f"{leave}const u64 wide = {product}; {state} = u32(wide >> 32) ^ (u32(wide) + {k});"
        return [
            f"u32 {state} = id * 77U + {draw.of(U32, 1)}; int {k} = 0;",
            f"for (; {test}; ++{k}) {{ {body} }}",
            f"mix(trace, {state} + {k});",
        ]

    def product(self, context: Context) -> list[str]:
        """A loop with a load that all rows share, and a sum that each has for itself."""
        total, k = self.name("s"), self.name("k")
        kind = self.random.choice((I32, self.setting.position))
        length = self.random.choice(
            ("std::min(w, h)", "std::min(w, h)", "std::min<i32>(radius, std::min(w, h))")
        )
        row = "y" if self.setting.dimensions > 1 else "0"
        left = self.pixel(
            self.random.choice((f"{row} * w + {k}", f"{row} * w + {k}", f"{k} * w + {row} % w"))
        )
        right = self.pixel(self.random.choice((f"{k} * w + x", f"{k} * w + x", f"x * h + {k}")))
        body = [f"{total} += {left} * {right};"]
        if self.chance(0.25):
            body.append(mix(self.pixel(f"{k} * w + x"), self.sum))
        if self.chance(0.15):
            test = self.random.choice((f"{k} > {row}", f"{k} == radius", f"x > edge - {k}"))
            body.insert(0, f"if ({test}) {self.random.choice(('break', 'continue'))};")
        loop = [f"for ({kind.name} {k} = 0; {k} < {kind.name}({length}); ++{k}) {{", *indent(body), "}"]
        return [f"{self.sum.name} {total} = {self.random.choice((0, 0, 'x'))};", *loop, self.deliver(total)]
