"""The command line, and its two presets."""

import argparse
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[3]
SUITES = ["wire", "versus", "engine", "scale", "site", "google", "large"]
PEERS = ["cassandra", "cassandra-default", "hbase", "hbase-default", "emulator", "rocksdb"]
YCSB = [f"ycsb-{letter}" for letter in "abcdef"]
FILLS = ["sequential-write", "random-write"]
PAPER = [*FILLS, "sequential-read", "random-read", "memory-read", "scan"]
WORKLOADS = [*YCSB, *PAPER, "update", "wide-row", "counter"]
DISTRIBUTIONS = ["zipfian", "uniform"]


@dataclass(frozen=True)
class Options:
    suites: list[str]
    peers: list[str]
    workloads: list[str]
    latency_workloads: list[str]
    distributions: list[str]
    value_sizes: list[int]
    in_flight: list[int]
    data_mb: int
    engine_data_mb: int
    memory_mib: int
    large_memory_mib: int
    duration: float
    warm_up: float
    repeats: int
    patience: float
    sites: list[str]
    build: Path
    cache: Path
    scratch: Path
    output: Path
    install_only: bool
    report_only: bool

    def program(self, name: str) -> Path:
        return self.build / "bin" / name


FULL: dict[str, Any] = {
    "suites": SUITES,
    "workloads": WORKLOADS,
    "latency_workloads": YCSB,
    "distributions": DISTRIBUTIONS,
    "value_sizes": [1000, 100, 100_000],
    "in_flight": [256, 16, 1],
    "data_mb": 200,
    "engine_data_mb": 1000,
    "duration": 30,
    "warm_up": 300,
    "patience": 4 * 3600,
}
QUICK: dict[str, Any] = {
    "suites": SUITES[:4],
    "workloads": YCSB,
    "latency_workloads": ["ycsb-a", "ycsb-c"],
    "distributions": ["zipfian"],
    "value_sizes": [1000],
    "in_flight": [256],
    "data_mb": 100,
    "engine_data_mb": 400,
    "duration": 3,
    "warm_up": 70,
    "patience": 180,
}

_DESCRIPTION = """\
Installs Stele's peers, measures each in turn on loopback, and prints the ratios.

suites:
  wire    Stele against gRPC alone, one sync, Google's emulator and RocksDB's synced writes
  versus  the workloads on Stele, Cassandra and HBase, then latency at a fixed rate
  engine  the storage engine against RocksDB, in process
  scale   Stele with ten times the data, tablets or connections
  site    importing real sites
  google  the workloads through Google's API, on Stele and on the emulator
  large   as versus, with ten times the memory in data and the page cache dropped
"""


def _names(allowed: Sequence[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = [name for name in text.split(",") if name]
        for name in names:
            if name not in allowed:
                raise argparse.ArgumentTypeError(f"'{name}' is not one of {', '.join(allowed)}")
        return names

    return parse


def positive_integer(text: str) -> int:
    if int(text) <= 0:
        raise ValueError
    return int(text)


def positive_number(text: str) -> float:
    if not float(text) > 0:
        raise ValueError
    return float(text)


def positive_integers(text: str) -> list[int]:
    return [positive_integer(each) for each in text.split(",")]


def _path(text: str) -> Path:
    return Path(text).resolve()


def _shown(value: object) -> str:
    if value in (SUITES, WORKLOADS, PEERS):
        return "all"
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)


def parse_options() -> Options:
    parser = argparse.ArgumentParser(
        prog="compare",
        description=_DESCRIPTION,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )

    shapes: dict[object, str] = {_path: "DIR", positive_integer: "N", positive_number: "SECONDS"}

    def flag(name: str, kind: Callable[[str], object], meaning: str, default: Any = None) -> None:
        key = name.replace("-", "_")
        note = _shown(default)
        if key in FULL:
            note = f"{_shown(FULL[key])}; quick: {_shown(QUICK[key])}"
        shape = shapes.get(kind, "A,B")
        parser.add_argument(
            f"--{name}", type=kind, default=default, metavar=shape, help=f"{meaning} ({note})"
        )

    work = ROOT / "build-peers"
    parser.add_argument("--quick", action="store_true", help="only the targets, in short runs")
    flag("suites", _names(SUITES), "which to run, in order")
    flag("peers", _names(PEERS), ", ".join(PEERS), PEERS)
    flag("workloads", _names(WORKLOADS), "as stele-bench names them")
    flag("latency-workloads", _names(WORKLOADS), "those also run at half the peer's peak")
    flag("distributions", _names(DISTRIBUTIONS), "of YCSB's keys")
    flag("value-sizes", positive_integers, "in bytes")
    flag("in-flight", positive_integers, "operations")
    flag("data-mb", positive_integer, "a table's size")
    flag("engine-data-mb", positive_integer, "what the engine suite writes")
    flag("memory-mib", positive_integer, "each server's budget or heap", 2048)
    flag("large-memory-mib", positive_integer, "the same in the large suite", 1024)
    flag("duration", positive_number, "of a run")
    flag("warm-up", positive_number, "the longest for a JVM, with its loading")
    flag("repeats", positive_integer, "of each run", 3)
    flag("patience", positive_number, "before a load or a run is given up")
    sites = ["postgresql-doc-15", "sqlite3-doc", "apache2-doc", "python-django-doc"]
    flag("sites", lambda text: text.split(","), "Debian packages, for the site suite", sites)
    flag("build", _path, "an optimised build of Stele", ROOT / "build")
    flag("cache", _path, "for the peers and their clients", work / "cache")
    flag("scratch", _path, "for the servers' files; not a tmpfs", work / "scratch")
    flag(
        "output",
        _path,
        "for results; a suite that is run again replaces its earlier ones",
        work / time.strftime("%Y-%m-%d-%H%M%S"),
    )
    parser.add_argument("--install-only", action="store_true", help="fetch the peers, and stop")
    parser.add_argument("--report-only", action="store_true", help="report on --output, and stop")
    given = vars(parser.parse_args())
    preset = QUICK if given.pop("quick") else FULL
    return Options(**{key: preset[key] if value is None else value for key, value in given.items()})
