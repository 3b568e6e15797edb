"""Shrinks a failing kernel by deleting statements, which the generator keeps safe to delete."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from context import KEEP
from generate import Kernel


def statement_end(lines: Sequence[str], first: int) -> int | None:
    """The line after the statement that starts at `first`, if one that may go starts there."""
    if lines[first].endswith(KEEP) or lines[first].lstrip().startswith("}"):
        return None
    depth = 0
    for last in range(first, len(lines)):
        depth += lines[last].count("{") - lines[last].count("}")
        if depth == 0:
            return last + 1
    return None


def reduce(kernel: Kernel, still_fails: Callable[[Kernel], bool]) -> Kernel:
    # Outer statements go first because they take the most with them, and uses go before their declarations.
    for indentation in (2, 4, 6, 8, 10, 12, 6, 4, 2, 0):
        for first in reversed(range(len(kernel.lines))):
            line = kernel.lines[first]
            end = statement_end(kernel.lines, first)
            if end is not None and len(line) - len(line.lstrip()) == indentation:
                smaller = replace(kernel, lines=kernel.lines[:first] + kernel.lines[end:])
                if still_fails(smaller):
                    kernel = smaller
    return kernel
