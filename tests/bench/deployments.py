#!/usr/bin/env python3
"""Times each interface on each kind of deployment. Run it as servers.py is run.

STELE_BUILD=build build-tests/venv/bin/python tests/bench/deployments.py [DEPLOYMENT]...

  standalone  one process
  cluster     three tablet servers on a directory; Google's API goes through one of them
  rados       the same on Ceph, with three OSDs and three copies
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from servers import cpu_seconds, row_key, split_flags

# isort: split
from fixtures import Cluster, Dialogue, Server, Standalone, Supervisor, ZooKeeper, program
from fixtures.ceph import Ceph
from fixtures.process import Argument

TABLETS = 6
WORKLOADS = ["random-read", "update", "ycsb-a", "scan", "counter", "wide-row"]
# Value size, rows, operations in flight, workloads.
SHAPES = [
    (1000, 20_000, 1, WORKLOADS[:2]),
    (100, 20_000, 256, WORKLOADS),
    (100_000, 500, 16, WORKLOADS[:4]),
]
SMALL_ROWS, LARGE_ROWS = 100, 200_000


def standalone(supervisor: Supervisor) -> list[Server]:
    return [Standalone(supervisor).start()]


def cluster(supervisor: Supervisor) -> list[Server]:
    return Cluster(supervisor, ZooKeeper(supervisor).start(), lease_seconds=10).start(1, 3).servers


def rados(supervisor: Supervisor) -> list[Server]:
    ceph, zookeeper = Ceph(supervisor, osds=3).start(), ZooKeeper(supervisor).start()
    made = Cluster(supervisor, zookeeper, ceph.new_store(), lease_seconds=10, env=ceph.env)
    return made.start(1, 3).servers


def time_workloads(servers: list[Server], api: str) -> None:
    for value_bytes, rows, in_flight, workloads in SHAPES:
        bench = Dialogue(
            servers[0].supervisor,
            *(program("stele-bench"), "--stdin", "--json", "--server", servers[0].address),
            *("--api", api, "--rows", rows, "--value-size", value_bytes, "--tablets", TABLETS),
        )
        for workload in workloads:
            assert bench.ask(f"--in-flight {in_flight} --duration 1s {workload}") == "ready"
            before, started = sum(map(cpu_seconds, servers)), time.monotonic()
            result = json.loads(bench.ask(""))
            cores = (sum(map(cpu_seconds, servers)) - before) / (time.monotonic() - started)
            print(
                f"{api:7}{workload:12}{value_bytes:>7} B{in_flight:>4} in flight"
                f"{result['per_second']:>11,.0f}/s"
                f"{cores * 1e6 / result['per_second']:>9.1f} us of the servers",
                flush=True,
            )
        bench.stop()


def commands(table: str, rows: int, scratch: Path) -> Iterator[tuple[str, list[Argument]]]:
    source, row = scratch / f"{table}.csv", row_key(rows // 2 + 1)
    with source.open("w") as file:
        file.write("key,value\n")
        file.writelines(f"{row_key(i)},{hash(str(i)):x}{'v' * 500}\n" for i in range(rows))
    load: list[Argument] = [source, "--key", "key", "--family", "f"]
    yield "table create", [table, "--family", "f", *split_flags(rows, TABLETS)]
    yield "family create", [table, "n"]
    yield "import", [table, *load]
    yield "set", [table, row, "f:q=v"]
    yield "get", [table, row]
    yield "increment", [table, row, "n:q"]
    yield "count", [table]
    yield "export", [table, scratch / f"{table}.jsonl"]
    yield "flush", [table]
    yield "compact", [table]
    yield "split", [table, row]
    yield "merge", [table, row]
    yield "backup create", [table, table]
    yield "backup restore", [table, f"{table}-restored"]
    yield "backup copy", [table, "--to", scratch / f"{table}-copy"]
    yield "check", []
    yield "status", []
    yield "drop", [table, "--prefix", row[:-2], "--yes"]
    yield "table delete", [table, "--yes"]


def time_commands(server: Server) -> None:
    times: dict[str, list[float]] = {}
    for rows in (SMALL_ROWS, LARGE_ROWS):
        for command, arguments in commands(f"t{rows}", rows, server.supervisor.directory):
            started = time.monotonic()
            server.cli(*command.split(), *arguments, timeout=600)
            times.setdefault(command, []).append((time.monotonic() - started) * 1000)
    print(f"milliseconds on {SMALL_ROWS} rows, and on {LARGE_ROWS:,}:")
    for command, (small, large) in times.items():
        print(f"stele {command:15}{small:>6.0f}{large:>7.0f}")


def main() -> None:
    every: list[Callable[[Supervisor], list[Server]]] = [standalone, cluster, rados]
    deployments = {each.__name__: each for each in every}
    if not set(sys.argv[1:]) <= set(deployments):
        sys.exit(__doc__)
    for name in sys.argv[1:] or deployments:
        print(f"-- {name}", flush=True)
        with tempfile.TemporaryDirectory() as scratch, Supervisor(Path(scratch)) as supervisor:
            servers = deployments[name](supervisor)
            time_commands(servers[0])
            for api in ("stele", "google"):
                time_workloads(servers, api)


if __name__ == "__main__":
    main()
