"""Random expressions. Ranges are tracked, so that signed arithmetic stays plain where it cannot overflow."""

from __future__ import annotations

import operator
from collections.abc import Callable
from random import Random

from model import (
    BOOL,
    BUFFER_LENGTH,
    DOUBLE,
    FLOAT,
    I8,
    I16,
    I32,
    I64,
    INTEGERS,
    U8,
    U16,
    U32,
    U64,
    Indexer,
    Place,
    Scope,
    Type,
    Value,
    common,
    promoted,
    unsigned,
    value,
)

ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul}
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
REAL_LITERALS = ("0.0", "1.0", "0.5", "3.25", "0.1", "1e-3", "255.5", "1e10", "16777217.0", "1e-38")


def literal(number: int, kind: Type = I32) -> Value:
    suffix = {I32: "", U32: "U", I64: "L", U64: "UL"}[promoted(kind)]
    text = f"{number}{suffix}"
    if number < 0:
        text = f"({number + 1}{suffix} - 1)" if number == promoted(kind).low else f"({text})"
    return value(f"{kind.name}({text})" if kind.bits < 32 else text, kind, number, number)


def convert(source: Value, kind: Type) -> Value:
    if source.type == kind:
        return source
    if source.type.real and not kind.real and kind != BOOL:
        return value(f"to_integer<{kind.name}>({source})", kind)
    if source.type.real or kind.real:
        return value(f"({kind.name})({source})", kind)
    return value(f"({kind.name})({source})", kind, source.low, source.high)


def arithmetic(symbol: str, left: Value, right: Value) -> Value:
    kind = common(left.type, right.type)
    ends = [ARITHMETIC[symbol](a, b) for a in (left.low, left.high) for b in (right.low, right.high)]
    if kind.signed and not kind.holds(min(ends), max(ends)):
        return convert(value(f"({convert(left, unsigned(kind))} {symbol} {right})", unsigned(kind)), kind)
    return value(f"({left} {symbol} {right})", kind, min(ends), max(ends))


class Expressions:
    """Draws expressions from a scope; with `uniform`, only ones that all items of a group agree on."""

    def __init__(self, random: Random, scope: Scope, *, uniform: bool = False) -> None:
        self.random = random
        self.scope = scope
        self.uniform = uniform

    def of(self, kind: Type, depth: int) -> Value:
        if kind == BOOL:
            return self.condition(depth)
        if self.random.random() < (0.85 if kind.real else 0.1):
            return convert(self.real(depth), kind)
        return convert(self.integer(depth), kind)

    def indexer(self, depth: int) -> Indexer:
        return lambda length: self.below(length, depth).text

    def read(self, place: Place, depth: int) -> Value:
        return value(place.spell(self.indexer(depth - 1)), place.type, place.low, place.high)

    def below(self, length: int, depth: int) -> Value:
        """An integer from 0 up to `length`."""
        if depth < 0 or self.random.random() < 0.15:
            return literal(self.random.randrange(length))
        index = self.affine() if self.random.random() < 0.3 else self.integer(depth)
        if index.low >= 0 and index.high < length:
            return index
        if length & (length - 1) == 0:
            return value(f"({index} & {length - 1})", promoted(index.type), 0, length - 1)
        index = convert(index, unsigned(index.type))
        return value(f"({index} % {length})", index.type, 0, length - 1)

    def affine(self) -> Value:
        """Strided, reversed or shifted positions, which often wrap within one vector."""
        if self.uniform or not self.scope.positions:
            return self.integer(0)
        result = self.random.choice(self.scope.positions)
        for _ in range(self.random.randrange(4)):
            step = self.random.randrange(6)
            if step == 0:
                result = arithmetic("*", result, literal(self.random.choice((2, 3, 4, 8, -1, -2, 100))))
            elif step == 1:
                result = arithmetic("-", literal(self.random.choice((5, 1023, 2000))), result)
            elif step == 2:
                result = arithmetic(
                    "+", result, Expressions(self.random, self.scope, uniform=True).below(64, 0)
                )
            elif step == 3:
                result = convert(result, self.random.choice(INTEGERS))
            else:
                kind = self.random.choice((I8, U8, I16, U16, I32, U32))
                edge = literal(kind.high - self.random.randrange(40), promoted(kind))
                result = convert(arithmetic("+", result, edge), kind)
        return result

    def load(self, name: str, depth: int) -> Value:
        kind = self.scope.inputs[name]
        index = self.affine() if self.random.random() < 0.6 else self.integer(depth - 1)
        if index.low >= 0 and index.high < BUFFER_LENGTH:
            return value(f"{name}[{index}]", kind)
        if index.high - index.low < BUFFER_LENGTH and -BUFFER_LENGTH < index.low < 0:
            return value(f"(&{name}[{-index.low}])[{index}]", kind)
        if self.random.random() < 0.5:
            # Items whose index is out of range must not touch memory.
            return value(f"((u64)({index}) < {BUFFER_LENGTH} ? {name}[{index}] : {kind.name}(3))", kind)
        return value(f"{name}[{convert(index, U16)}]", kind)

    def leaf(self, depth: int, *, real: bool) -> Value:
        draw = self.random.random()
        inputs = [name for name, kind in self.scope.inputs.items() if kind.real == real]
        if draw < 0.15 and inputs and depth >= 0:
            return self.load(self.random.choice(inputs), depth)
        places = self.scope.places
        if draw < 0.27 and self.scope.records:
            places = self.random.choice(self.scope.records).fields()
        places = [
            place for place in places if place.type.real == real and (place.uniform or not self.uniform)
        ]
        if draw < 0.85 and places:
            # Recent declarations are favoured, so that most of them have an effect.
            return self.read(self.random.choice(places[-self.random.choice((3, 8, len(places))) :]), depth)
        return self.real_literal() if real else self.integer_literal()

    def integer_literal(self) -> Value:
        if self.random.random() < 0.6:
            return literal(self.random.randint(-3, 12))
        kind = self.random.choice(INTEGERS)
        edges = (kind.low, kind.high, kind.high - 1, kind.high // 2 + 1)
        return literal(self.random.choice((*edges, self.random.randint(kind.low, kind.high))), kind)

    def real_literal(self) -> Value:
        kind = self.random.choice((FLOAT, FLOAT, DOUBLE))
        sign = self.random.choice(("", "", "-"))
        return value(f"({sign}{self.random.choice(REAL_LITERALS)}{'F' if kind == FLOAT else ''})", kind)

    def integer(self, depth: int) -> Value:
        if depth <= 0 or self.random.random() < 0.15:
            return self.leaf(depth, real=False)
        forms: tuple[Callable[[int], Value], ...] = (
            *[self._arithmetic] * 4,
            *[self._bitwise] * 2,
            self._shift,
            self._division,
            self._unary,
            self._choice,
            self._library,
            self._call,
            self.condition,
            lambda below: convert(self.integer(below), self.random.choice(INTEGERS)),
            lambda _: self.affine(),
        )
        return self.random.choice(forms)(depth - 1)

    def real(self, depth: int) -> Value:
        if depth <= 0 or self.random.random() < 0.15:
            return self.leaf(depth, real=True)
        draw = self.random.random()
        if draw < 0.2:
            return convert(self.integer(depth - 1), self.random.choice((FLOAT, FLOAT, DOUBLE)))
        left = self.real(depth - 1)
        if draw < 0.23:
            short = self.random.choice(("kw::half", "kw::bfloat16"))
            right = f" {self.random.choice('+-*/')} {short}({self.real(0)})" * (draw < 0.215)
            return value(f"static_cast<float>({short}({left}){right})", FLOAT)
        if draw < 0.35:
            name = self.random.choice(("sqrt", "fabs", "floor", "ceil", "trunc", "round", "rint", None))
            return value(f"std::{name}({left})" if name else f"(-{left})", left.type)
        right = self.real(depth - 1)
        kind = DOUBLE if DOUBLE in (left.type, right.type) else FLOAT
        if draw < 0.45:
            return value(f"({self.condition(depth - 1)} ? {left} : {right})", kind)
        if draw < 0.5:
            return value(f"std::{self.random.choice(('min', 'max'))}<{kind.name}>({left}, {right})", kind)
        return value(f"({left} {self.random.choice('+-*/')} {right})", kind)

    def condition(self, depth: int) -> Value:
        draw = self.random.random()
        if draw < 0.2 and depth > 0:
            symbol = self.random.choice(("&&", "||"))
            return value(f"({self.condition(depth - 1)} {symbol} {self.condition(depth - 1)})", BOOL)
        if draw < 0.25:
            return value(f"(!{self.condition(depth - 1)})", BOOL)
        symbol = self.random.choice(COMPARISONS)
        if draw < 0.35:
            return value(f"({self.real(depth - 1)} {symbol} {self.real(depth - 1)})", BOOL)
        if draw < 0.42 and self.scope.axes and not self.uniform:
            position, size = self.random.choice(self.scope.axes)
            shifted = arithmetic("+", position, literal(self.random.randint(-2, 2)))
            return value(f"({shifted} {symbol} {self.random.choice((0, 1, 'edge', size, size))})", BOOL)
        if draw < 0.5:
            # Splits a launch into runs, so that whole vectors agree.
            return value(f"({self.affine()} {symbol} {self.random.randrange(70)})", BOOL)
        if draw < 0.8:
            length = self.random.choice((2, 3, 4, 8))
            return value(f"({self.below(length, max(depth - 1, 0))} {symbol} {length // 2})", BOOL)
        return value(f"({self.integer(depth - 1)} {symbol} {self.integer(depth - 1)})", BOOL)

    def _arithmetic(self, depth: int) -> Value:
        return arithmetic(self.random.choice("++-*"), self.integer(depth), self.integer(depth))

    def _bitwise(self, depth: int) -> Value:
        left, right, symbol = self.integer(depth), self.integer(depth), self.random.choice("&|^^")
        text, kind = f"({left} {symbol} {right})", common(left.type, right.type)
        if min(left.low, right.low) < 0:
            return value(text, kind)
        return value(text, kind, 0, (1 << max(left.high, right.high).bit_length()) - 1)

    def _shift(self, depth: int) -> Value:
        left = self.integer(depth)
        kind = promoted(left.type)
        count = self.below(self.random.choice((4, kind.bits)), depth)
        if self.random.random() < 0.5:
            return value(f"({left} << {count})", kind)
        return value(f"({left} >> {count})", kind, min(left.low, 0), max(left.high, 0))

    def _division(self, depth: int) -> Value:
        left, symbol = self.integer(depth), self.random.choice("/%")
        if self.random.random() < 0.5:
            divisor = self.random.choice((1, 2, 3, 4, 7, 16, 32, 1000, -2, -5))
            text, kind = f"({left} {symbol} {literal(divisor)})", promoted(left.type)
            if left.low < 0 or divisor < 0:
                return value(text, kind)
            return value(text, kind, 0, left.high // divisor if symbol == "/" else divisor - 1)
        right = self.integer(min(depth, 1))
        kind = common(left.type, right.type)
        guard = f"{right} != 0 && {right} != -1" if kind.signed else f"{right} != 0"
        return value(f"({guard} ? {left} {symbol} {right} : 9)", kind)

    def _unary(self, depth: int) -> Value:
        operand = self.integer(depth)
        kind = promoted(operand.type)
        if self.random.random() < 0.5 and not (kind.signed and operand.low == kind.low):
            return value(f"(-{operand})", kind, -operand.high, -operand.low)
        return value(f"(~{operand})", kind, ~operand.high, ~operand.low)

    def _choice(self, depth: int) -> Value:
        left, right = self.integer(depth), self.integer(depth)
        kind = left.type if left.type == right.type else common(left.type, right.type)
        text = f"({self.condition(depth)} ? {left} : {right})"
        return value(text, kind, min(left.low, right.low), max(left.high, right.high))

    def _library(self, depth: int) -> Value:
        draw = self.random.random()
        if draw < 0.2:
            real = self.real(depth)
            return value(f"bits({real})", unsigned(real.type))
        if draw < 0.7:
            kind = self.random.choice(INTEGERS)
            left, right = self.of(kind, depth), self.of(kind, depth)
            text = f"std::{self.random.choice(('min', 'max'))}({left}, {right})"
            return value(text, kind, min(left.low, right.low), max(left.high, right.high))
        operand = self.of(self.random.choice((U8, U16, U32, U64)), depth)
        name = self.random.choice(("popcount", "countl_zero", "countr_zero", "rotl"))
        if name == "rotl":
            return value(f"std::rotl({operand}, {self.of(I8, depth)})", operand.type)
        return value(f"std::{name}({operand})", I32, 0, 64)

    def _call(self, depth: int) -> Value:
        pure = [helper for helper in self.scope.helpers if not helper.has_effects]
        if not pure:
            return self.integer(depth)
        helper = self.random.choice(pure)
        arguments = ", ".join(self.of(kind, min(depth, 1)).text for kind in helper.values)
        call = value(f"{helper.name}({arguments})", helper.result)
        return convert(call, I32) if helper.result.real else call
