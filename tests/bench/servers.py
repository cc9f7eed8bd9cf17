#!/usr/bin/env python3
"""Times whole servers. Needs the Python that tests/run installs, and an optimised build.

STELE_BUILD=build build-tests/venv/bin/python tests/bench/servers.py [MEASURE]...

  startup    a standalone server's time to ready, and its memory when idle
  sites      importing the four real sites
  recovery   from SIGKILL to serving again, with 256 MB of unflushed log
  pause      the longest that a request waits during splits, merges and moves
  tablets    idle CPU and small writes with 1,000 tablets on a server
  sustained  10 GB of random rows into a server with --memory 512MiB
"""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "cluster"))

from fixtures import (
    ROOT,
    Cluster,
    Process,
    Server,
    Standalone,
    Supervisor,
    ZooKeeper,
    program,
    wait_until,
)
from fixtures.watching import HTTP_FLAGS, Monitor

SITES = {
    "postgresql-doc-15": ("postgresql-doc-15/html", "https://www.postgresql.org/docs/15/"),
    "sqlite3-doc": ("sqlite3", "https://www.sqlite.org/"),
    "apache2-doc": ("apache2-doc/manual", "https://httpd.apache.org/docs/2.4/"),
    "python-django-doc": ("python-django-doc/html", "https://docs.djangoproject.com/en/3.2/"),
}
LEASE_SECONDS = 4


def process_figure(pid: int, file: str, field: str) -> int:
    found = re.search(rf"^{field}:\s*(\d+)", Path(f"/proc/{pid}/{file}").read_text(), re.M)
    assert found
    return int(found[1])


def cpu_seconds(server: Server) -> float:
    fields = Path(f"/proc/{server.pid}/stat").read_text().rpartition(") ")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def row_key(number: int) -> str:
    return f"user{number:012}"


def split_flags(rows: int, tablets: int) -> list[str]:
    return [f"--split={row_key(rows * i // tablets)}" for i in range(1, tablets)]


def start_bench(server: Server, *arguments: str | int) -> Process:
    flags = ("--server", server.address, "--server-pid", server.pid, "--json")
    return server.supervisor.spawn(program("stele-bench"), *flags, *arguments)


def bench_result(bench: Process) -> dict[str, float]:
    assert bench.wait(timeout=3600) == 0, bench.log()
    result: dict[str, float] = json.loads(bench.log())
    return result


def startup(supervisor: Supervisor) -> None:
    times, sizes = [], []
    flags = ["--store", str(supervisor.directory / "store"), "--listen", "127.0.0.1:0"]
    for _ in range(11):
        started = time.monotonic()
        command = [str(program("stele-standalone")), *flags]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            assert server.stderr and any("ready on" in line for line in server.stderr)
            times.append((time.monotonic() - started) * 1000)
            time.sleep(0.3)
            sizes.append(process_figure(server.pid, "status", "VmRSS") * 1024 / 1e6)
            server.terminate()
    print(f"ready in {times[0]:.0f} ms on a new store, {statistics.median(times):.0f} ms median")
    print(f"idle in {max(sizes):.1f} MB")


def sites(supervisor: Supervisor) -> None:
    supervisor.run(ROOT / "tests/fetch-sites", *SITES, timeout=600)
    server = Standalone(supervisor).start()
    server.cli("table", "create", "web")
    server.cli("family", "create", "web", "contents", "--group", "pages")
    server.cli("family", "create", "web", "anchor")
    for package, (folder, url) in SITES.items():
        site = ROOT / "build-tests/sites" / package / "usr/share/doc" / folder
        started = time.monotonic()
        done = server.cli("import", "web", site, "--site", url)
        summary = (done.stdout + done.stderr).strip().splitlines()[-1]
        print(f"{package}: {time.monotonic() - started:.2f} s. {summary}")
    server.cli("flush", "web")
    server.cli("check")


def new_cluster(supervisor: Supervisor, tablet_servers: int) -> Cluster:
    zookeeper = ZooKeeper(supervisor).start()
    return Cluster(supervisor, zookeeper, lease_seconds=LEASE_SECONDS).start(1, tablet_servers)


def recovery(supervisor: Supervisor) -> None:
    rows, tablets = 256_000, 16
    cluster = new_cluster(supervisor, 1)
    victim = cluster.tablet_servers[0]
    cluster.cli("table", "create", "t", "--family", "f", *split_flags(rows, tablets))
    supervisor.run(program("stele-batch-bench"), "write", victim.address, "t", rows, 1000)
    assert not any(tablet["bytes"] for tablet in cluster.cli.json("tablets", "t"))

    killed = time.monotonic()
    victim.kill()
    heir = cluster.add_tablet_server()
    last_rows = [row_key(rows * (i + 1) // tablets - 1) for i in range(tablets)]
    answers = heir.cli("shell", input="".join(f"get t {row}\n" for row in last_rows)).stdout
    seconds = time.monotonic() - killed
    assert all(row in answers for row in last_rows)
    print(f"serving after {seconds:.2f} s, with a lease of {LEASE_SECONDS} s")
    print(heir.wait_for_log(r"replayed log \S+ (.*)")[1])


def pause(supervisor: Supervisor) -> None:
    rows = 200_000
    cluster = new_cluster(supervisor, 2)
    flags = ("--rows", rows, "--rate", 20_000, "--in-flight", 4096, "--duration", "10s")
    bench = start_bench(cluster.tablet_servers[0], *flags, "ycsb-a")
    table = wait_until(lambda: cluster.cli("table", "list").stdout.split(), "the table")[0]
    wait_until(lambda: cluster.cli.json("tablets", table)[0]["bytes"], "the load to end")
    changes, middle = 0, row_key(rows // 2)
    while bench.running:
        steps = [("split", middle), *(("move", middle, s.address) for s in cluster.tablet_servers)]
        for command, *arguments in [*steps, ("merge", middle)]:
            time.sleep(0.25)
            changes += cluster.cli(command, table, *arguments, expect=None).returncode == 0
    result = bench_result(bench)
    print(f"{changes} changes under 20,000 requests a second, half of them writes:")
    print(f"p99 {result['p99_us'] / 1000:.1f} ms, longest {result['max_us'] / 1000:.1f} ms")


def tablets(supervisor: Supervisor) -> None:
    server = Standalone(supervisor).start()
    rates: dict[int, list[float]] = {1: [], 1000: []}
    for count in [*rates] * 3:
        flags = ("--rows", 1_000_000, "--value-size", 100, "--tablets", count)
        rates[count].append(bench_result(start_bench(server, *flags, "random-write"))["per_second"])
    one, many = (statistics.median(each) for each in rates.values())
    print(f"100-byte writes a second: {one:.0f} on one tablet, {many:.0f} on 1,000")

    server.cli("table", "create", "t", "--family", "f", *split_flags(100_000, 1000))
    supervisor.run(program("stele-batch-bench"), "write", server.address, "t", 100_000, 100)
    server.cli("flush", "t")
    time.sleep(3)
    before = cpu_seconds(server)
    time.sleep(10)
    print(f"idle with 1,000 tablets: {(cpu_seconds(server) - before) * 10:.1f}% of a core")


def sustained(supervisor: Supervisor) -> None:
    rows, row_bytes = 10_000_000, 1016
    server = Standalone(supervisor, flags=["--memory", "512MiB", *HTTP_FLAGS]).start()
    monitor = Monitor(server)
    bench = start_bench(server, "--rows", rows, "random-write")
    totals, started = [], time.monotonic()
    while bench.running:
        totals.append(monitor.metrics()["stele_writes_total"])
        time.sleep(max(started + len(totals) - time.monotonic(), 0))
    each_second = [after - before for before, after in pairwise(totals) if after < rows]
    median = statistics.median(each_second)
    print(f"{bench_result(bench)['per_second']:.0f} rows a second")
    print(f"slowest second: {min(each_second) / median:.0%} of the median")
    print("thousands in each second:", *(round(count / 1000) for count in each_second))
    print(f"peak memory: {process_figure(server.pid, 'status', 'VmHWM') / 1024:.0f} MiB")
    written = process_figure(server.pid, "io", "wchar")
    print(f"write amplification, log included: {written / rows / row_bytes:.2f}")


def main() -> None:
    every: list[Callable[[Supervisor], None]] = [
        startup,
        sites,
        recovery,
        pause,
        tablets,
        sustained,
    ]
    measures = {measure.__name__: measure for measure in every}
    if not set(sys.argv[1:]) <= set(measures):
        sys.exit(__doc__)
    for name in sys.argv[1:] or measures:
        print(f"-- {name}", flush=True)
        with tempfile.TemporaryDirectory() as scratch, Supervisor(Path(scratch)) as supervisor:
            measures[name](supervisor)


if __name__ == "__main__":
    main()
