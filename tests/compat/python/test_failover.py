"""One server answers for the cluster, while the others fail."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest
from google.api_core import exceptions
from google.cloud.bigtable.data import ReadRowsQuery

from compat.google_api import SPLITS, GoogleApi, add_to_cell, cells_of, int64, set_cell
from fixtures import wait_until
from fixtures.google import INSTANCE

pytestmark = pytest.mark.concurrent

# One in each tablet.
ROWS = [b"a", *SPLITS]


class Deployment:
    """`api` talks to one server, and `remote_row` is on another, `victim`."""

    def __init__(self, cluster, supervisor):
        self.front = cluster.tablet_servers[0]
        # Keeps the client from reading far ahead of the test.
        options = [("grpc.http2.bdp_probe", 0)]
        self.api = GoogleApi(supervisor, self.front.address, INSTANCE, options)
        self.table = self.api.create_table()
        wait_until(lambda: len(set(cluster.owners("t")) - {""}) == 3, "the tablets to spread")
        self.remote_row, owner = next(
            pair
            for pair in zip(ROWS, cluster.owners("t"), strict=True)
            if pair[1] != self.api.address
        )
        self.victim = cluster.server_at(owner)


@pytest.fixture
def deployed(make_cluster, supervisor):
    return Deployment(make_cluster(tablet_servers=3), supervisor)


def test_writes_apply_once_and_never_fail(deployed):
    api, table = deployed.api, deployed.table
    stop = threading.Event()
    done = [0, 0]

    def increment():
        rule = {"family_name": "a", "column_qualifier": b"n", "increment_amount": 1}
        while not stop.is_set():
            api.data.read_modify_write_row(
                {"table_name": table, "row_key": deployed.remote_row, "rules": [rule]}, timeout=60
            )
            done[0] += 1

    def add_in_batches():
        entries = [{"row_key": row, "mutations": [add_to_cell(1)]} for row in ROWS] * 5
        while not stop.is_set():
            assert not any(status.code for status in api.write_entries(table, entries))
            done[1] += 1

    def make_progress():
        goal = [count + 10 for count in done]
        wait_until(
            lambda: any(w.done() for w in writers) or all(map(int.__ge__, done, goal, strict=True)),
            "writes",
        )

    with ThreadPoolExecutor(2) as pool:
        writers = [pool.submit(increment), pool.submit(add_in_batches)]
        try:
            make_progress()
            deployed.victim.kill()
            make_progress()
        finally:
            stop.set()
        for writer in writers:
            writer.result()

    newest = [{"family_name_regex_filter": "a"}, {"cells_per_column_limit_filter": 1}]
    assert api.values(table, filter={"chain": {"filters": newest}}) == [int64(done[0])]
    sums = api.values(table, filter={"family_name_regex_filter": "sum"})
    assert sums == [int64(5 * done[1])] * len(ROWS)


@pytest.mark.filterwarnings("ignore:Connecting to Bigtable emulator")
def test_a_row_cut_off_by_a_failover_is_reset_and_read_again(deployed, google):
    api, table, row = deployed.api, deployed.table, deployed.remote_row
    value = random.Random(7).randbytes(250_000)
    qualifiers = [b"%03d" % i for i in range(100)]
    api.write(table, row, *(set_cell(value, qualifier=each) for each in qualifiers))
    api.fill(table, [b"A", b"zz"])

    stream = api.responses(table)
    responses = [next(stream), next(stream)]
    deployed.victim.kill()
    responses += stream
    assert sum(chunk.reset_row for response in responses for chunk in response.chunks) == 1
    large = [(row, "a", each, 1000, value) for each in qualifiers]
    assert cells_of(responses)[1:-1] == large

    # Google's own reader, which is stricter, is given the same messages.
    client = google.data_client(api.address)
    with (
        mock.patch.object(client._gapic_client, "read_rows", return_value=responses),
        client.get_table(INSTANCE, "t") as opened,
    ):
        rows = opened.read_rows(ReadRowsQuery())
    assert [(each.row_key, len(each)) for each in rows] == [(b"A", 1), (row, 100), (b"zz", 1)]


def test_a_write_in_doubt_gets_a_code_that_no_client_retries(make_cluster, supervisor):
    deployed = Deployment(make_cluster(tablet_servers=3, lease_seconds=30), supervisor)
    api, table = deployed.api, deployed.table
    entry = {"row_key": deployed.remote_row, "mutations": [add_to_cell(1)]}
    api.write_entries(table, [entry])
    deployed.victim.pause()

    with pytest.raises(exceptions.Unknown):
        api.data.mutate_row({"table_name": table, **entry}, retry=None, timeout=2.5)
    deployed.victim.resume()
    assert api.values(table)[0] in (int64(1), int64(2))
