#!/usr/bin/env python3
"""Measures what TLS and access control cost, and single-row reads beside bulk work.

tests/bench/security.py [--bin build/bin] [--value-bytes 1000] [--seconds 1] [cost|isolation]

The bulk clients run at the lowest priority, since they stand for other machines.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

ROWS = 100_000
ROUNDS = 3


def start(
    stack: ExitStack, command: Sequence[object], env: dict[str, str]
) -> subprocess.Popen[str]:
    pipe = subprocess.PIPE
    words = [str(word) for word in command]
    process = subprocess.Popen(
        words, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, text=True, env=env
    )
    stack.enter_context(process)
    stack.callback(process.kill)
    return process


def read_line(process: subprocess.Popen[str], mark: str) -> str:
    assert process.stdout
    seen = []
    for line in process.stdout:
        if mark in line:
            return line
        seen.append(line)
    raise SystemExit(f"a program ended early:\n{''.join(seen)}")


class Server:
    def __init__(self, stack: ExitStack, options: argparse.Namespace, secure: bool) -> None:
        self.stack, self.options = stack, options
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.env = {key: value for key, value in os.environ.items() if not key.startswith("STELE_")}
        if secure:
            command = [options.bin / "stele", "security", "init", scratch]
            subprocess.run(command, check=True, capture_output=True)
            self.env["STELE_SECURITY"] = str(scratch / "server")
            self.env["STELE_CREDENTIALS"] = str(scratch / "admin")
        flags = ["--store", scratch / "store", "--listen", "127.0.0.1:0"]
        self.process = start(stack, [options.bin / "stele-standalone", *flags], self.env)
        self.address = read_line(self.process, "ready on").split()[-1]


class Client:
    """A stele-bench with a table of its own."""

    def __init__(self, server: Server, prefix: Sequence[str] = ()) -> None:
        options = server.options
        command = [
            *(*prefix, options.bin / "stele-bench", "--stdin", "--json", "--rows", ROWS),
            *("--server", server.address, "--server-pid", server.process.pid),
            *("--value-size", options.value_bytes),
        ]
        self.process = start(server.stack, command, server.env)

    def say(self, line: str = "") -> None:
        print(line, file=self.process.stdin, flush=True)

    def prepare(self, workload: str, seconds: float) -> None:
        self.say(f"{workload} --duration {round(seconds * 1000)}ms")
        read_line(self.process, "ready")

    def result(self) -> dict[str, float]:
        return dict(json.loads(read_line(self.process, '"workload"')))

    def run(self, workload: str, seconds: float) -> dict[str, float]:
        self.prepare(workload, seconds)
        self.say()
        return self.result()


def measure_cost(stack: ExitStack, options: argparse.Namespace) -> None:
    clients = [Client(Server(stack, options, secure)) for secure in (False, True)]
    print("workload          open/s    secure/s   cost   CPU us: open  secure")
    for workload in ("random-read", "scan", "ycsb-a", "update"):
        rounds = [[each.run(workload, options.seconds) for each in clients] for _ in range(ROUNDS)]
        sides = list(zip(*rounds, strict=True))
        rates = [statistics.median(run["per_second"] for run in side) for side in sides]
        cpu = [
            statistics.median(run["server_cpu_us"] + run["client_cpu_us"] for run in side)
            for side in sides
        ]
        print(
            f"{workload:12} {rates[0]:11.0f} {rates[1]:11.0f} {1 - rates[1] / rates[0]:6.0%}"
            f" {cpu[0]:14.2f} {cpu[1]:7.2f}"
        )


def measure_isolation(stack: ExitStack, options: argparse.Namespace) -> None:
    server = Server(stack, options, secure=True)
    reader, reads = Client(server), "random-read --in-flight 16 --rate 1000"
    seconds = 4 * options.seconds
    bulk = {
        name: Client(server, ["chrt", "--idle", "0"])
        for name in ("scan", "update --in-flight 4096")
    }
    for workload, client in bulk.items():
        client.prepare(workload, seconds + 1)
    idle = reader.run(reads, seconds)
    for client in bulk.values():
        client.say()
    busy = reader.run(reads, seconds)
    for name, run in (("idle", idle), ("beside bulk work", busy)):
        print(f"single-row reads, {name}: p50 {run['p50_us']} us, p99 {run['p99_us']} us")
    print(f"p99 is {busy['p99_us'] / idle['p99_us']:.1f} times idle")
    for workload, client in bulk.items():
        print(f"{workload}: {client.result()['per_second']:.0f} rows a second meanwhile")


def main() -> None:
    parts = {"cost": measure_cost, "isolation": measure_isolation}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=Path("build/bin"))
    parser.add_argument("--value-bytes", type=int, default=1000)
    parser.add_argument("--seconds", type=float, default=1)
    parser.add_argument("part", nargs="?", choices=parts)
    options = parser.parse_args()
    for name in [options.part] if options.part else parts:
        with ExitStack() as stack:
            parts[name](stack, options)


if __name__ == "__main__":
    main()
