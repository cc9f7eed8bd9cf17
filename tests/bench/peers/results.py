"""Measurements, kept as one JSON object a line and written as they come."""

import json
import statistics
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path

Figures = dict[str, float]


@dataclass(frozen=True)
class Case:
    """All that two systems have in common when they are compared."""

    suite: str
    workload: str
    value_bytes: int = 0
    in_flight: int = 0
    distribution: str = ""
    rate: int = 0

    def __str__(self) -> str:
        parts = [
            self.workload,
            self.distribution,
            self.value_bytes and f"{self.value_bytes:,} B",
            self.in_flight and f"{self.in_flight} in flight",
            self.rate and f"{self.rate:,}/s offered",
        ]
        return ", ".join(str(part) for part in parts if part)


@dataclass(frozen=True)
class Run:
    case: Case
    system: str
    figures: Figures = field(default_factory=dict)
    failure: str = ""


@dataclass(frozen=True)
class Sample:
    """One figure of one system, over the repeats of a case."""

    system: str
    values: list[float]

    @property
    def median(self) -> float:
        return statistics.median(self.values)

    @property
    def spread(self) -> float:
        return (max(self.values) - min(self.values)) / (self.median or 1)


class Results:
    def __init__(self, path: Path) -> None:
        self._path = path
        lines = path.read_text().splitlines() if path.exists() else []
        self.runs = [Run(**{**run, "case": Case(**run["case"])}) for run in map(json.loads, lines)]

    def add(self, run: Run) -> None:
        self.runs.append(run)
        with self._path.open("a") as file:
            print(json.dumps(asdict(run)), file=file)

    def forget(self, suite: str) -> None:
        self.runs = [run for run in self.runs if run.case.suite != suite]
        self._path.write_text("".join(json.dumps(asdict(run)) + "\n" for run in self.runs))

    def cases(self, suite: str) -> list[Case]:
        measured = (run.case for run in self.runs if run.figures)
        return [case for case in dict.fromkeys(measured) if case.suite == suite]

    def systems(self, case: Case) -> list[str]:
        return list(dict.fromkeys(r.system for r in self.runs if r.case == case and r.figures))

    def sample(self, case: Case, system: str, figure: str) -> Sample | None:
        runs = (run for run in self.runs if (run.case, run.system) == (case, system))
        values = [run.figures[figure] for run in runs if figure in run.figures]
        return Sample(system, values) if values else None

    def best(self, case: Case, systems: Iterable[str], figure: str) -> Sample | None:
        """The highest rate, or the lowest time."""
        samples = filter(None, (self.sample(case, system, figure) for system in systems))
        choose = min if figure.endswith("_us") else max
        return choose(samples, key=lambda sample: sample.median, default=None)
