"""Google's generated Python clients, which send exactly what a test says and never retry."""

import uuid
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import grpc
from google.cloud import bigtable_admin_v2, bigtable_v2
from google.cloud.bigtable_admin_v2.services.bigtable_table_admin import (
    transports as admin_transports,
)
from google.cloud.bigtable_v2.services.bigtable import transports as data_transports

from fixtures import Supervisor
from fixtures.google import PROJECT

INT64: dict[str, Any] = {"int64_type": {"encoding": {"big_endian_bytes": {}}}}


def aggregate(kind: str) -> dict[str, Any]:
    return {"value_type": {"aggregate_type": {"input_type": INT64, kind: {}}}}


FAMILIES = {
    "a": {},
    "b": {},
    "sum": aggregate("sum"),
    "min": aggregate("min_"),
    "max": aggregate("max_"),
}
SPLITS = [b"c", b"g", b"m", b"r", b"w"]

# Row, family, qualifier, timestamp and value.
Cell = tuple[bytes, str, bytes, int, bytes]


def set_cell(
    value: bytes = b"v", family: str = "a", qualifier: bytes = b"q", at: int = 1000
) -> dict[str, Any]:
    column = {"family_name": family, "column_qualifier": qualifier}
    return {"set_cell": {**column, "timestamp_micros": at, "value": value}}


def add_to_cell(amount: int, family: str = "sum") -> dict[str, Any]:
    cell = {"column_qualifier": {"raw_value": b"q"}, "timestamp": {"raw_timestamp_micros": 0}}
    return {"add_to_cell": {"family_name": family, **cell, "input": {"int_value": amount}}}


def int64(number: int) -> bytes:
    return number.to_bytes(8, "big", signed=True)


def cells_of(responses: Iterable[Any]) -> list[Cell]:
    """Joins the chunks of ReadRows."""
    committed: list[Cell] = []
    open_row: list[Cell] = []
    pieces: list[bytes] = []
    row, family, qualifier, at = b"", "", b"", 0
    for response in responses:
        for chunk in type(response).pb(response).chunks:
            if chunk.reset_row:
                open_row, pieces = [], []
                continue
            if not pieces:
                row, at = chunk.row_key or row, chunk.timestamp_micros
                family = chunk.family_name.value if chunk.HasField("family_name") else family
                qualifier = chunk.qualifier.value if chunk.HasField("qualifier") else qualifier
            pieces.append(chunk.value)
            if not chunk.value_size:
                open_row.append((row, family, qualifier, at, b"".join(pieces)))
                pieces = []
            if chunk.commit_row:
                committed += open_row
                open_row = []
    assert not open_row and not pieces, "the read ended inside a row"
    return committed


class GoogleApi:
    def __init__(
        self,
        supervisor: Supervisor,
        address: str,
        instance: str | None = None,
        options: Sequence[tuple[str, Any]] = (),
    ) -> None:
        self.address = address
        self.instance = instance or uuid.uuid4().hex[:12]
        self.parent = f"projects/{PROJECT}/instances/{self.instance}"
        self.channel = supervisor.enter_context(grpc.insecure_channel(address, options))
        self.data = bigtable_v2.BigtableClient(
            transport=data_transports.BigtableGrpcTransport(channel=self.channel)
        )
        self.admin = bigtable_admin_v2.BaseBigtableTableAdminClient(
            transport=admin_transports.BigtableTableAdminGrpcTransport(channel=self.channel)
        )
        self.cli_flags = ("--instance", f"{PROJECT}/{self.instance}")
        # For a client in another process.
        self.environment = {"BIGTABLE_EMULATOR_HOST": address, "COMPAT_INSTANCE": self.instance}

    def create_table(
        self, table_id: str = "t", splits: Sequence[bytes] = SPLITS, **settings: Any
    ) -> str:
        request = {
            "parent": self.parent,
            "table_id": table_id,
            "table": {"column_families": FAMILIES, **settings},
            "initial_splits": [{"key": key} for key in splits],
        }
        return self.admin.create_table(request).name

    def modify(self, table: str, *modifications: Mapping[str, Any]) -> Any:
        return self.admin.modify_column_families({"name": table, "modifications": modifications})

    def write(self, table: str, row: bytes, *mutations: Any, **fields: Any) -> None:
        request = {"table_name": table, "row_key": row, "mutations": mutations, **fields}
        self.data.mutate_row(request, retry=None)

    def write_entries(self, table: str, entries: Sequence[Any], **options: Any) -> list[Any]:
        """The status of each entry."""
        responses = self.data.mutate_rows({"table_name": table, "entries": entries}, **options)
        results = sorted((each for r in responses for each in r.entries), key=lambda e: e.index)
        assert [each.index for each in results] == list(range(len(entries)))
        assert all("status" in each for each in results)
        return [each.status for each in results]

    def fill(self, table: str, rows: Iterable[bytes], value: bytes = b"v") -> None:
        entries = [{"row_key": row, "mutations": [set_cell(value)]} for row in rows]
        assert not any(status.code for status in self.write_entries(table, entries))

    def responses(self, table: str, **fields: Any) -> Any:
        return self.data.read_rows({"table_name": table, **fields})

    def cells(self, table: str, **fields: Any) -> list[Cell]:
        return cells_of(self.responses(table, **fields))

    def keys(self, table: str, **fields: Any) -> list[bytes]:
        return list(dict.fromkeys(cell[0] for cell in self.cells(table, **fields)))

    def values(self, table: str, **fields: Any) -> list[bytes]:
        return [cell[4] for cell in self.cells(table, **fields)]
