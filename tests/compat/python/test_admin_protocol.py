"""Table administration, message by message."""

import pytest
from google.api_core import exceptions
from google.cloud.bigtable_admin_v2 import Table, Type

from compat.google_api import FAMILIES, INT64, SPLITS, aggregate, set_cell

INVALID, UNIMPLEMENTED = exceptions.InvalidArgument, exceptions.MethodNotImplemented


def test_views(api, table):
    def fields(view):
        described = Table.pb(api.admin.get_table({"name": table, "view": view}))
        return {field.name for field, _ in described.ListFields()} - {"name"}

    schema = {"column_families", "granularity"}
    assert fields("VIEW_UNSPECIFIED") == fields("SCHEMA_VIEW") == schema
    assert fields("NAME_ONLY") == set()
    assert fields("REPLICATION_VIEW") == {"cluster_states"}
    assert fields("FULL") == schema | {"cluster_states"}

    described = api.admin.get_table(name=table)
    assert described.granularity == Table.TimestampGranularity.MILLIS
    assert set(described.column_families) == set(FAMILIES)
    for family, kind in [("sum", "sum"), ("min", "min_"), ("max", "max_")]:
        stored = described.column_families[family].value_type.aggregate_type
        assert stored == type(stored)({"input_type": INT64, "state_type": INT64, kind: {}})

    copy = api.admin.create_table(parent=api.parent, table_id="copy", table=described)
    assert copy.column_families == described.column_families


def test_listing_in_pages(api):
    names = [api.create_table(table_id, []) for table_id in ("A", "a", "a-b", "a.b", "b")]
    pages = api.admin.list_tables({"parent": api.parent, "page_size": 2}).pages
    assert [[each.name for each in page.tables] for page in pages] == [
        names[:2],
        names[2:4],
        names[4:],
    ]
    assert not any(each.column_families for each in api.admin.list_tables(parent=api.parent))
    described = api.admin.list_tables({"parent": api.parent, "view": "SCHEMA_VIEW"})
    assert [len(each.column_families) for each in described] == [len(FAMILIES)] * 5
    assert not list(api.admin.list_tables(parent=api.parent[:-1]))


def test_deletion_protection(api):
    table = api.create_table(deletion_protection=True)
    with pytest.raises(exceptions.FailedPrecondition):
        api.admin.delete_table(name=table)
    with pytest.raises(exceptions.FailedPrecondition):
        api.modify(table, {"id": "a", "drop": True})

    def update(path):
        return api.admin.update_table(table={"name": table}, update_mask={"paths": [path]})

    assert update("change_stream_config").result().deletion_protection
    operation = update("deletion_protection")
    assert not operation.result().deletion_protection and operation.metadata.name == table
    operations = api.admin.transport.operations_client
    assert operations.get_operation(operation.operation.name) == operation.operation
    with pytest.raises(exceptions.NotFound):
        operations.get_operation("operations/other")

    api.admin.delete_table(name=table)
    with pytest.raises(exceptions.NotFound):
        api.cells(table)


def test_family_changes_are_atomic_and_take_effect_at_once(api, table):
    for row in (b"a", b"z"):
        api.write(table, row, set_cell(b"old"), set_cell(b"new", at=2000), set_cell(b"b", "b"))
    with pytest.raises(exceptions.AlreadyExists):
        api.modify(table, {"id": "b", "drop": True}, {"id": "a", "create": {}})
    assert api.values(table) == [b"new", b"old", b"b"] * 2

    newest = {"id": "a", "update": {"gc_rule": {"max_num_versions": 1}}}
    api.modify(table, newest, {"id": "b", "drop": True}, {"id": "b", "create": {}})
    assert api.values(table) == [b"new"] * 2


def test_a_family_of_text(api, table):
    text: dict = {"string_type": {"encoding": {"utf8_bytes": {}}}}
    retype = {"id": "a", "update_mask": {"paths": ["value_type"]}}
    api.modify(table, {**retype, "update": {"value_type": text}})
    described = api.modify(table, {"id": "a", "update": {}})
    assert described.column_families["a"].value_type == Type(text)
    api.write(table, b"r", set_cell("caf\u00e9".encode()))
    with pytest.raises(INVALID, match="UTF-8"):
        api.write(table, b"r", set_cell(b"caf\xe9"))

    api.modify(table, {**retype, "update": {}})
    api.write(table, b"r", set_cell(b"caf\xe9"))
    assert api.values(table) == [b"caf\xe9"]


def test_a_recreated_table_is_empty(api, table):
    api.fill(table, [b"a", b"z"])
    api.admin.delete_table(name=table)
    assert api.cells(api.create_table()) == []


def test_dropping_rows(api, table):
    rows = [b"l", b"m", b"m\xff", b"n", b"\xff", b"\xff\xff"]
    api.fill(table, rows)
    api.admin.drop_row_range({"name": table, "delete_all_data_from_table": False})
    assert api.keys(table) == rows
    for prefix in (b"m", b"\xff"):
        api.admin.drop_row_range({"name": table, "row_key_prefix": prefix})
    assert api.keys(table) == [b"l", b"n"]
    api.admin.drop_row_range({"name": table, "delete_all_data_from_table": True})
    api.fill(table, [b"m"])
    assert api.keys(table) == [b"m"]
    assert [each.row_key for each in api.data.sample_row_keys(table_name=table)] == [*SPLITS, b""]


def test_consistency_tokens(api, table):
    token = api.admin.generate_consistency_token(name=table).consistency_token
    assert api.admin.check_consistency(name=table, consistency_token=token).consistent
    with pytest.raises(INVALID, match="token"):
        api.admin.check_consistency(name=api.create_table("other", []), consistency_token=token)


def test_steles_own_settings_survive(api, server):
    def stele(*arguments):
        return server.cli(*api.cli_flags, *arguments).stdout

    stele("table", "create", "t", "--split-size", "77MiB")
    stele("family", "create", "t", "f", "--group", "cold", "--max-versions", "2")
    stele("group", "set", "t", "cold", "--compression", "zstd", "--block-size", "128KiB")
    before = stele("table", "describe", "t")
    assert all(word in before for word in ("77", "cold", "zstd", "128"))

    table = api.parent + "/tables/t"
    assert api.admin.get_table(name=table).granularity == Table.TimestampGranularity.MICROS
    for versions, protected in [(5, True), (2, False)]:
        api.modify(table, {"id": "f", "update": {"gc_rule": {"max_num_versions": versions}}})
        settings = {"name": table, "deletion_protection": protected}
        api.admin.update_table(table=settings, update_mask={"paths": ["deletion_protection"]})
        assert (stele("table", "describe", "t") == before) == (not protected)


def test_bad_requests_name_their_fault_and_change_nothing(api, table):
    admin = api.admin
    before = admin.get_table(name=table)

    def create(**fields):
        return lambda: admin.create_table({"parent": api.parent, "table_id": "new", **fields})

    def with_family(family):
        return create(table={"column_families": {"f": family}})

    def modify(**modification):
        return lambda: api.modify(table, modification)

    def update(*paths):
        return lambda: admin.update_table(table={"name": table}, update_mask={"paths": paths})

    retyped = {"update": aggregate("min_"), "update_mask": {"paths": ["value_type"]}}
    day = {"retention_period": {"seconds": 86400}}
    for call, error, text in [
        (create(table_id="t"), exceptions.AlreadyExists, "exists"),
        (create(table_id="a/b"), INVALID, "slash"),
        (create(table_id="x" * 51), INVALID, "50"),
        (create(parent="nowhere"), INVALID, "projects/"),
        (create(initial_splits=[{"key": b""}]), INVALID, "split"),
        (create(table={"column_families": {"a:b": {}}}), INVALID, "a:b"),
        (create(table={"change_stream_config": day}), UNIMPLEMENTED, "change streams"),
        (with_family({"gc_rule": {"max_num_versions": -1}}), INVALID, "max_num_versions"),
        (with_family({"gc_rule": {"max_age": {"nanos": 5}}}), INVALID, "age"),
        (with_family(aggregate("hllpp_unique_count")), UNIMPLEMENTED, "HyperLogLog"),
        (modify(id="absent", update={}), exceptions.NotFound, "absent"),
        (modify(id="a", drop=False), INVALID, "create, update or drop"),
        (modify(id="sum", **retyped), INVALID, "Immutable"),
        (lambda: api.modify(table), INVALID, "no modifications"),
        (update(), INVALID, "update_mask"),
        (update("*"), INVALID, "update_mask"),
        (update("column_families"), UNIMPLEMENTED, "ModifyColumnFamilies"),
        (lambda: admin.drop_row_range({"name": table}), INVALID, "row_key_prefix"),
        (lambda: admin.list_tables({"parent": api.parent, "page_size": -1}), INVALID, "page_size"),
        (lambda: admin.get_table(name=table + "x"), exceptions.NotFound, "tx"),
        (lambda: admin.undelete_table(name=table), UNIMPLEMENTED, "UndeleteTable"),
    ]:
        with pytest.raises(error, match=text):
            call()
    assert list(admin.list_tables({"parent": api.parent, "view": "SCHEMA_VIEW"})) == [before]
