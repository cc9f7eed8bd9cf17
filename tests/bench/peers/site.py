"""Importing real sites. Stele parses the pages as it goes; the peers are handed the cells."""

import base64
import json
import struct
import time
from dataclasses import replace

from peers import java, native
from peers.arena import Arena
from peers.options import ROOT
from peers.processes import Command, run
from peers.results import Case, Figures
from peers.session import Session, Setup

WORKLOAD = "site-import"


class _Importer:
    def __init__(self, session: Session) -> None:
        self._session, self._options = session, session.setup.options
        self._address = session.server.await_ready(native.STELE_READY)[1]
        self._tables = 0
        run([ROOT / "tests/fetch-sites", *self._options.sites])
        table = self._create_table()
        self._import(table)
        self._cells, self._bytes = self._save_cells(table)

    def _stele(self, *arguments: str) -> str:
        command: Command = [self._options.program("stele"), "--server", self._address, *arguments]
        state = str(self._session.setup.directory)
        return run(command, self._options.patience, XDG_STATE_HOME=state)

    def _create_table(self) -> str:
        self._tables += 1
        table = f"web{self._tables}"
        self._stele("table", "create", table)
        for family in ("contents", "anchor"):
            self._stele("family", "create", table, family)
        return table

    def _import(self, table: str) -> None:
        for package in self._options.sites:
            mirror = ROOT / "build-tests/sites" / package / "usr/share/doc"
            self._stele("import", table, str(mirror), "--site", f"https://{package}.example/")

    def _save_cells(self, table: str) -> tuple[int, int]:
        """In the form that Site.java reads. Returns how many cells, and how many bytes."""
        lines = self._stele("scan", table, "--json").split("\n")[:-1]
        with java.site_file(self._session.setup).open("wb") as file:
            for cell in map(json.loads, lines):
                for name in ("row", "family", "qualifier", "value"):
                    encoded = cell.get(f"{name}_base64")
                    field = base64.b64decode(encoded) if encoded else cell[name].encode()
                    file.write(struct.pack(">I", len(field)) + field)
            return len(lines), file.tell()

    def run(self, _case: Case, _seconds: float, _seed: int) -> Figures:
        table = self._create_table()

        def timed() -> Figures:
            started = time.monotonic()
            self._import(table)
            seconds = time.monotonic() - started
            return {
                "operations": self._cells,
                "seconds": seconds,
                "per_second": self._cells / seconds,
                "megabytes_per_second": self._bytes / 1e6 / seconds,
            }

        figures = self._session.measure(timed)
        del figures["other_cores"]  # The importer itself would count.
        return figures


def start_importer(arena: Arena) -> bool:
    importers = []

    def launch(setup: Setup) -> Session:
        session = native.start_stele(setup)
        importers.append(_Importer(session))
        return session

    if arena.start("stele", launch):
        arena.contenders[-1] = replace(arena.contenders[-1], run=importers[0].run)
    return bool(importers)
