"""Every RPC, called by every kind of caller, in a secure cluster that has to forward."""

from typing import Any

import pytest

from fixtures import wait_until
from fixtures.security import Security, served_methods

INSTANCE = "projects/local/instances/default"
TABLE = f"{INSTANCE}/tables/t"
BACKUP, GOOGLE_BACKUP = f"{INSTANCE}/backups/b", f"{INSTANCE}/clusters/c/backups/b"
DATA, ADMIN = "stele.v1.Data/", "stele.v1.Admin/"
GOOGLE, GOOGLE_ADMIN = (
    "google.bigtable.v2.Bigtable/",
    "google.bigtable.admin.v2.BigtableTableAdmin/",
)

# The outsider is a user with no rights, and the owner is the table's admin.
SERVERS = {"server"}
ADMINS = SERVERS | {"admin"}
OWNERS = ADMINS | {"owner"}
READERS, WRITERS = OWNERS | {"reader"}, OWNERS | {"writer"}
MEMBERS = READERS | WRITERS
USERS = MEMBERS | {"outsider"}

SET: dict[str, Any] = {"set_cell": {"family_name": "a", "timestamp_micros": 1000, "value": b"v"}}
ROW = {"table_name": TABLE, "row_key": b"r"}
INCREMENT = {"family_name": "a", "column_qualifier": b"n", "increment_amount": 1}
PROTECT = {
    "table": {"name": TABLE, "deletion_protection": True},
    "update_mask": {"paths": ["deletion_protection"]},
}

# Who may call it, a request, and the answer that they get. Nothing here harms the table.
RULES = {
    DATA + "Execute": (USERS, {}, "OK"),
    DATA + "Load": (USERS, {}, "ABORTED"),
    DATA + "Locate": (MEMBERS, {"table": TABLE}, "OK"),
    ADMIN + "CreateTable": (ADMINS, {"table": TABLE}, "ALREADY_EXISTS"),
    ADMIN + "GetTable": (MEMBERS, {"table": TABLE}, "OK"),
    ADMIN + "ListTables": (USERS, {}, "OK"),
    ADMIN + "ChangeTable": (OWNERS, {"table": TABLE, "changes": [{"name": "a"}]}, "ALREADY_EXISTS"),
    ADMIN + "DeleteTable": (OWNERS, {"table": TABLE}, "FAILED_PRECONDITION"),
    ADMIN + "DropRows": (OWNERS, {"table": TABLE}, "INVALID_ARGUMENT"),
    ADMIN + "ListTablets": (OWNERS, {"table": TABLE}, "OK"),
    ADMIN + "ListServers": (ADMINS, {}, "OK"),
    ADMIN + "GetOverview": (ADMINS, {}, "OK"),
    ADMIN + "Split": (OWNERS, {"table": TABLE}, "INVALID_ARGUMENT"),
    ADMIN + "Merge": (OWNERS, {"table": TABLE}, "INVALID_ARGUMENT"),
    ADMIN + "Move": (ADMINS, {"table": TABLE}, "NOT_FOUND"),
    ADMIN + "Drain": (ADMINS, {}, "NOT_FOUND"),
    ADMIN + "Check": (ADMINS, {}, "OK"),
    ADMIN + "ChangeUser": (ADMINS, {"user": "reader"}, "ALREADY_EXISTS"),
    ADMIN + "ChangeGrant": (OWNERS, {"table": TABLE, "user": "reader", "rights": 1}, "OK"),
    ADMIN + "ListUsers": (USERS, {}, "OK"),
    ADMIN + "CreateBackup": (OWNERS, {"table": TABLE, "name": BACKUP}, "ALREADY_EXISTS"),
    ADMIN + "GetBackup": (OWNERS, {"name": BACKUP}, "OK"),
    ADMIN + "ListBackups": (USERS, {"instance": INSTANCE}, "OK"),
    ADMIN + "UpdateBackup": (OWNERS, {"name": BACKUP}, "OK"),
    ADMIN + "CopyBackup": (ADMINS, {"name": BACKUP, "target": BACKUP}, "ALREADY_EXISTS"),
    ADMIN + "DeleteBackup": (ADMINS, {"name": BACKUP + "-absent"}, "NOT_FOUND"),
    ADMIN + "RestoreBackup": (ADMINS, {"name": BACKUP, "target": TABLE}, "ALREADY_EXISTS"),
    ADMIN + "DescribeBackup": (ADMINS, {"name": BACKUP}, "OK"),
    ADMIN + "BeginUpload": (ADMINS, {}, "INVALID_ARGUMENT"),
    ADMIN + "NoteArrival": (ADMINS, {"backup": BACKUP}, "ABORTED"),
    ADMIN + "FinishUpload": (ADMINS, {}, "ABORTED"),
    "stele.v1.BackupFiles/Inspect": (ADMINS, {"file": "0.sst"}, "DATA_LOSS"),
    "stele.v1.BackupFiles/Read": (ADMINS, {"file": "../stele-store"}, "INVALID_ARGUMENT"),
    "stele.v1.BackupFiles/Write": (ADMINS, {"file": "0.results"}, "INVALID_ARGUMENT"),
    "stele.v1.Master/Heartbeat": (SERVERS, {}, "FAILED_PRECONDITION"),
    "stele.v1.Master/AddFiles": (SERVERS, {}, "NOT_FOUND"),
    "stele.v1.Master/Commit": (SERVERS, {}, "FAILED_PRECONDITION"),
    "stele.v1.TabletServer/ListHeldFiles": (SERVERS, {}, "ABORTED"),
    GOOGLE + "ReadRows": (READERS, {"table_name": TABLE}, "OK"),
    GOOGLE + "SampleRowKeys": (READERS, {"table_name": TABLE}, "OK"),
    GOOGLE + "MutateRow": (WRITERS, {**ROW, "mutations": [SET]}, "OK"),
    GOOGLE + "MutateRows": (
        WRITERS,
        {"table_name": TABLE, "entries": [{"row_key": b"r", "mutations": [SET]}]},
        "OK",
    ),
    GOOGLE + "CheckAndMutateRow": (OWNERS, {**ROW, "true_mutations": [SET]}, "OK"),
    GOOGLE + "ReadModifyWriteRow": (OWNERS, {**ROW, "rules": [INCREMENT]}, "OK"),
    GOOGLE + "PingAndWarm": (USERS, {}, "OK"),
    GOOGLE_ADMIN + "CreateTable": (ADMINS, {"parent": INSTANCE, "table_id": "t"}, "ALREADY_EXISTS"),
    GOOGLE_ADMIN + "GetTable": (MEMBERS, {"name": TABLE}, "OK"),
    GOOGLE_ADMIN + "ListTables": (USERS, {"parent": INSTANCE}, "OK"),
    GOOGLE_ADMIN + "UpdateTable": (OWNERS, PROTECT, "OK"),
    GOOGLE_ADMIN + "DeleteTable": (OWNERS, {"name": TABLE}, "FAILED_PRECONDITION"),
    GOOGLE_ADMIN + "ModifyColumnFamilies": (
        OWNERS,
        {"name": TABLE, "modifications": [{"id": "a", "update": {}}]},
        "OK",
    ),
    GOOGLE_ADMIN + "DropRowRange": (OWNERS, {"name": TABLE}, "INVALID_ARGUMENT"),
    GOOGLE_ADMIN + "GenerateConsistencyToken": (MEMBERS, {"name": TABLE}, "OK"),
    GOOGLE_ADMIN + "CheckConsistency": (MEMBERS, {"name": TABLE}, "INVALID_ARGUMENT"),
    GOOGLE_ADMIN + "CreateBackup": (
        OWNERS,
        {"parent": f"{INSTANCE}/clusters/c", "backup_id": "b", "backup": {"source_table": TABLE}},
        "ALREADY_EXISTS",
    ),
    GOOGLE_ADMIN + "GetBackup": (OWNERS, {"name": GOOGLE_BACKUP}, "OK"),
    GOOGLE_ADMIN + "ListBackups": (USERS, {"parent": f"{INSTANCE}/clusters/-"}, "OK"),
    GOOGLE_ADMIN + "UpdateBackup": (
        OWNERS,
        {"backup": {"name": GOOGLE_BACKUP}, "update_mask": {"paths": ["expire_time"]}},
        "OK",
    ),
    GOOGLE_ADMIN + "DeleteBackup": (ADMINS, {"name": GOOGLE_BACKUP + "-absent"}, "NOT_FOUND"),
    GOOGLE_ADMIN + "CopyBackup": (ADMINS, {}, "INVALID_ARGUMENT"),
    GOOGLE_ADMIN + "RestoreTable": (ADMINS, {}, "INVALID_ARGUMENT"),
    "google.longrunning.Operations/GetOperation": (
        MEMBERS,
        {"name": f"{TABLE}/operations/update"},
        "OK",
    ),
}

# Within Execute.
OPERATIONS: dict[str, tuple[set[str], dict[str, Any]]] = {
    "READ": (READERS, {"read": {"rows": [{}]}}),
    "WRITE": (WRITERS, {"write": {"row": b"r", "mutations": [SET]}}),
    "FLUSH": (OWNERS, {}),
    "COMPACT": (OWNERS, {}),
    "SAMPLE": (READERS, {"sample_bytes": 1 << 20}),
    "VERIFY": (OWNERS, {}),
}
PERMISSION_DENIED = 7


def test_every_rpc_and_operation_has_a_rule():
    assert set(RULES) == set(served_methods())
    operation = served_methods()[DATA + "Execute"].input_type.fields[0].message_type
    assert set(OPERATIONS) == set(operation.enum_types_by_name["Kind"].values_by_name)


def wrong_answers(security, address, methods):
    wrong = []
    for user in sorted(USERS | {"nobody"}):
        caller = security.caller(address, user)
        refusal = "UNAUTHENTICATED" if user == "nobody" else "PERMISSION_DENIED"
        for method in methods:
            allowed, request, answer = RULES[method]
            code = caller.code(method, request)
            if code != (answer if user in allowed else refusal):
                wrong.append((method, user, code))
    return wrong


@pytest.mark.concurrent
def test_rights_hold_on_every_server(supervisor, make_cluster):
    security = Security(supervisor)
    flags = {"master_flags": security.flags, "tablet_server_flags": security.flags}
    cluster = make_cluster(masters=1, tablet_servers=3, lease_seconds=6, **flags)
    master, standby = cluster.masters[0], cluster.add_master()
    standby.wait_for_log("standing by")
    cli = cluster.cli
    cli("table", "create", "t", "--family", "a", "--family", "secret", "--protect")
    cli("set", "t", "r", "a:q=open", "secret:q=hidden")
    cli("backup", "create", "t", "b")
    security.add_user(cli, "outsider")
    security.add_user(cli, "reader", "read t")
    security.add_user(cli, "writer", "write t")
    security.add_user(cli, "owner", "admin t")
    holder = cluster.server_at(cluster.owners("t")[0])
    front = next(each for each in cluster.tablet_servers if each is not holder)

    of_master = [name for name in RULES if name.startswith("stele.v1.Master/")]
    relayed = [name for name in RULES if name.startswith(ADMIN) or name == DATA + "Locate"]
    assert not wrong_answers(security, front.address, sorted(set(RULES) - set(of_master)))
    assert not wrong_answers(security, master.address, of_master + relayed)
    assert not wrong_answers(security, standby.address, relayed)

    located = security.caller(front.address, "admin").call(DATA + "Locate", {"table": TABLE})
    tablet = {"tablet_id": located[0].tablets[0].id}
    for user in USERS:
        caller = security.caller(holder.address, user)
        for kind, (allowed, fields) in OPERATIONS.items():
            result = caller.execute({**tablet, "kind": kind, **fields})
            assert result.code == (0 if user in allowed else PERMISSION_DENIED), (user, kind)

    for user in ("reader", "owner"):
        caller = security.caller(front.address, user)
        [listed] = caller.call(ADMIN + "ListBackups", {"instance": INSTANCE})
        assert len(listed.backups) == (user == "owner")
        code = caller.code(ADMIN + "DeleteBackup", {"name": BACKUP})
        assert code == ("OK" if user == "owner" else "PERMISSION_DENIED")

    # Only a server may say for whom it speaks.
    admin_id = int(cli.json("user", "credentials", "admin")[0]["id"], 16)
    cli("user", "certificate", "outsider", security.directory, "--out", security.directory / "card")
    for directory in ("outsider", "card"):
        caller = security.caller(holder.address, directory)
        caller.headers.append(("stele-caller-bin", admin_id.to_bytes(8, "little")))
        assert caller.code(ADMIN + "ListServers", {}) == "PERMISSION_DENIED"
        assert caller.execute({**tablet, "caller": admin_id}).code == PERMISSION_DENIED

    def values_read():
        replies = partial.call(GOOGLE + "ReadRows", {"table_name": TABLE})
        return {chunk.value for reply in replies for chunk in reply.chunks}

    security.add_user(cli, "partial", "read,write t a")
    partial = security.caller(front.address, "partial")
    assert b"open" in values_read() and b"hidden" not in values_read()
    changes = [SET, {"delete_from_row": {}}]
    entries = [{"row_key": b"r", "mutations": [change]} for change in changes]
    replies = partial.call(GOOGLE + "MutateRows", {"table_name": TABLE, "entries": entries})
    codes = {entry.index: entry.status.code for reply in replies for entry in reply.entries}
    assert codes == {0: 0, 1: PERMISSION_DENIED}

    # The checks need no master, and the next one has the users.
    standby.stop()
    master.stop()
    assert b"open" in values_read() and b"hidden" not in values_read()
    standby.start()
    wait_until(lambda: partial.code(ADMIN + "ListTables", {}) == "OK", "the next master")
    cli("revoke", "partial", "read", "t")
    for server in cluster.tablet_servers:
        caller = security.caller(server.address, "partial")
        assert caller.code(GOOGLE + "ReadRows", {"table_name": TABLE}) == "PERMISSION_DENIED"

    listing = cluster.zookeeper.run_command("ls", f"{cluster.root}/servers", expect=None)
    assert "Insufficient permission" in listing.stdout + listing.stderr
