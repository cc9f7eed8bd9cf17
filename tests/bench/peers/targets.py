"""Stele's speed targets, and the ratios that the results give for them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from peers import suites
from peers.options import YCSB
from peers.results import Case, Results, Sample
from peers.suites import TARGET_BYTES, TARGET_IN_FLIGHT, wire_case


@dataclass(frozen=True)
class Ratio:
    """`ours` over `theirs`, which should be at least `goal` for a rate and at most for a time."""

    title: str
    ours: Sample
    theirs: Sample
    figure: str
    goal: float

    @property
    def is_cost(self) -> bool:
        return self.figure.endswith("_us")

    @property
    def value(self) -> float:
        return self.ours.median / self.theirs.median

    @property
    def extremes(self) -> tuple[float, float]:
        """From the least and the most favourable pair of runs."""
        ours, theirs = self.ours.values, self.theirs.values
        return min(ours) / max(theirs), max(ours) / min(theirs)

    @property
    def met(self) -> bool:
        return self.value <= self.goal if self.is_cost else self.value >= self.goal


@dataclass(frozen=True)
class _Target:
    title: str
    case: Case
    against: Sequence[str]  # The best of these counts.
    figure: str
    goal: float
    system: str = "stele"


def _databases(results: Results) -> Iterator[_Target]:
    peers = suites.DURABLE_PEERS
    cases = [
        case
        for case in results.cases("versus")
        if (case.value_bytes, case.in_flight) == (TARGET_BYTES, TARGET_IN_FLIGHT)
        and case.workload in YCSB
    ]
    named = {case: f"YCSB {case.workload[-1].upper()}, {case.distribution}" for case in cases}
    peaks = {case: 3 if case.workload == "ycsb-e" else 5 for case in cases if not case.rate}
    for case, lead in peaks.items():
        yield _Target(f"{named[case]}: rate", case, peers, "per_second", lead)
    for case, lead in peaks.items():
        yield _Target(f"{named[case]}: server CPU", case, peers, "server_cpu_us", 1 / lead)
    for case in cases:
        if case.rate:
            yield _Target(f"{named[case]}: p99 at {case.rate:,}/s", case, peers, "p99_us", 1 / 3)


def _engine(results: Results) -> Iterator[_Target]:
    for case in results.cases("engine"):
        if case.value_bytes == TARGET_BYTES:
            goal = 2 if case.workload.startswith(("random fill", "cached")) else 1
            title = f"engine, {case.workload}: rate"
            yield _Target(title, case, [*suites.ROCKSDB_STYLES], "per_second", goal)


def _wire() -> Iterator[_Target]:
    reads, rocksdb = wire_case("random-read"), [way.name for way in suites.SYNCED_ROCKSDB]
    yield _Target("synced writes: rate", wire_case("update"), rocksdb, "per_second", 3)
    yield _Target("cached reads: rate", reads, ["grpc"], "per_second", 4)
    yield _Target(
        "cached read, Google's API: server CPU",
        reads,
        ["grpc"],
        "server_cpu_us",
        1.5,
        "stele-google",
    )
    yield _Target("scans: MB/s", wire_case("scan"), ["grpc"], "megabytes_per_second", 0.7)


def _scale(results: Results) -> Iterator[_Target]:
    for case in results.cases("scale"):
        for system in suites.SCALINGS:
            title = f"{system}, {case.workload}: server CPU"
            yield _Target(title, case, ["stele"], "server_cpu_us", 2, system)


def _one_in_flight(results: Results) -> Iterator[Ratio]:
    def mean_us(workload: str, system: str) -> Sample | None:
        rates = results.sample(wire_case(workload, 1), system, "per_second")
        return rates and Sample(system, [1e6 / rate for rate in rates.values])

    round_trip, read = mean_us("random-read", "grpc"), mean_us("random-read", "stele")
    sync, write = mean_us("update", "sync"), mean_us("update", "stele")
    if round_trip and read:
        yield Ratio("one read in flight: time", read, round_trip, "mean_us", 1.5)
    if round_trip and sync and write:
        rest = Sample("stele", [time - sync.median for time in write.values])
        title = f"one write in flight, less a {sync.median:,.0f} µs sync: time"
        yield Ratio(title, rest, round_trip, "mean_us", 1.5)


def ratios(results: Results) -> list[Ratio]:
    """A target whose two sides have not both been measured is left out."""

    def measured(targets: Iterator[_Target]) -> Iterator[Ratio]:
        for target in targets:
            ours = results.sample(target.case, target.system, target.figure)
            theirs = results.best(target.case, target.against, target.figure)
            if ours and theirs and min(theirs.values) > 0:
                yield Ratio(target.title, ours, theirs, target.figure, target.goal)

    return [
        *measured(_databases(results)),
        *measured(_engine(results)),
        *measured(_wire()),
        *_one_in_flight(results),
        *measured(_scale(results)),
    ]
