"""The results as Markdown tables."""

from collections.abc import Iterator, Sequence

from peers.options import SUITES
from peers.results import Results, Sample
from peers.targets import Ratio

_COLUMNS = {
    "per_second": "A second",
    "megabytes_per_second": "MB/s",
    "server_cpu_us": "Server µs",
    "client_cpu_us": "Client µs",
    "p50_us": "p50 µs",
    "p99_us": "p99 µs",
    "debt_seconds": "Busy after, s",
    "compiler_cores": "JIT cores",
    "other_cores": "Other cores",
}
_WITH_SPREAD = ("per_second", "server_cpu_us", "p99_us")
_NOISY_CORES, _COLD_CORES = 0.25, 0.1


def number(value: float) -> str:
    decimals = sum(abs(value) < limit for limit in (100, 10, 0.1)) if value else 0
    return f"{value:,.{decimals}f}"


def _table(heading: Sequence[str], rows: Sequence[Sequence[str]], text_columns: int) -> str:
    widths = [max(3, *map(len, column)) for column in zip(heading, *rows, strict=True)]
    rule = ["-" * (w - 1) + "-:"[at >= text_columns] for at, w in enumerate(widths)]

    def line(cells: Sequence[str]) -> str:
        padded = (
            (cell.ljust if at < text_columns else cell.rjust)(widths[at])
            for at, cell in enumerate(cells)
        )
        return f"| {' | '.join(padded)} |\n"

    return "".join(map(line, [heading, rule, *rows]))


def _with_spread(sample: Sample) -> str:
    spread = f" ({sample.spread:.0%})" if len(sample.values) > 1 else ""
    return number(sample.median) + spread


def targets_table(ratios: Sequence[Ratio]) -> str:
    rows = [
        [
            ratio.title + " (µs)" * ratio.is_cost,
            ratio.theirs.system,
            _with_spread(ratio.ours),
            _with_spread(ratio.theirs),
            number(ratio.value),
            " to ".join(map(number, ratio.extremes)),
            f"{'≤' if ratio.is_cost else '≥'} {ratio.goal:.2g}",
            "yes" if ratio.met else "NO",
        ]
        for ratio in ratios
    ]
    heading = ["Target", "Against", "Stele", "The other", "Ratio", "Range", "Goal", "Met"]
    return _table(heading, rows, 2) if rows else "No target was measured.\n"


def _suite_table(results: Results, suite: str) -> str:
    rows = []
    for case in results.cases(suite):
        for at, system in enumerate(results.systems(case)):
            row = ["" if at else str(case), system]
            for figure in _COLUMNS:
                if not (sample := results.sample(case, system, figure)):
                    row.append("")
                else:
                    spread = figure in _WITH_SPREAD
                    row.append(_with_spread(sample) if spread else number(sample.median))
            rows.append(row)
    return _table(["Case", "System", *_COLUMNS.values()], rows, 2)


def details(results: Results) -> str:
    present = [suite for suite in SUITES if results.cases(suite)]
    return "".join(f"\n## {suite}\n\n{_suite_table(results, suite)}" for suite in present)


def caveats(results: Results) -> Iterator[str]:
    """What a reader must know before trusting the ratios."""
    for run in results.runs:
        if run.failure:
            yield f"{run.system} failed at {run.case}: {' '.join(run.failure.split())[-400:]}"

    def count(figure: str, limit: float) -> int:
        return sum(run.figures.get(figure, 0) > limit for run in results.runs)

    if noisy := count("other_cores", _NOISY_CORES):
        yield f"In {noisy} runs, other work took more than {_NOISY_CORES} of a core."
    if cold := count("compiler_cores", _COLD_CORES):
        yield f"In {cold} runs, a JVM took more than {_COLD_CORES} of a core to compile."
