#!/usr/bin/env python3
"""Times the stele program: a get as a whole process, and import and export against libstele.

tests/bench/cli.py [--bin build/bin] [--rows 300000] [--value-bytes 1000] [--rounds 3]

With --bulk it compares import --bulk with the logged import instead; --rows 10000000 is 10 GB.
That needs about three times the input's size in $TMPDIR.
"""

import argparse
import base64
import os
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float  # The program's and the server's.
    peak_mib: float


class Bench:
    def __init__(self, programs: Path, scratch: Path, value_bytes: int) -> None:
        self.programs, self.scratch, self.value_bytes = programs, scratch, value_bytes
        os.environ["XDG_STATE_HOME"] = str(scratch)
        flags = ["--store", str(scratch / "store"), "--listen", "127.0.0.1:0"]
        self.server = subprocess.Popen(
            [programs / "stele-standalone", *flags], stderr=subprocess.PIPE, text=True
        )
        assert self.server.stderr
        self.address = next(line for line in self.server.stderr if "ready on" in line).split()[-1]

    def server_cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.server.pid}/stat").read_text().rpartition(") ")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def run(self, program: str, *arguments: object, output: Path = Path(os.devnull)) -> Cost:
        started, server_before = time.monotonic(), self.server_cpu_seconds()
        with output.open("wb") as file:
            child = subprocess.Popen([self.programs / program, *map(str, arguments)], stdout=file)
        _, status, usage = os.wait4(child.pid, 0)
        assert status == 0, f"{child.args!r} failed"
        cpu = usage.ru_utime + usage.ru_stime + self.server_cpu_seconds() - server_before
        return Cost(time.monotonic() - started, cpu, usage.ru_maxrss / 1024)

    def stele(self, *arguments: object, output: Path = Path(os.devnull)) -> Cost:
        return self.run("stele", "--server", self.address, *arguments, output=output)

    def library(self, action: str, rows: int) -> Cost:
        return self.run("stele-batch-bench", action, self.address, "t", rows, self.value_bytes)

    def round(self, rows: int) -> dict[str, Cost]:
        csv, lines = self.scratch / "t.csv", self.scratch / "t.jsonl"
        self.stele("table", "create", "t", "--family", "f")
        costs = {"batch": self.library("write", rows)}
        self.stele("flush", "t")
        self.stele("export", "t", "--wide", output=csv)
        self.stele("export", "t", output=lines)
        os.sync()
        costs["scan"] = self.library("scan", rows)
        for name in ("jsonl", "csv"):
            costs[f"export {name}"] = self.stele("export", "t", "--format", name)
        gets = sorted(self.stele("get", "t", f"user{row:012}") for row in range(21))
        costs["get"] = gets[len(gets) // 2]
        imports: dict[str, list[object]] = {"jsonl": [lines], "csv": [csv, "--key", "row"]}
        for name, arguments in imports.items():
            self.stele("table", "delete", "t", "--yes")
            self.stele("table", "create", "t", "--family", "f")
            costs[f"import {name}"] = self.stele("import", "t", *arguments)
        self.stele("table", "delete", "t", "--yes")
        return costs

    def write_csv(self, path: Path, rows: int, order: str) -> None:
        """Values are base64 of random bytes, which Snappy cannot shrink."""
        stride = 1 if order == "sorted" else 2_654_435_761  # A prime, so every key comes once.
        noise = base64.b64encode(os.urandom(self.value_bytes + (1 << 20)))
        with path.open("wb") as file:
            file.write(b"row,f:v\n")
            for row in range(rows):
                start = row * self.value_bytes % (len(noise) - self.value_bytes)
                value = noise[start : start + self.value_bytes]
                file.write(b"user%012d,%b\n" % (row * stride % rows, value))
        os.sync()

    def bulk_round(self, rows: int, order: str, rounds: int) -> dict[str, Cost]:
        csv = self.scratch / "t.csv"
        self.write_csv(csv, rows, order)
        samples = defaultdict(list)
        for name, flags in [("logged", []), ("bulk", ["--bulk"])] * rounds:
            self.stele("table", "create", "t", "--family", "f")
            cost = self.stele("import", "t", csv, "--key", "row", *flags)
            # What the logged path has left in memory is part of its work, though not of its wait.
            cpu_seconds = cost.cpu_seconds + self.stele("flush", "t").cpu_seconds
            samples[name].append(cost._replace(cpu_seconds=cpu_seconds))
            self.stele("table", "delete", "t", "--yes")
            while any(self.scratch.rglob("*.sst")):
                time.sleep(0.2)
        return {name: median_cost(each) for name, each in samples.items()}


def median_cost(costs: list[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def compare_bulk(bench: Bench, rows: int, rounds: int) -> None:
    print(f"{'':16}{'MB/s':>8}{'CPU s':>8}{'of logged':>11}{'by CPU':>8}", end="")
    print(f"{'peak MiB':>10}{'at a tenth':>12}")
    for order in ("shuffled", "sorted"):
        tenth = bench.bulk_round(rows // 10, order, 1)
        costs = bench.bulk_round(rows, order, rounds)
        base = costs["logged"]
        for name, cost in costs.items():
            print(
                f"{order + ' ' + name:16}{rows * bench.value_bytes / 1e6 / cost.seconds:8.0f}"
                f"{cost.cpu_seconds:8.2f}{base.seconds / cost.seconds:10.2f}x"
                f"{base.cpu_seconds / cost.cpu_seconds:7.2f}x"
                f"{cost.peak_mib:10.0f}{tenth[name].peak_mib:12.0f}",
                flush=True,
            )


def report(rows: int, rounds: list[dict[str, Cost]], tenth: dict[str, Cost]) -> None:
    samples = defaultdict(list)
    for costs in rounds:
        for name, cost in costs.items():
            samples[name].append(cost)
    medians = {name: median_cost(each) for name, each in samples.items()}
    print(f"get, as a whole process: {medians.pop('get').seconds * 1000:.1f} ms")
    print(f"{'':14}{'rows/s':>10}{'of library':>12}{'by CPU':>8}{'peak MiB':>10}{'at a tenth':>12}")
    for name, cost in medians.items():
        base = medians["batch" if name.startswith(("batch", "import")) else "scan"]
        print(
            f"{name:14}{rows / cost.seconds:10.0f}{base.seconds / cost.seconds:12.0%}"
            f"{base.cpu_seconds / cost.cpu_seconds:8.0%}"
            f"{cost.peak_mib:10.0f}{tenth[name].peak_mib:12.0f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=Path(__file__).parents[2] / "build" / "bin")
    parser.add_argument("--rows", type=int, default=300_000)
    parser.add_argument("--value-bytes", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--bulk", action="store_true")
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(flags.bin.resolve(), Path(scratch), flags.value_bytes)
        try:
            if flags.bulk:
                compare_bulk(bench, flags.rows, flags.rounds)
                return
            tenth = bench.round(flags.rows // 10)
            report(flags.rows, [bench.round(flags.rows) for _ in range(flags.rounds)], tenth)
        finally:
            bench.server.terminate()
            bench.server.communicate()


if __name__ == "__main__":
    main()
