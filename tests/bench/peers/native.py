"""The systems that need no JVM: Stele, Google's emulator, RocksDB, and the floors."""

import json
import os
import time
from dataclasses import dataclass
from pathlib import Path

from peers.options import Options
from peers.processes import Command, Failure, Process, run
from peers.results import Case, Figures
from peers.session import Session, Setup

_EMULATOR = "cloud.google.com/go/bigtable/cmd/emulator@v1.60.1"
STELE_READY = r"ready on (\S+)\n"


def _session(setup: Setup, server: Process, ready: str, flags: Command) -> Session:
    client: Command = [
        *(setup.options.program("stele-bench"), "--stdin", "--json", *flags),
        *("--server", server.await_ready(ready)[1]),
        *("--rows", setup.rows, "--value-size", setup.value_bytes),
    ]
    return Session(setup, server, client)


def start_stele(setup: Setup, *client_flags: str) -> Session:
    server = setup.start_server(
        [
            *(setup.options.program("stele-standalone"), "--store", setup.directory / "store"),
            *("--listen", "127.0.0.1:0", "--memory", f"{setup.memory_mib}MiB"),
        ]
    )
    return _session(setup, server, STELE_READY, client_flags)


def install_emulator(cache: Path) -> Path:
    """Google's own small program around bttest."""
    program = cache / Path(_EMULATOR).name / "emulator"
    if not program.exists():
        run(["go", "install", _EMULATOR], GOBIN=str(program.parent))
    return program


def start_emulator(setup: Setup) -> Session:
    server = setup.start_server(
        [install_emulator(setup.options.cache), "-address", "127.0.0.1:0"],
        METADATA_SERVER_DETECTION="none",
        NO_GCE_CHECK="true",
    )
    return _session(setup, server, r"running on (\S+)\n", ["--api", "google"])


def _figures(line: str) -> Figures:
    return {name: value for name, value in json.loads(line).items() if name != "workload"}


def grpc_floor(options: Options, case: Case, seconds: float) -> Figures:
    command: Command = [
        *(options.program("stele-bench"), "--json", "--duration", f"{seconds * 1000:.0f}ms"),
        *("--value-size", case.value_bytes, "--in-flight", case.in_flight),
        "grpc-stream" if case.workload == "scan" else "grpc-call",
    ]
    return _figures(run(command, options.patience))


def one_sync(directory: Path, seconds: float) -> Figures:
    """The cheapest durable write that there is: 4 KiB over blocks that exist, and fdatasync."""
    block, blocks = os.urandom(4096), 4096
    with (directory / "sync").open("wb") as file:
        for _ in range(blocks):
            os.write(file.fileno(), block)
        os.fsync(file.fileno())
        syncs, started = 0, time.monotonic()
        while (elapsed := time.monotonic() - started) < seconds:
            os.pwrite(file.fileno(), block, syncs % blocks * len(block))
            os.fdatasync(file.fileno())
            syncs += 1
    return {"per_second": syncs / elapsed}


@dataclass(frozen=True)
class SyncedRocksDB:
    threads: int
    insertion: str
    batch: int = 1

    @property
    def name(self) -> str:
        if self.batch > 1:
            return f"rocksdb, batches of {self.batch}"
        return f"rocksdb, {self.threads} {self.insertion}"

    def run(self, options: Options, directory: Path, seconds: float) -> Figures:
        program = options.program("stele-rocksdb-synced")
        if not program.exists():
            raise Failure(f"there is no {program}; install librocksdb-dev, and build again")
        settings = (self.threads, self.batch, round(seconds * 1000), self.insertion)
        return _figures(run([program, directory / self.name, *settings], options.patience))


def engine_round(options: Options, directory: Path, name: str, size: int) -> dict[str, Figures]:
    """Each phase's figures, for one contender of stele-engine-bench."""
    command: Command = [
        *(options.program("stele-engine-bench"), "--scratch", directory, "--rounds", 1),
        *("--data", options.engine_data_mb * 10**6, "--memory", f"{options.memory_mib}MiB"),
        *("--value", size, "--only", name, "--json", "versus"),
    ]
    rows = [json.loads(line) for line in run(command, options.patience).splitlines()]
    if not rows:
        raise Failure(f"{command[0]} gave nothing for {name}; was it built with librocksdb-dev?")
    return {r["workload"]: {"per_second": r["rate"], "server_cpu_us": r["cpu_us"]} for r in rows}
