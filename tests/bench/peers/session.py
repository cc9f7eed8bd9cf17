"""A server, and a client that stays connected to it and takes commands."""

import json
import os
import select
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass
from pathlib import Path

from peers.options import Options
from peers.processes import (
    Command,
    Failure,
    Process,
    await_quiet,
    machine_cpu_seconds,
    page_cache_dropped,
)
from peers.results import Case, Figures


@dataclass(frozen=True)
class Setup:
    """What a server is started with. `cleanup` ends its processes and removes its files."""

    options: Options
    cleanup: ExitStack
    directory: Path
    log_stem: Path
    rows: int
    value_bytes: int
    memory_mib: int
    drops_page_cache: bool

    def start_server(self, command: Command, **environment: str) -> Process:
        log = Path(f"{self.log_stem}-server.log")
        return self.cleanup.enter_context(Process(command, log, environment))


class Session:
    """The client speaks the dialogue of `stele-bench --stdin --json`."""

    def __init__(self, setup: Setup, server: Process, client: Command) -> None:
        self.setup = setup
        self.server = server
        log = Path(f"{setup.log_stem}-client.log")
        self._client = Process(client, log, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        setup.cleanup.enter_context(self._client)

    def _ask(self, line: str) -> bytes:
        requests, replies = self._client.popen.stdin, self._client.popen.stdout
        assert requests and replies
        self._client.check_alive()
        requests.write(line.encode() + b"\n")
        deadline = time.monotonic() + self.setup.options.patience
        while not select.select([replies], [], [], 1)[0]:
            self.server.check_alive()
            if time.monotonic() > deadline:
                raise Failure(f"no answer within --patience; see {self.server.log}")
        if not (reply := replies.readline()):
            self._client.popen.wait()
            self._client.check_alive()
        return bytes(reply)

    def cpu_seconds(self) -> tuple[float, float]:
        """Of the server and the client together: in all, and for compiling."""
        both = [self.server, self._client]
        return sum(p.cpu_seconds() for p in both), sum(p.compiler_seconds() for p in both)

    def run(self, case: Case, seconds: float, seed: int, unsynced: bool = False) -> Figures:
        words = [
            f"--in-flight {case.in_flight} --duration {seconds * 1000:.0f}ms --seed {seed}",
            f"--rate {case.rate}" * (case.rate > 0),
            "--zipfian" * (case.distribution == "zipfian"),
            "--unsynced" * unsynced,
            case.workload,
        ]
        if (reply := self._ask(" ".join(filter(None, words)))) != b"ready\n":
            raise Failure(f"the client said {reply!r}")
        return self.measure(lambda: json.loads(self._ask("")))

    def measure(self, work: Callable[[], Figures]) -> Figures:
        """Adds the server's CPU time, with whatever it goes on to do once `work` has ended."""
        both, patience = [self.server, self._client], self.setup.options.patience
        await_quiet(both, patience)
        os.sync()

        def clocks() -> list[float]:
            compiling = self.server.compiler_seconds()
            others = machine_cpu_seconds() - sum(each.cpu_seconds() for each in both)
            return [self.server.cpu_seconds() - compiling, compiling, others, time.monotonic()]

        dropping = self.setup.drops_page_cache
        with page_cache_dropped(self.setup.directory) if dropping else nullcontext():
            before = clocks()
            figures = work()
            debt_seconds = await_quiet([self.server], patience)
            serving, compiling, others, elapsed = (
                end - start for start, end in zip(before, clocks(), strict=True)
            )
        await_quiet(both, patience)
        os.sync()
        figures.pop("workload", None)
        return {
            **figures,
            "server_cpu_us": serving * 1e6 / figures["operations"],
            "debt_seconds": debt_seconds,
            "compiler_cores": compiling / elapsed,
            "other_cores": max(others, 0) / elapsed,
        }

    def abandon(self) -> None:
        """After a failure, so that it disturbs nobody."""
        self._client.kill()
        self.server.kill()
