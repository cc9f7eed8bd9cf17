"""Google's current Python API, google.cloud.bigtable.data."""

import asyncio
import random
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from google.api_core import exceptions
from google.auth.credentials import AnonymousCredentials
from google.cloud.bigtable import data
from google.cloud.bigtable.data import row_filters as filters
from google.cloud.bigtable.data.read_modify_write_rules import AppendValueRule, IncrementRule

from compat.google_api import SPLITS, int64
from fixtures.google import PROJECT

pytestmark = pytest.mark.filterwarnings("ignore:Connecting to Bigtable emulator")

LETTERS = [bytes([letter]) for letter in b"abcdefghijklmnopqrstuvwxyz"]


@pytest.fixture
def client(google, api, table):
    with google.data_client(api.address).get_table(api.instance, "t") as opened:
        yield opened


def keys(rows):
    return [row.row_key for row in rows]


def values(row):
    return [cell.value for cell in row or ()]


def test_any_bytes_come_back(client):
    everything = bytes(range(256))
    client.mutate_row(
        everything,
        [data.SetCell("a", everything, everything, 2000), data.SetCell("b", b"", b"", 0)],
    )
    cells = [
        (c.family, c.qualifier, c.timestamp_micros, c.value) for c in client.read_row(everything)
    ]
    assert cells == [("a", everything, 2000, everything), ("b", b"", 0, b"")]
    assert client.read_row(b"absent") is None


def test_batches_and_scans_span_tablets(client):
    rows = sorted(letter + b"%03d" % i for letter in LETTERS for i in range(40))
    with client.mutations_batcher(flush_limit_mutation_count=300) as batcher:
        for row in random.Random(1).sample(rows, len(rows)):
            batcher.append(data.RowMutationEntry(row, data.SetCell("a", b"q", row * 500)))
    found = client.read_rows(data.ReadRowsQuery())
    assert [(row.row_key, values(row)) for row in found] == [(row, [row * 500]) for row in rows]
    assert keys(client.read_rows(data.ReadRowsQuery(limit=333))) == rows[:333]

    samples = client.sample_row_keys()
    assert set(SPLITS) <= {key for key, _ in samples}
    assert sorted(keys(client.read_rows_sharded(data.ReadRowsQuery().shard(samples)))) == rows


def test_rows_larger_than_the_clients_message_limit(client):
    large = random.Random(2).randbytes(3_000_000)
    client.mutate_row(b"long", [data.SetCell("a", b"q", large * 3, 1000)])
    client.mutate_row(b"wide", [data.SetCell("a", b"%02d" % i, large[i::20]) for i in range(40)])
    client.mutate_row(b"first", [data.SetCell("a", b"q", b"small")])
    _, long, wide = client.read_rows(data.ReadRowsQuery())
    assert values(long) == [large * 3]
    assert values(wide) == [large[i::20] for i in range(40)]


def test_deletes(client):
    def left_after(mutation):
        cells = [("a", b"x", 1000), ("a", b"x", 2000), ("a", b"y", 3000), ("b", b"x", 4000)]
        client.mutate_row(b"r", [data.SetCell(f, q, b"", at) for f, q, at in cells])
        client.mutate_row(b"r", mutation)
        return [cell.timestamp_micros for cell in client.read_row(b"r") or ()]

    assert left_after(data.DeleteRangeFromColumn("a", b"x", 1000, 2000)) == [2000, 3000, 4000]
    assert left_after(data.DeleteRangeFromColumn("a", b"x")) == [3000, 4000]
    assert left_after(data.DeleteAllFromFamily("a")) == [4000]
    assert left_after(data.DeleteAllFromRow()) == []


def test_every_filter(client):
    cells = [("a", b"x", 2, b"1"), ("a", b"x", 1, b"2"), ("a", b"y", 1, b"3"), ("b", b"x", 1, b"4")]
    client.mutate_row(b"r", [data.SetCell(f, q, value, at * 10**6) for f, q, at, value in cells])
    first, family_b = filters.CellsRowLimitFilter(1), filters.FamilyNameRegexFilter("b")
    nothing = filters.BlockAllFilter(True)
    for row_filter, expected in [
        (filters.PassAllFilter(True), b"1234"),
        (nothing, b""),
        (filters.RowKeyRegexFilter(b"q|r"), b"1234"),
        (filters.RowKeyRegexFilter(b"r."), b""),
        (filters.RowSampleFilter(1 - 1e-12), b"1234"),
        (family_b, b"4"),
        (filters.ColumnQualifierRegexFilter(b"x"), b"124"),
        (filters.ColumnRangeFilter("a", b"x", inclusive_start=False), b"3"),
        (filters.TimestampRangeFilter(start=datetime.fromtimestamp(2, UTC)), b"1"),
        (filters.ValueRegexFilter(b"[23]"), b"23"),
        (filters.ValueRangeFilter(b"2", b"4", inclusive_end=False), b"23"),
        (filters.ValueBitmaskFilter(b"\x02"), b"23"),
        (filters.CellsRowOffsetFilter(3), b"4"),
        (filters.CellsColumnLimitFilter(1), b"134"),
        (filters.RowFilterChain([filters.CellsRowOffsetFilter(1), first]), b"2"),
        (filters.RowFilterUnion([family_b, first, first]), b"114"),
        (filters.ConditionalRowFilter(family_b, first, family_b), b"1"),
        (filters.ConditionalRowFilter(nothing, first, family_b), b"4"),
        (filters.RowFilterChain([first, filters.SinkFilter(True), nothing]), b"1"),
    ]:
        assert b"".join(values(client.read_row(b"r", row_filter=row_filter))) == expected, (
            row_filter
        )
    stripped = [filters.StripValueTransformerFilter(True), filters.ApplyLabelFilter("seen")]
    row = client.read_row(b"r", row_filter=filters.RowFilterChain(stripped))
    assert [(cell.value, cell.labels) for cell in row] == [(b"", ["seen"])] * 4


def test_check_and_mutate(client):
    def claim(owner):
        mutation = data.SetCell("a", b"owner", owner)
        return not client.check_and_mutate_row(b"lock", None, false_case_mutations=mutation)

    with ThreadPoolExecutor(8) as pool:
        won = list(pool.map(claim, LETTERS))
    assert won.count(True) == 1
    assert values(client.read_row(b"lock")) == [LETTERS[won.index(True)]]


def test_read_modify_write(client):
    rules = [
        AppendValueRule("b", b"log", b"x"),
        IncrementRule("a", b"n", 5),
        IncrementRule("a", b"m", -1),
        IncrementRule("a", b"n", 2),
    ]
    client.read_modify_write_row(b"r", rules)
    row = client.read_modify_write_row(b"r", rules)
    assert [(cell.family, cell.qualifier, cell.value) for cell in row] == [
        ("a", b"m", int64(-2)),
        ("a", b"n", int64(14)),
        ("b", b"log", b"xx"),
    ]
    with pytest.raises(exceptions.FailedPrecondition):
        client.read_modify_write_row(b"r", IncrementRule("b", b"log", 1))


def test_aggregates(client):
    for amount in (4, -3, 9):
        adds = [data.AddToCell(family, b"q", amount, 0) for family in ("sum", "min", "max")]
        client.mutate_row(b"r", adds)
    found = {cell.family: int(cell) for cell in client.read_row(b"r")}
    assert found == {"sum": 10, "min": -3, "max": 9}


def test_the_asynchronous_client(client, api):
    async def write_and_read():
        anonymous = AnonymousCredentials()
        async with (
            data.BigtableDataClientAsync(project=PROJECT, credentials=anonymous) as connection,
            connection.get_table(api.instance, "t") as table,
        ):
            writes = [table.mutate_row(row, data.SetCell("a", b"q", row)) for row in LETTERS]
            await asyncio.gather(*writes)
            return await table.read_rows(data.ReadRowsQuery())

    assert keys(asyncio.run(write_and_read())) == LETTERS
