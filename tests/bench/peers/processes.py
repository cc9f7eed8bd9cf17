"""Child processes, and what Linux tells of them."""

import ipaddress
import os
import re
import socket
import struct
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

Command = Sequence[str | int | Path]
_TICKS_A_SECOND = os.sysconf("SC_CLK_TCK")
_START_SECONDS = 300


class Failure(Exception):
    """One system cannot be measured; the others still can."""


def _tied_to_us(command: Command) -> list[str]:
    return ["setpriv", "--pdeathsig", "KILL", *map(str, command)]


def run(command: Command, timeout: float | None = None, **environment: str) -> str:
    """Returns what the command prints."""
    try:
        done = subprocess.run(
            _tied_to_us(command),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=timeout,
            env={**os.environ, **environment},
        )
    except subprocess.TimeoutExpired as error:
        raise Failure(f"{command[0]} took more than {timeout} s") from error
    if done.returncode != 0:
        raise Failure(f"{command[0]} failed: {(done.stdout + done.stderr)[-2000:].strip()}")
    return done.stdout


def free_ports(count: int) -> list[int]:
    listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [listener.getsockname()[1] for listener in listeners]
    for listener in listeners:
        listener.close()
    return ports


def machine_cpu_seconds() -> float:
    user, nice, system, _, _, irq, soft_irq, stolen = Path("/proc/stat").read_text().split()[1:9]
    return sum(map(int, (user, nice, system, irq, soft_irq, stolen))) / _TICKS_A_SECOND


class Process:
    """Killed when its `with` block ends, or when we do."""

    def __init__(
        self,
        command: Command,
        log: Path,
        environment: Mapping[str, str] | None = None,
        **pipes: Any,
    ) -> None:
        self.log = log
        with log.open("wb") as file:
            self.popen = subprocess.Popen(
                _tied_to_us(command),
                bufsize=0,
                env={**os.environ, **(environment or {})},
                **{"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file, **pipes},
            )
        self._proc = Path(f"/proc/{self.popen.pid}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def kill(self) -> None:
        self.popen.kill()
        self.popen.wait()

    def check_alive(self) -> None:
        if self.popen.poll() is not None:
            ending = self.log.read_text(errors="replace")[-600:].strip()
            raise Failure(f"exit code {self.popen.returncode}; {self.log} ends: {ending}")

    def await_ready(self, pattern: str) -> re.Match[str]:
        """Waits for a line in the log, and then makes sure that only this machine can connect."""
        deadline = time.monotonic() + _START_SECONDS
        while not (found := re.search(pattern, self.log.read_text(errors="replace"))):
            self.check_alive()
            if time.monotonic() > deadline:
                raise Failure(f"not ready after {_START_SECONDS} s; see {self.log}")
            time.sleep(0.1)
        if exposed := [each for each in self._bound_addresses() if not each.is_loopback]:
            raise Failure(f"it listens on {exposed[0]}, which is not loopback; see {self.log}")
        return found

    def _bound_addresses(self) -> Iterator[ipaddress.IPv4Address | ipaddress.IPv6Address]:
        descriptors = set()
        for link in (self._proc / "fd").iterdir():
            with suppress(FileNotFoundError):
                descriptors.add(os.readlink(link))
        for table in (self._proc / "net").glob("[tu][cd]p*"):
            for line in table.read_text().splitlines()[1:]:
                fields = line.split()
                if f"socket:[{fields[9]}]" in descriptors:
                    words = re.findall(".{8}", fields[1].partition(":")[0])
                    packed = b"".join(struct.pack("=I", int(word, 16)) for word in words)
                    address = ipaddress.ip_address(packed)
                    yield getattr(address, "ipv4_mapped", None) or address

    def cpu_seconds(self) -> float:
        self.check_alive()
        # What clock_getcpuclockid gives, which Python does not offer.
        return time.clock_gettime(~self.popen.pid << 3 | 2)

    def compiler_seconds(self) -> float:
        """The part of cpu_seconds that a JVM spent compiling."""
        ticks = 0
        for thread in (self._proc / "task").iterdir():
            with suppress(FileNotFoundError, ProcessLookupError):
                name, _, figures = (thread / "stat").read_text().rpartition(")")
                if "CompilerThre" in name:
                    ticks += sum(map(int, figures.split()[11:13]))
        return ticks / _TICKS_A_SECOND


def await_quiet(processes: Sequence[Process], patience: float) -> float:
    """Waits until they use less than a tenth of a core, and returns how long they were busy."""
    window, busy = 0.1, 0.0
    while busy < patience:
        before = sum(each.cpu_seconds() for each in processes)
        time.sleep(window)
        if sum(each.cpu_seconds() for each in processes) - before < window / 10:
            return busy
        busy += window
    raise Failure(f"still busy {patience} s after its last operation")


@contextmanager
def page_cache_dropped(directory: Path) -> Iterator[None]:
    """Evicts the files under `directory` four times a second. Needs no root."""
    ended = threading.Event()

    def evict() -> None:
        for parent, _, names in os.walk(directory):
            for name in names:
                with suppress(FileNotFoundError), Path(parent, name).open("rb") as file:
                    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    def keep_evicting() -> None:
        while not ended.wait(0.25):
            evict()

    evict()
    evictor = threading.Thread(target=keep_evicting)
    evictor.start()
    try:
        yield
    finally:
        ended.set()
        evictor.join()
