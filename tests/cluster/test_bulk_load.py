"""stele import --bulk. Faults of the servers are in tests/unit/cluster/bulk_load_test.c."""

import os
import random
import struct

import pytest

from fixtures import wait_until
from fixtures.security import Security
from fixtures.servers import Standalone

BAD_INPUT = 2
RECORDS = ["--key", "id", "--timestamp", "2026-03-01T00:00:00Z"]


@pytest.fixture
def stele(standalone):
    for table in ("bulk", "logged"):
        families = ["--family", "f", "--family", "contents", "--family", "anchor"]
        standalone.cli("table", "create", table, *families, "--split", "5")
    return standalone.cli


def lines(keys):
    return "".join(f"{key:05},{place:01000},{place}\n" for place, key in enumerate(keys))


def sstables(standalone):
    return list(standalone.store.rglob("*.sst"))


def test_it_gives_what_the_logged_import_does(stele, tmp_path):
    dice = random.Random(1)
    keys = [*range(1500), *(dice.randrange(99999) // 50 * 50 for _ in range(1500))]
    records = tmp_path / "records.csv"
    records.write_text("id,f:v,contents:place\n" + lines(keys))
    site = tmp_path / "site"
    site.mkdir()
    for page in range(20):
        (site / f"{page}.html").write_text(f'<a href="{page // 3}.html">from {page}</a>')
    for source in ([records, *RECORDS], [site, "--site", "https://x.org", *RECORDS[2:]]):
        logged = stele.json("import", "logged", *source)
        assert stele.json("import", "bulk", *source, "--bulk") == logged
    expected = stele("export", "logged").stdout
    assert expected.count("\n") == 2 * len(set(keys)) + 3 * 20
    assert stele("export", "bulk").stdout == expected


def test_a_late_mistake_changes_nothing(standalone, stele, tmp_path):
    records = tmp_path / "records.csv"
    records.write_text("id,f:v,f:place\n" + lines(range(6000)) + "6000,too few\n")
    result = stele("import", "bulk", records, *RECORDS, "--bulk", expect=BAD_INPUT)
    assert "nothing was imported" in result.stderr and "line 6002" in result.stderr
    wait_until(lambda: not sstables(standalone), "the load's files to go")
    assert stele("export", "bulk").stdout == ""


def test_a_killed_import_leaves_no_trace(standalone, stele, tmp_path):
    records = tmp_path / "records.csv"
    os.mkfifo(records)
    importer = stele.spawn("import", "bulk", records, *RECORDS, "--bulk")
    with records.open("w") as pipe:
        pipe.write("id,f:v,f:place\n" + lines(range(9000)))
        pipe.flush()
        wait_until(lambda: sstables(standalone), "the load to start a file")
        importer.kill()
    wait_until(lambda: not sstables(standalone), "the load's files to go")
    assert stele("export", "bulk").stdout == ""


def test_it_needs_write_access_to_each_family(supervisor):
    security = Security(supervisor)
    server = Standalone(supervisor, flags=security.flags).start()
    server.cli("table", "create", "t", "--family", "a", "--family", "b")
    security.add_user(server.cli, "reader", "read t")
    security.add_user(server.cli, "partial", "write t a")
    name = {"table": "projects/local/instances/default/tables/t"}
    [table] = security.caller(server.address, "admin").call("stele.v1.Admin/GetTable", name)

    def load(user, family):
        [family_id] = (each.id for each in table.families if each.name == family)
        cell = struct.pack("<IIIIq", len(user), 0, 0, family_id, 0) + user.encode()
        steps = [{"table_id": table.table_id}, {"cells": cell}, {"commit": True}]
        return security.caller(server.address, user).code("stele.v1.Data/Load", {"steps": steps})

    assert load("reader", "a") == load("partial", "b") == "PERMISSION_DENIED"
    assert load("partial", "a") == "OK"
    assert [(cell["row"], cell["family"]) for cell in server.cli.json("scan", "t")] == [
        ("partial", "a")
    ]


def test_a_large_load_is_split_up_and_not_rewritten(standalone, stele, tmp_path):
    stele("table", "create", "large", "--family", "f", "--split-size", "2MiB")
    dice = random.Random(2)
    records = tmp_path / "records.csv"
    records.write_text(
        "id,f:v\n" + "".join(f"{key:05},{dice.randbytes(4000).hex()}\n" for key in range(1200))
    )
    stele("import", "large", records, *RECORDS, "--bulk")
    loaded = set(sstables(standalone))
    assert len(loaded) >= 5

    def is_split_up():
        sizes = [tablet["bytes"] for tablet in stele.json("tablets", "large")]
        return min(sizes) > 0 and max(sizes) <= 2 << 20

    wait_until(is_split_up, "the tablets to split")
    assert len(loaded & set(sstables(standalone))) > len(loaded) / 2
    assert stele("count", "large").stdout.strip() == "1200"
