"""Backups through Google's Python clients."""

from datetime import UTC, datetime, timedelta

import pytest
from google.api_core import exceptions

from compat.google_api import GoogleApi


def test_a_backup_from_creation_to_deletion(api):
    admin, cluster = api.admin, api.parent + "/clusters/c1"
    table = api.create_table(deletion_protection=True)
    api.fill(table, [b"a", b"n", b"z"])
    week = datetime.now(UTC) + timedelta(days=7)

    def create(backup_id, expiry=week):
        backup = {"source_table": table, "expire_time": expiry}
        return admin.create_backup(parent=cluster, backup_id=backup_id, backup=backup)

    def listed(**fields):
        backups = admin.list_backups({"parent": api.parent + "/clusters/-", **fields})
        return [each.name.rpartition("/")[2] for each in backups]

    created = create("b")
    backup = created.result()
    assert (backup.name, backup.source_table) == (cluster + "/backups/b", table)
    assert backup.state.name == "READY" and backup.size_bytes > 0 and backup.expire_time == week
    assert "encryption_info" in backup, "the Go client panics without it"
    assert created.metadata.start_time == backup.start_time <= backup.end_time
    assert admin.get_backup(name=backup.name) == backup
    assert admin.transport.operations_client.get_operation(created.operation.name).done
    api.fill(table, [b"later"])

    change = {"name": backup.name, "expire_time": week + timedelta(days=1)}
    updated = admin.update_backup(backup=change, update_mask={"paths": ["expire_time"]})
    assert updated.expire_time == change["expire_time"]
    copy = admin.copy_backup(parent=cluster, backup_id="c", source_backup=backup.name).result()
    assert copy.source_backup == backup.name
    create("a")
    assert listed(page_size=1) == ["a", "c", "b"]
    assert listed(order_by="name", filter=f"(source_table:{table}) AND (name:backups)") == [*"abc"]
    assert listed(filter="name:backups/c") == ["c"]

    admin.delete_backup(name=backup.name)
    request = {"parent": api.parent, "table_id": "restored", "backup": copy.name}
    restored = admin._restore_table(request).result()
    assert restored.column_families == admin.get_table(name=table).column_families
    assert not restored.deletion_protection
    assert api.keys(restored.name) == [b"a", b"n", b"z"]

    for call, error in [
        (lambda: admin.get_backup(name=backup.name), exceptions.NotFound),
        (lambda: admin.get_backup(name=table), exceptions.InvalidArgument),
        (lambda: create("c"), exceptions.AlreadyExists),
        (lambda: create("d", week - timedelta(days=8)), exceptions.InvalidArgument),
        (lambda: admin._restore_table(request), exceptions.AlreadyExists),
        (lambda: listed(filter="name:a OR name:b"), exceptions.MethodNotImplemented),
    ]:
        with pytest.raises(error):
            call()


def test_the_classic_client(supervisor, server, google):
    api = GoogleApi(supervisor, server.address, "classic")  # It wants a letter first.
    api.fill(api.create_table(), [b"row"])
    table = google.classic_client(api.address).instance(api.instance).table("t")
    table.backup("b", "c1", datetime.now(UTC) + timedelta(days=1)).create().result()
    assert [each.backup_id for each in table.list_backups()] == ["b"]
    restored = table.restore("again", cluster_id="c1", backup_id="b").result()
    assert api.keys(restored.name) == [b"row"]
