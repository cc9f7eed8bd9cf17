"""What is measured, against whom."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from peers import cassandra, hbase, native, site
from peers.arena import Arena, Contender
from peers.options import FILLS, YCSB, Options
from peers.processes import Failure
from peers.results import Case, Figures, Results
from peers.session import Session

# The size and the load at which the targets are stated.
TARGET_BYTES, TARGET_IN_FLIGHT = 1000, 256
DURABLE_PEERS = ["cassandra", "hbase"]
ROCKSDB_STYLES = {"rocksdb-leveled": "leveled", "rocksdb-universal": "universal"}
SYNCED_ROCKSDB = [native.SyncedRocksDB(n, way) for n in (64, 256) for way in ("parallel", "serial")]
_MOST_BYTES_IN_FLIGHT = 256 << 20  # More would test the size of a heap.
SCALINGS = ["10x data", "10x tablets", "10x connections"]


def _mostly_writes(case: Case) -> bool:
    """Where it is worth showing what a system does without its sync."""
    heavy = ["ycsb-a", *FILLS, "update", "counter", site.WORKLOAD]
    return case.workload in heavy and not case.rate


def _start_databases(arena: Arena) -> None:
    def add_unsynced(name: str, session: Session | None) -> None:
        if session:
            run = partial(session.run, unsynced=True)
            arena.contenders.append(Contender(name, run, _mostly_writes, session))

    peers = arena.options.peers
    if arena.suite != "site":
        add_unsynced("stele-unsynced", arena.start("stele", native.start_stele))
    if "cassandra" in peers:
        arena.start("cassandra", cassandra.start)
    if "cassandra-default" in peers:
        arena.start("cassandra-default", partial(cassandra.start, synced=False), _mostly_writes)
    if "hbase" in peers or "hbase-default" in peers:
        session = arena.start("hbase", hbase.start)
        add_unsynced("hbase-default", session if "hbase-default" in peers else None)


def _start_google_pair(arena: Arena, takes: Callable[[Case], bool] = lambda case: True) -> None:
    arena.start("stele-google", lambda setup: native.start_stele(setup, "--api", "google"), takes)
    if "emulator" in arena.options.peers:
        arena.start("emulator", native.start_emulator, takes)


def _matrix(arena: Arena, workloads: Sequence[str]) -> Iterator[Case]:
    options = arena.options
    for workload in workloads:
        whole_table = workload in [*FILLS, "scan"]
        for in_flight in [max(options.in_flight)] if whole_table else options.in_flight:
            rows_a_reply = 50 if workload in ("ycsb-e", "wide-row") else 1
            if in_flight * rows_a_reply * arena.value_bytes > _MOST_BYTES_IN_FLIGHT:
                continue
            for distribution in options.distributions if workload in YCSB else [""]:
                yield Case(arena.suite, workload, arena.value_bytes, in_flight, distribution)


def _at_half_peak(arena: Arena, cases: Sequence[Case]) -> Iterator[Case]:
    """For each workload, at half the best rate that either peer reached."""
    for workload in arena.options.latency_workloads:
        alike = [case for case in cases if case.workload == workload]
        alike = [case for case in alike if case.distribution == alike[0].distribution]
        peaks = [arena.results.best(case, DURABLE_PEERS, "per_second") for case in alike]
        if peak := max((each.median for each in peaks if each), default=0):
            busiest = max(alike, key=lambda case: case.in_flight)
            yield replace(busiest, rate=max(round(peak / 2), 1))


def _versus(options: Options, results: Results, suite: str, workloads: Sequence[str]) -> None:
    for value_bytes in options.value_sizes:
        with Arena(options, results, suite, value_bytes) as arena:
            cases = list(_matrix(arena, workloads))
            _start_databases(arena)
            arena.warm_up(cases)
            arena.alternate(cases, options.duration)
            arena.alternate(list(_at_half_peak(arena, cases)), options.duration)


def versus(options: Options, results: Results) -> None:
    _versus(options, results, "versus", options.workloads)


def large(options: Options, results: Results) -> None:
    """Leaves out the workloads that would load a table of their own, and the smallest values."""
    on_one_table = [*YCSB, "sequential-read", "random-read", "scan", "update"]
    sizes = [size for size in options.value_sizes if size >= TARGET_BYTES]
    workloads = [name for name in options.workloads if name in on_one_table]
    _versus(replace(options, value_sizes=sizes), results, "large", workloads)


def google(options: Options, results: Results) -> None:
    with Arena(options, results, "google", TARGET_BYTES) as arena:
        cases = list(_matrix(arena, options.workloads))
        _start_google_pair(arena)
        arena.warm_up(cases)
        arena.alternate(cases, options.duration)


def wire_case(workload: str, in_flight: int = TARGET_IN_FLIGHT) -> Case:
    return Case("wire", workload, TARGET_BYTES, in_flight)


def wire(options: Options, results: Results) -> None:
    reads = [wire_case("random-read"), wire_case("random-read", 1), wire_case("scan")]
    many_writes, one_write = wire_case("update"), wire_case("update", 1)
    with Arena(options, results, "wire", TARGET_BYTES) as arena:

        def add(name: str, cases: list[Case], run: Callable[[Case, float], Figures]) -> None:
            takes = cases.__contains__
            arena.contenders.append(Contender(name, lambda case, time, _: run(case, time), takes))

        def add_rocksdb(way: native.SyncedRocksDB) -> None:
            add(way.name, [many_writes], lambda _, time: way.run(options, arena.directory, time))

        arena.start("stele", native.start_stele)
        _start_google_pair(arena, lambda case: case == reads[0])
        add("grpc", reads, partial(native.grpc_floor, options))
        add("sync", [one_write], lambda _, time: native.one_sync(arena.directory, time))
        if "rocksdb" in options.peers:
            for way in [*SYNCED_ROCKSDB, native.SyncedRocksDB(1, "serial", TARGET_IN_FLIGHT)]:
                add_rocksdb(way)
        arena.warm_up(reads[:1])
        arena.alternate(reads, options.duration / 2)
        arena.alternate([one_write, many_writes], options.duration / 2)


def engine(options: Options, results: Results) -> None:
    engines = {"stele": "stele", **(ROCKSDB_STYLES if "rocksdb" in options.peers else {})}
    for value_bytes in options.value_sizes:
        with Arena(options, results, "engine", value_bytes) as arena:
            for system in [*engines] * options.repeats:
                try:
                    phases = native.engine_round(
                        options, arena.directory, engines[system], value_bytes
                    )
                except Failure as failure:
                    arena.fail(system, Case("engine", "a round", value_bytes), failure)
                    continue
                for phase, figures in phases.items():
                    arena.record(Case("engine", phase, value_bytes), system, figures)


def scale(options: Options, results: Results) -> None:
    data, tablets, connections = SCALINGS
    with Arena(options, results, "scale", TARGET_BYTES) as arena:
        arena.start("stele", native.start_stele)
        arena.start(data, native.start_stele, data_factor=10)
        arena.start(tablets, lambda setup: native.start_stele(setup, "--tablets", "10"))
        arena.start(connections, lambda setup: native.start_stele(setup, "--connections", "10"))
        for workload in ("random-read", "update"):
            cases = [Case("scale", workload, TARGET_BYTES, TARGET_IN_FLIGHT)]
            arena.warm_up(cases)
            arena.alternate(cases, options.duration / 2)


def import_sites(options: Options, results: Results) -> None:
    with Arena(options, results, "site", TARGET_BYTES) as arena:
        if site.start_importer(arena):
            cases = [Case("site", site.WORKLOAD, in_flight=TARGET_IN_FLIGHT)]
            _start_databases(arena)
            arena.warm_up(cases)
            arena.alternate(cases, options.duration)


BY_NAME: dict[str, Callable[[Options, Results], None]] = {
    "wire": wire,
    "versus": versus,
    "engine": engine,
    "scale": scale,
    "site": import_sites,
    "google": google,
    "large": large,
}
