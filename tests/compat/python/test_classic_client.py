"""Google's older Python API, google.cloud.bigtable.Client."""

import random
from datetime import timedelta

import pytest
from google.cloud.bigtable import column_family as gc
from google.cloud.bigtable import row_filters, row_set

from compat.google_api import SPLITS, int64

pytestmark = pytest.mark.filterwarnings("ignore:Connecting to Bigtable emulator")


@pytest.fixture
def instance(google, api):
    return google.classic_client(api.address).instance(api.instance)


@pytest.fixture
def client(instance, table):
    return instance.table("t")


def keys(rows):
    return [row.row_key for row in rows]


def test_a_table_from_creation_to_deletion(instance):
    newest_two = gc.MaxVersionsGCRule(2)
    week = gc.MaxAgeGCRule(timedelta(days=7, milliseconds=5))
    nested = gc.GCRuleUnion([gc.MaxVersionsGCRule(9), gc.GCRuleIntersection([newest_two, week])])
    table = instance.table("events")
    assert not table.exists()
    table.create(SPLITS, {"kept": None, "nested": nested})
    table.column_family("added", week).create()
    table.column_family("added", newest_two).update()
    table.column_family("kept").delete()

    rules = {name: family.gc_rule for name, family in table.list_column_families().items()}
    assert rules == {"nested": nested, "added": newest_two}
    assert [sample.row_key for sample in table.sample_row_keys()] == [*SPLITS, b""]
    assert [each.table_id for each in instance.list_tables()] == ["events"]
    table.delete()
    assert not table.exists()


def test_writes_scans_and_dropped_rows(client):
    names = [b"apple", b"cherry", b"grape", b"grapefruit", b"melon", b"yam"]
    rows = [client.direct_row(name) for name in names]
    for row in rows:
        row.set_cell("a", b"name", row.row_key)
    assert [status.code for status in client.mutate_rows(rows)] == [0] * len(rows)
    assert [row.cell_value("a", b"name") for row in client.read_rows()] == names
    assert keys(client.read_rows(b"cherry", b"melon", end_inclusive=True, limit=9)) == names[1:5]

    wanted = row_set.RowSet()
    wanted.add_row_key(b"yam")
    wanted.add_row_range_with_prefix("grape")
    assert keys(client.read_rows(row_set=wanted)) == [b"grape", b"grapefruit", b"yam"]

    client.drop_by_prefix(b"grape")
    assert keys(client.read_rows()) == [b"apple", b"cherry", b"melon", b"yam"]
    client.truncate()
    assert keys(client.read_rows()) == []


def test_conditional_and_appending_rows(client):
    for expected in (1, 2):
        counter = client.append_row(b"r")
        counter.increment_cell_value("a", b"n", 1)
        assert counter.commit()["a"][b"n"][0][0] == int64(expected)

    row = client.conditional_row(b"r", row_filters.ColumnQualifierRegexFilter(b"n"))
    row.set_cell("b", b"had", b"yes", state=True)
    row.set_cell("b", b"had", b"no", state=False)
    assert row.commit()
    assert client.read_row(b"r").cell_value("b", b"had") == b"yes"


def test_a_large_cell(client):
    value = random.Random(3).randbytes(6_000_000)
    row = client.direct_row(b"r")
    row.set_cell("a", b"", value)
    assert row.commit().code == 0
    assert client.read_row(b"r").cell_value("a", b"") == value
