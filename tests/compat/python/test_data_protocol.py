"""The data service, message by message."""

import random
import time
from bisect import bisect_left
from itertools import pairwise

import grpc
import pytest
from google.api_core import exceptions
from google.cloud import bigtable_v2

from compat.google_api import SPLITS, GoogleApi, add_to_cell, cells_of, int64, set_cell

INVALID, NOT_FOUND = exceptions.InvalidArgument, exceptions.NotFound
LETTERS = [bytes([letter]) for letter in b"abcdefghijklmnopqrstuvwxyz"]


def test_row_sets_agree_with_a_model(api, table):
    rows = sorted(letter + tail for letter in LETTERS for tail in (b"", b"\0", b"\xff"))
    api.fill(table, rows)
    chance = random.Random(5)
    for _ in range(60):
        keys = chance.choices([*rows, b"absent"], k=chance.randrange(3))
        ranges, wanted = [], set(keys) & set(rows)
        for _ in range(chance.randrange(3)):
            start, end = sorted(chance.choices(rows, k=2))
            start, end = chance.choice([(start, end), (start, start), (b"", end), (start, b"")])
            low, high = chance.choices(["open", "closed"], k=2)
            ranges.append({f"start_key_{low}": start, f"end_key_{high}": end})
            wanted |= {
                row
                for row in rows
                if (row > start or (row == start and low == "closed"))
                and (not end or row < end or (row == end and high == "closed"))
            }
        backwards, limit = chance.random() < 0.5, chance.choice([0, 0, 1, 20])
        expected = sorted(wanted if keys or ranges else rows, reverse=backwards)[: limit or None]
        row_set = {"row_keys": keys, "row_ranges": ranges}
        cells = api.cells(table, rows=row_set, reversed=backwards, rows_limit=limit)
        assert [cell[0] for cell in cells] == expected, row_set


def test_a_reversed_read_keeps_the_order_of_cells(api, table):
    for row in (b"a", b"z"):
        cells = [set_cell(b"1", at=2000), set_cell(b"2"), set_cell(b"3", qualifier=b"r")]
        api.write(table, row, *cells, set_cell(b"4", "b"))
    assert b"".join(cell[0] + cell[4] for cell in api.cells(table, reversed=True)) == (
        b"z1z2z3z4a1a2a3a4"
    )


def test_request_stats_come_last(api, table):
    api.fill(table, LETTERS, b"odd")
    api.write(table, b"k", set_cell(b"even", qualifier=b"x"), set_cell(b"even", qualifier=b"y"))
    for pattern, rows, cells in [(b"even", 1, 2), (b"neither", 0, 0)]:
        only = {"value_regex_filter": pattern}
        *earlier, last = api.responses(table, filter=only, request_stats_view="REQUEST_STATS_FULL")
        assert not any("request_stats" in response for response in earlier)
        stats = last.request_stats.full_read_stats_view
        counts = stats.read_iteration_stats
        assert (counts.rows_seen_count, counts.cells_seen_count) == (26, 28)
        assert (counts.rows_returned_count, counts.cells_returned_count) == (rows, cells)
        assert stats.request_latency_stats.frontend_server_latency.total_seconds() > 0
    assert not any("request_stats" in response for response in api.responses(table))


@pytest.mark.parametrize("backwards", [False, True])
def test_a_scan_that_finds_nothing_reports_progress(api, table, backwards, supervisor):
    api.fill(table, (b"a%05d" % i for i in range(2000)))
    # Enough work for several pages.
    nothing = {"interleave": {"filters": [{"value_regex_filter": b"y%d" % i} for i in range(999)]}}
    responses = api.responses(table, filter=nothing, reversed=backwards)
    progress = [response.last_scanned_row_key for response in responses]
    assert progress and all(progress)
    assert progress == sorted(set(progress), reverse=backwards)
    agent = [("grpc.primary_user_agent", "grpc-node-js/1")]
    assert not list(
        GoogleApi(supervisor, api.address, options=agent).responses(table, filter=nothing)
    )


def test_only_go_gets_a_large_row_in_one_message(api, table, supervisor):
    api.write(table, b"r", *(set_cell(bytes(500_000), qualifier=letter) for letter in LETTERS[:7]))
    assert len(list(api.responses(table))) > 1
    as_go = GoogleApi(supervisor, api.address, options=[("grpc.primary_user_agent", "grpc-go/1")])
    assert len(list(as_go.responses(table))) == 1
    assert as_go.cells(table) == api.cells(table)


def test_an_abandoned_scan_leaves_nothing_behind(api, table):
    """The servers are checked for leaks, and for a clean stop, when the tests end."""
    api.fill(table, (b"%04d" % i for i in range(200)), bytes(100_000))
    for _ in range(5):
        stream = api.responses(table)
        assert next(stream).chunks
        stream.cancel()
    with pytest.raises(exceptions.DeadlineExceeded):
        for _ in api.data.read_rows({"table_name": table}, timeout=0.3):
            time.sleep(0.3)
    assert len(api.keys(table, filter={"strip_value_transformer": True})) == 200


def test_samples_cut_a_table_evenly(api, server):
    table = api.create_table(splits=[b"100"])
    rows, value = [b"%03d" % i for i in range(700)], random.Random(6).randbytes(100_000)
    api.fill(table, rows, value)
    server.cli(*api.cli_flags, "flush", "t")

    *samples, last = api.data.sample_row_keys({"table_name": table})
    assert last.row_key == b"" and last.offset_bytes == pytest.approx(70e6, rel=0.05)
    cuts = [bisect_left(rows, sample.row_key) for sample in samples]
    assert cuts[0] == 100
    assert [b - a for a, b in pairwise(cuts)] == pytest.approx([168] * 3, rel=0.2)  # 16 MiB
    offsets = [sample.offset_bytes for sample in samples]
    assert offsets == pytest.approx([cut * len(value) for cut in cuts], rel=0.1)


def test_samples_stay_inside_a_range(api, table):
    def sampled(**row_range):
        samples = api.data.sample_row_keys({"table_name": table, "row_range": row_range})
        return [sample.row_key for sample in samples]

    assert sampled() == [*SPLITS, b""]
    assert sampled(start_key_closed=b"d", end_key_open=b"n") == [b"g", b"m", b"n"]
    assert sampled(start_key_open=b"c", end_key_closed=b"m") == [b"g", b"m"]
    assert sampled(start_key_open=b"s") == [b"w", b""]
    assert sampled(start_key_closed=b"d", end_key_open=b"d") == [b"d"]


def test_entries_on_one_row_apply_in_order(api, table):
    delete: dict = {"delete_from_row": {}}
    entries = [
        {"row_key": row, "mutations": [mutation]}
        for turn in range(100)
        for row in (b"a", b"n", b"z")
        for mutation in (
            delete,
            set_cell(b"%d" % turn, qualifier=b"%d" % turn, at=-1 if turn % 7 else 0),
        )
    ]
    assert not any(status.code for status in api.write_entries(table, entries))
    assert api.values(table) == [b"99"] * 3


def test_an_entry_with_a_schema_fault_fails_alone(api, table):
    mutations = [set_cell(family="caf\u00e9"), set_cell(), add_to_cell(1, "a"), set_cell(at=1)]
    mutations += [set_cell(b"w", "b")]
    for rows in (LETTERS[:5], [b"z"] * 5):
        entries = [{"row_key": r, "mutations": [m]} for r, m in zip(rows, mutations, strict=True)]
        codes = [status.code for status in api.write_entries(table, entries)]
        assert codes == [5, 0, 3, 3, 0]  # NOT_FOUND and INVALID_ARGUMENT
    assert [(cell[0], cell[4]) for cell in api.cells(table)] == [
        (b"b", b"v"),
        (b"e", b"w"),
        (b"z", b"v"),
        (b"z", b"w"),
    ]


def test_an_idempotency_token_stops_a_second_addition(api, table):
    first, second = {"token": b"12345678"}, {"token": b"abcdefgh"}
    for token in (first, first, second):
        api.write(table, b"r", add_to_cell(1), idempotency=token)
    entry = {"row_key": b"r", "mutations": [add_to_cell(1)]}
    api.write_entries(table, [{**entry, "idempotency": first}, entry, entry])
    assert api.values(table) == [int64(4)]

    with pytest.raises(INVALID, match="at least 8 bytes"):
        api.write(table, b"r", add_to_cell(1), idempotency={"token": b"short"})
    stale = {"token": b"too late", "start_time": {"seconds": int(time.time()) - 3600}}
    with pytest.raises(exceptions.FailedPrecondition, match="15 minutes"):
        api.write(table, b"r", add_to_cell(1), idempotency=stale)
    fresh = {"token": b"in time!", "start_time": {"seconds": int(time.time()) - 60}}
    api.write(table, b"r", add_to_cell(1), idempotency=fresh)
    assert api.values(table) == [int64(5)]


def test_granularities(api, table):
    with pytest.raises(INVALID, match="Timestamp granularity mismatch"):
        api.write(table, b"r", set_cell(at=1234))
    api.write(table, b"r", {**set_cell(at=1234), "timestamp_origin": "CLIENT_AUTO_GENERATED"})
    api.write(table, b"r", set_cell(at=-1))
    server_time, rounded = (cell[3] for cell in api.cells(table))
    assert rounded == 1000 and server_time % 1000 == 0
    assert server_time / 1e6 == pytest.approx(time.time(), abs=600)

    fine = api.create_table("fine", [], granularity="MICROS")
    api.write(fine, b"r", set_cell(at=1234))
    api.write_entries(fine, [{"row_key": b"s", "mutations": [set_cell(at=-1)]}] * 20)
    times = [cell[3] for cell in api.cells(fine)]
    assert times[0] == 1234 and len(times) == 21


def test_bad_requests_name_their_fault_and_write_nothing(api, table):
    read, write, batch = api.data.read_rows, api.data.mutate_row, api.data.mutate_rows
    good = {"row_key": b"r", "mutations": [set_cell()]}
    absent = {"table_name": table + "x"}
    inverted = {"start_key_closed": b"b", "end_key_open": b"a"}
    bad_regex = {"value_regex_filter": b"("}
    for method, fields, error, text in [
        (read, absent, NOT_FOUND, "tx"),
        (read, {"table_name": "t"}, INVALID, "projects/"),
        (read, {"rows": {"row_keys": [b""]}}, INVALID, "Row keys must be non-empty"),
        (read, {"rows": {"row_ranges": [inverted]}}, INVALID, "start_key must be less"),
        (read, {"rows_limit": -1}, INVALID, "rows_limit"),
        (read, {"filter": bad_regex}, INVALID, r"\("),
        (read, {"filter": {"block_all_filter": False}}, INVALID, "block_all"),
        (api.data.sample_row_keys, absent, NOT_FOUND, "tx"),
        (write, {**good, **absent}, NOT_FOUND, "tx"),
        (write, {**good, "row_key": b""}, INVALID, "Row keys must be non-empty"),
        (write, {**good, "row_key": bytes(65537)}, INVALID, "limit"),
        (write, {"row_key": b"r"}, INVALID, "No mutations provided"),
        (write, {**good, "mutations": [set_cell(), set_cell(family="c")]}, NOT_FOUND, "family"),
        (write, {**good, "mutations": [set_cell(), set_cell(family="a\0b")]}, INVALID, "NUL"),
        (write, {**good, "mutations": [set_cell(), set_cell(family="sum")]}, INVALID, "sum"),
        (batch, {}, INVALID, "No mutations provided"),
        (batch, {**absent, "entries": [good, good]}, NOT_FOUND, "tx"),
        (batch, {"entries": [good, {**good, "row_key": b""}]}, INVALID, "entry 1"),
        (api.data.check_and_mutate_row, {"row_key": b"r"}, INVALID, "No mutations provided"),
        (api.data.read_modify_write_row, {"row_key": b"r"}, INVALID, "No mutations provided"),
    ]:
        with pytest.raises(error, match=text):
            list(method({"table_name": table, **fields}))
    assert api.cells(table) == []


def test_what_is_not_served_is_refused(api, table):
    api.data.ping_and_warm({"name": api.parent})
    api.write(table, b"r", set_cell(), app_profile_id="any")
    with pytest.raises(exceptions.MethodNotImplemented, match="authorized views"):
        api.write(table, b"s", set_cell(), authorized_view_name=table + "/authorizedViews/v")
    text_input = add_to_cell(1)
    text_input["add_to_cell"]["input"] = {"string_value": "1"}
    with pytest.raises(exceptions.MethodNotImplemented, match=r"field 3 of \S+\.Value"):
        api.write(table, b"s", set_cell(), text_input)
    with pytest.raises(exceptions.MethodNotImplemented, match="PrepareQuery"):
        api.data.prepare_query({"instance_name": api.parent, "query": "SELECT 1"})
    assert api.keys(table) == [b"r"]


def sized_field(number, content):
    length, prefix = len(content), bytes([number << 3 | 2])
    while length > 127:
        length, prefix = length >> 7, prefix + bytes([length & 127 | 128])
    return prefix + bytes([length]) + content


def test_raw_requests(api, table):
    api.fill(table, [b"r"])
    read = api.channel.unary_stream(
        "/google.bigtable.v2.Bigtable/ReadRows",
        response_deserializer=bigtable_v2.ReadRowsResponse.deserialize,
    )

    def chained(depth):
        row_filter = b""
        for _ in range(depth):
            row_filter = sized_field(1, sized_field(1, row_filter))
        return sized_field(1, table.encode()) + sized_field(3, row_filter)

    assert len(cells_of(read(chained(19)))) == 1
    for request in (chained(21), chained(5000), chained(1)[:-1], b"\xff" * 20):
        with pytest.raises(grpc.RpcError) as failure:
            list(read(request))
        assert failure.value.code() == grpc.StatusCode.INVALID_ARGUMENT
