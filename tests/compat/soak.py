"""Scans too long and too large for the ordinary tests. Use an optimised build:

    STELE_BUILD=build pytest -s tests/compat/soak.py

STELE_SOAK_GB sets the size of the large scan, which needs that much disk, and more while it loads.
"""

import os
import random
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from google.cloud import bigtable_v2

from compat.google_api import SPLITS, GoogleApi
from fixtures import Standalone, wait_until
from fixtures.google import INSTANCE

SILENCE_SECONDS = 200
SCAN_BYTES = float(os.environ.get("STELE_SOAK_GB", 10)) * 1e9
BUDGET_MIB = 256
VALUE_BYTES, BATCH_ROWS = 100_000, 100

pytestmark = pytest.mark.timeout(3600)


def test_a_silent_scan_survives_keepalive_pings(make_cluster, supervisor):
    """Without a master, a scan that reaches a dead server's tablet can only wait."""
    cluster = make_cluster(tablet_servers=2)
    front, victim = cluster.tablet_servers
    # Three times as often as any of Google's clients, and without gRPC's usual pause.
    pings = [
        ("grpc.keepalive_time_ms", 10_000),
        ("grpc.keepalive_timeout_ms", 10_000),
        ("grpc.http2.max_pings_without_data", 0),
    ]
    api = GoogleApi(supervisor, front.address, INSTANCE, pings)
    table = api.create_table()
    api.fill(table, SPLITS)
    wait_until(lambda: victim.address in cluster.owners("t"), "the tablets to spread")
    cluster.masters[0].kill()
    victim.kill()

    with ThreadPoolExecutor(1) as pool:
        scan = pool.submit(api.keys, table)
        with pytest.raises(TimeoutError):
            scan.result(SILENCE_SECONDS)
        cluster.masters[0].start()
        assert scan.result() == SPLITS


def memory_mib(server, field: str) -> float:
    found = re.search(rf"{field}:\s*(\d+) kB", Path(f"/proc/{server.pid}/status").read_text())
    assert found
    return int(found[1]) / 1024


def test_a_large_scan_to_a_slow_reader_stays_inside_the_budget(supervisor):
    server = Standalone(supervisor, flags=["--memory", f"{BUDGET_MIB}MiB"]).start()
    api = GoogleApi(supervisor, server.address)
    row_count = int(SCAN_BYTES / VALUE_BYTES / BATCH_ROWS) * BATCH_ROWS
    table = api.create_table(splits=[b"%09d" % row for row in range(2500, row_count, 2500)])
    value = random.Random(1).randbytes(VALUE_BYTES)
    for first in range(0, row_count, BATCH_ROWS):
        api.fill(table, (b"%09d" % row for row in range(first, first + BATCH_ROWS)), value)
    loading_mib = memory_mib(server, "VmHWM")
    server.cli(*api.cli_flags, "flush", "t")
    server.restart()
    print(f"\nloaded {row_count * VALUE_BYTES / 1e9:g} GB; peak {loading_mib:.0f} MiB", flush=True)

    # The reader stops dead ten times, for long enough that a server which ran ahead would show.
    started, rows_read = time.monotonic(), 0
    for response in GoogleApi(supervisor, server.address).responses(table):
        for chunk in bigtable_v2.ReadRowsResponse.pb(response).chunks:
            assert chunk.row_key == b"%09d" % rows_read and chunk.value == value
            if rows_read % (row_count // 10) == 0:
                time.sleep(5)
            rows_read += 1
    peak_mib = memory_mib(server, "VmHWM")
    print(f"scanned in {time.monotonic() - started:.0f} s; peak {peak_mib:.0f} MiB")
    assert rows_read == row_count
    assert peak_mib < BUDGET_MIB
