"""A run's results as Markdown."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from .algorithms.section import MOST_ROUNDS_OF_LARGE_JOBS, algorithm_goals, speedup
from .bridge import bridge_goals, bridge_tables
from .goals import Goal, Results, best_peer, goals
from .grains import MOST_ROUNDS, grain_goals, grain_tables
from .library import BENCHMARKS, KERNWAY, UNCHECKED, BenchmarkError

PAGE = BENCHMARKS.parent / "docs/benchmarks.md"
END = "<!-- to here -->\n"
SCALED = "**The work is scaled by {:g}, so the sizes and goals do not apply.**"
LAUNCHES = {
    "one_item": "Kernway, an empty kernel of one item",
    "many_items": "Kernway, an empty kernel of 1024 items for each thread",
    "buffers": "Kernway, saxpy on 64 floats",
    "libgomp": "libgomp, an empty parallel region",
    "libomp": "libomp, an empty parallel region",
}


def table(heading: Sequence[str], rows: Sequence[Sequence[str]], text_columns: int = 1) -> str:
    widths = [max(3, *map(len, column)) for column in zip(heading, *rows, strict=True)]
    rule = ["-" * width if i < text_columns else "-" * (width - 1) + ":" for i, width in enumerate(widths)]

    def line(cells: Sequence[str]) -> str:
        padded = [
            cell.ljust(widths[i]) if i < text_columns else cell.rjust(widths[i])
            for i, cell in enumerate(cells)
        ]
        return f"| {' | '.join(padded)} |"

    return "\n".join(map(line, [heading, rule, *rows]))


def number(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def _texts(rows: list[list[str | float]]) -> list[list[str]]:
    return [[cell if isinstance(cell, str) else number(cell) for cell in row] for row in rows]


def machine_of(results: Results) -> str:
    device = results["device"]
    text = f"{device['name']}, {device['threads']} threads ({device['instruction_sets']})."
    if limits := results.get("limits"):
        text += f" Its limits: {limits['gigabytes_per_second']:.0f} GB/s, {limits['gigaflops']:.0f} GFLOP/s."
    return text


def limit_ms(results: Results, row: dict[str, Any]) -> float:
    """The time that the buffers' bytes or the counted operations take at the machine's limits."""
    limits = results["limits"]
    return float(
        max(row["moved_bytes"] / limits["gigabytes_per_second"], row["operations"] / limits["gigaflops"])
        / 1e6
    )


def _introduction(results: Results) -> Iterator[str]:
    statistic = "the fastest" if results["fastest"] else "medians"
    yield f"{machine_of(results)} Times are {statistic} of {results['rounds']} interleaved rounds."
    if results["scale"] != 1:
        yield SCALED.format(results["scale"])
    yield from _peers(results)


def _peers(results: Results) -> Iterator[str]:
    peers = [f"- {name} {description}" for name, description in results["peers"].items()]
    peers += [f"- **{name} did not run**: {reason}" for name, reason in results["missing_peers"].items()]
    if peers:
        yield "\n".join(peers)


def goal_table(judged: Iterable[Goal]) -> Iterator[str]:
    rows = [
        [
            goal.measure,
            f"at {'least' if goal.is_least else 'most'} {round(goal.bound, 3):g}{goal.unit}",
            ""
            if goal.value is None
            else f"{goal.value:.2f}{goal.unit}" + (goal.remark and f" ({goal.remark})"),
            "**missed**" if goal.verdict == "missed" else goal.verdict,
        ]
        for goal in judged
    ]
    yield "### Goals"
    yield table(["Measure", "Goal", "Result", "Verdict"], rows, 4)


def _workload_table(results: Results, chosen: dict[str, Any], against: str | None) -> str:
    sides = list(dict.fromkeys(side for row in chosen.values() for side in row["ms"]))
    has_limits = bool(results.get("limits"))
    rows = []
    for name, row in chosen.items():
        times = row["ms"]
        other = against or best_peer(times)
        cells = [number(times[side]) if side in times else "" for side in sides]
        limit = [number(limit_ms(results, row))] if has_limits else []
        ratio = f"{times[other] / times[KERNWAY]:.2f}x" if other in times else ""
        rows.append([name, row["size"], *cells, *limit, ratio])
    heading = ["Unchecked" if side == UNCHECKED else side for side in sides] + ["Limit"] * has_limits
    return table(["Workload", "Size", *heading, f"Against {against or 'the best'}"], rows, 2)


def _workloads(results: Results) -> Iterator[str]:
    rows = results.get("workloads", {})
    classic = {name: row for name, row in rows.items() if row["file"] == "kernels.hpp"}
    further = {name: row for name, row in rows.items() if name not in classic}
    if rows:
        yield "### Workloads"
        yield "Milliseconds. A ratio above 1 means that Kernway is faster."
    for chosen, against in ((classic, None), (further, "g++")):
        if chosen:
            yield _workload_table(results, chosen, against)


def _growth_row(name: str, row: dict[str, Any]) -> list[str]:
    if "skipped" in row:
        return [name, f"skipped: {row['skipped']}", "", ""]
    formats = {"items": "{:,}", "ns_per_item": "{:.3f}", "extra_mib": "{:.2f}"}
    return [
        name,
        *(" / ".join(form.format(size[key]) for size in row.values()) for key, form in formats.items()),
    ]


def _runtime(results: Results) -> Iterator[str]:
    if "launch" in results:
        rows = [[LAUNCHES[side], f"{us:.2f}"] for side, us in results["launch"]["us"].items()]
        yield "### A launch and its wait"
        yield table(["What", "Microseconds"], rows)
    if "compile" in results:
        sides = list(results["compile"]["saxpy"])
        rows = [[name, *map(number, times.values())] for name, times in results["compile"].items()]
        yield "### A first compile"
        yield table(["Kernel", *(f"{side} ms" for side in sides)], rows)
    if "growth" in results:
        rows = [_growth_row(name, row) for name, row in results["growth"].items()]
        yield "### Growth"
        yield table(["Workload", "Items", "Nanoseconds per item", "MiB beyond the buffers"], rows)


def _bridge(results: Results) -> Iterator[str]:
    machine = machine_of({"device": results["device"]})
    yield f"{machine} Times are medians of {results['rounds']} interleaved rounds."
    if results["scale"] != 1:
        yield SCALED.format(results["scale"])
    for heading, rows in bridge_tables(results["bridge"]):
        yield table(heading, _texts(rows), 2)
    yield from goal_table(bridge_goals(results["bridge"]))


def _algorithms(results: Results) -> Iterator[str]:
    machine, rounds = machine_of({"device": results["device"]}), results["rounds"]
    statistic = "the fastest" if results["fastest"] else "medians"
    yield (
        f"{machine} Times are {statistic} of {rounds} interleaved rounds,"
        f" or {min(rounds, MOST_ROUNDS_OF_LARGE_JOBS)} at the larger number of rows."
        " A ratio above 1 means that Kernway is faster."
    )
    if results["scale"] != 1:
        yield SCALED.format(results["scale"])
    yield from _peers(results["algorithms"])
    rows = []
    for row in sorted(results["algorithms"]["rows"], key=lambda row: row["job"]):
        times, ratio = row["ms"], speedup(row)
        peer = ["", ""] if ratio is None else [number(times[row["peer"]]), f"{ratio:.2f}x"]
        numpy = number(times["NumPy"]) if "NumPy" in times else ""
        rows.append([row["job"], row["size"], row["peer"], number(times[KERNWAY]), *peer, numpy])
    yield table(["Job", "Size", "Peer", "Kernway ms", "Peer ms", "Ratio", "NumPy ms"], rows, 3)
    yield from goal_table(algorithm_goals(results["algorithms"]))


def _grains(results: Results) -> Iterator[str]:
    machine, rounds = machine_of({"device": results["device"]}), min(results["rounds"], MOST_ROUNDS)
    statistic = "the best" if results["fastest"] else "medians"
    yield f"{machine} Figures are {statistic} of {rounds} interleaved rounds."
    if results["scale"] != 1:
        yield SCALED.format(results["scale"])
    yield from _peers(results["grains"])
    for heading, rows in grain_tables(results["grains"]):
        yield table(heading, _texts(rows))
    yield from goal_table(grain_goals(results["grains"]))


def markdown_parts(results: Results) -> dict[str, str]:
    """The page's parts on the bridge, algorithms and grains can each be measured and published alone."""
    parts = {}
    if results.keys() & {"workloads", "limits", "launch", "compile", "growth"}:
        parts["kernels"] = [
            *_introduction(results),
            *_workloads(results),
            *_runtime(results),
            *goal_table(goals(results)),
        ]
    if "bridge" in results:
        parts["bridge"] = list(_bridge(results))
    if "algorithms" in results:
        parts["algorithms"] = list(_algorithms(results))
    if "grains" in results:
        parts["grains"] = list(_grains(results))
    return {name: "\n\n".join(paragraphs) + "\n" for name, paragraphs in parts.items()}


def markdown(results: Results) -> str:
    return "\n".join(markdown_parts(results).values())


def publish_part(start: str, text: str) -> None:
    """Replaces what follows the line `start` in the page."""
    before, _, rest = PAGE.read_text().partition(start)
    _, end, after = rest.partition(END)
    if not end:
        raise BenchmarkError(f"{PAGE} lacks the lines {start.strip()} and {END.strip()}")
    PAGE.write_text(f"{before}{start}\n{text}\n{END}{after}")
