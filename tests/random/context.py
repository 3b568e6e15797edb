"""Where in a kernel a statement stands, and what it may do there."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from model import Scope, Type

# Marks a line that the reducer must leave.
KEEP = "  // keep"


@dataclass(frozen=True)
class Context:
    scope: Scope
    # The type that `return` takes; None in the kernel itself.
    result: Type | None = None
    depth: int = 0
    # Whether all items of a group that have not returned get here together.
    uniform: bool = False
    # The jumps allowed here, and those among them that all items must take together.
    jumps: frozenset[str] = frozenset()
    uniform_jumps: frozenset[str] = frozenset()
    has_buffers: bool = False
    has_tile: bool = False
    # Whether items may wait at different barriers.
    barriers_diverge: bool = False
    # Whether an index may be out of range.
    overreaches: bool = False

    def inner(self, *, uniform: bool) -> Context:
        uniform = uniform and self.uniform
        jumps = self.jumps if uniform else self.jumps - self.uniform_jumps
        return replace(self, scope=self.scope.nested(), depth=self.depth + 1, uniform=uniform, jumps=jumps)

    def target_of(self, *jumps: str) -> Context:
        together = self.uniform_jumps.union(jumps) if self.uniform else self.uniform_jumps.difference(jumps)
        return replace(self, jumps=self.jumps.union(jumps), uniform_jumps=together)


Form = Callable[[Context], list[str]]


def indent(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def mix(text: str, kind: Type) -> str:
    return f"mix(trace, bits({text}));" if kind.real else f"mix(trace, {text});"
