"""What users of a secure server can and cannot see, and how it starts."""

import json
import queue
import stat
import sys

import pytest

from fixtures import Standalone, program
from fixtures.security import Security

TABLE = "projects/local/instances/default/tables/t"
READ_ROWS = "google.bigtable.v2.Bigtable/ReadRows"
DENIED, NOT_FOUND, REFUSED = 6, 3, 4  # Exit codes.
ABORTED, UNAUTHENTICATED = 10, 16


@pytest.fixture
def security(supervisor):
    return Security(supervisor)


@pytest.fixture
def server(supervisor, security):
    """Ada may read and write one of the table's two families."""
    server = Standalone(supervisor, flags=security.flags).start()
    server.cli("table", "create", "t", "--family", "secret", "--family", "a")
    server.cli("set", "t", "r", "secret:q=hidden", "a:q=open")
    security.add_user(server.cli, "ada", "read,write t a")
    return server


@pytest.fixture
def ada(security, server):
    return security.cli_as(server.cli, "ada")


def tablet_of(caller):
    return {"tablet_id": caller.call("stele.v1.Data/Locate", {"table": TABLE})[0].tablets[0].id}


def test_a_family_that_cannot_be_read_is_invisible(security, server, ada):
    server.cli("set", "t", "private", "secret:q=hidden")
    server.cli("table", "create", "other")
    server.cli("grant", "ada", "write", "t", "secret")
    caller = security.caller(server.address, "ada")

    def values(row_filter):
        replies = caller.call(READ_ROWS, {"table_name": TABLE, "filter": row_filter})
        return [chunk.value for reply in replies for chunk in reply.chunks]

    def check_reads():
        assert values({"pass_all_filter": True}) == [b"open"]
        assert values({"family_name_regex_filter": "s.*"}) == []
        assert values({"cells_per_row_limit_filter": 1}) == [b"open"]
        assert values({"cells_per_row_offset_filter": 1}) == []
        probe = {"value_regex_filter": b"hidden"}
        condition = {"predicate_filter": probe, "true_filter": {"pass_all_filter": True}}
        assert values({"condition": condition}) == []
        for name in ("secret", "absent"):
            named = (
                {"column_range_filter": {"family_name": name}},
                {"family_name_regex_filter": name},
            )
            for each in named:
                assert caller.code(READ_ROWS, {"table_name": TABLE, "filter": each}) == "NOT_FOUND"
        result = caller.execute({**tablet_of(caller), "read": {"rows": [{}]}})
        assert (result.rows_seen, result.cells_seen) == (1, 1)
        mark = {"delete_from_column": {"family_name": "a", "column_qualifier": b"none"}}
        write = {"row": b"r", "conditional": True, "predicate": probe, "mutations": [mark]}
        result = caller.execute({**tablet_of(caller), "kind": "WRITE", "write": write})
        assert (result.code, result.matched) == (0, False)

    check_reads()
    server.cli("flush", "t")
    check_reads()
    assert [json.loads(line)["value"] for line in ada("export", "t").stdout.splitlines()] == [
        "open"
    ]
    ada("set", "t", "r", "secret:blind=written")
    ada("increment", "t", "r", "secret:n", expect=DENIED)
    ada("append", "t", "r", "secret:q=x", expect=DENIED)
    ada("delete", "t", "private")

    server.cli("revoke", "ada", "write", "t", "secret")
    ada("delete", "t", "r", expect=DENIED)
    ada("set", "t", "r", "a:q=changed", "secret:q=changed", expect=DENIED)
    assert "changed" not in server.cli("get", "t", "r").stdout
    assert "secret" not in ada("describe", "t").stdout
    assert "other" not in ada("table", "list").stdout
    existing, missing = (ada("scan", name, expect=DENIED).stderr for name in ("other", "absent"))
    assert existing.replace("other", "absent") == missing
    assert ada("user", "list").stdout == "ada\tread,write\tt\ta\n"


def test_a_refused_revocation_names_the_grant_in_its_way(server):
    def refusal(*what):
        return server.cli("revoke", "ada", "write", *what, expect=REFUSED).stderr

    server.cli("grant", "ada", "write", "t")
    assert "a grant on the whole table" in refusal("t", "a")
    server.cli("grant", "ada", "admin", "t")
    assert "admin of the table" in refusal("t") and "admin of the table" in refusal("t", "a")
    server.cli("grant", "ada", "admin", "--cluster")
    assert "admin of the cluster" in refusal("t")
    server.cli("revoke", "ada", "admin", "--cluster")
    server.cli("revoke", "ada", "admin", "t")
    server.cli("revoke", "ada", "write", "t")


def test_cursors_and_remembered_results_are_private(security, server):
    admin, other = (security.caller(server.address, user) for user in ("admin", "ada"))
    tablet = tablet_of(admin)
    write = {"row": b"r", "client": 7, "sequence": 1}
    append = {"family_name": "secret", "column_qualifier": b"q", "append_value": b"!"}
    for _ in range(2):
        result = admin.execute({**tablet, "kind": "WRITE", "write": {**write, "rules": [append]}})
        assert b"hidden!" in result.cells and b"!!" not in result.cells
    cells = [
        {"set_cell": {"family_name": "a", "column_qualifier": b"%d" % n, "value": b"x" * 100}}
        for n in range(50)
    ]
    result = other.execute({**tablet, "kind": "WRITE", "write": {**write, "mutations": cells}})
    assert (result.code, result.cells) == (0, b"")

    def park(caller):
        cursor = caller.execute({**tablet, "read": {"rows": [{}], "page_bytes": 100}}).cursor
        assert cursor
        return {**tablet, "read": {"cursor": cursor}}

    resume = park(admin)
    assert other.execute(resume).code == ABORTED
    assert admin.execute(resume).code == 0
    resume = park(other)
    server.cli("revoke", "ada", "read", "t")
    assert other.execute(resume).code == ABORTED


@pytest.mark.parametrize("kind", ["token", "certificate"])
def test_revoking_ends_an_open_stream(security, server, kind):
    authority = [security.directory] if kind == "certificate" else []
    server.cli("user", kind, "ada", *authority, "--out", security.directory / "second")
    caller = security.caller(server.address, "second")
    read = {"operations": [{"tag": 1, **tablet_of(caller), "read": {"rows": [{}]}}]}
    requests: queue.Queue = queue.Queue()
    replies = caller.stream("stele.v1.Data/Execute", iter(requests.get, None))
    requests.put(read)
    assert b"open" in next(replies).results[0].cells

    credential = server.cli.json("user", "credentials", "ada")[1]
    assert credential["kind"] == kind
    server.cli("user", "revoke", "ada", credential["id"])
    requests.put(read)
    requests.put(None)
    assert next(replies).results[0].code == UNAUTHENTICATED
    security.cli_as(server.cli, "second")("get", "t", "r", expect=DENIED)
    security.cli_as(server.cli, "ada")("get", "t", "r")


def test_grants_last_as_long_as_what_they_name(security, server, ada):
    change = {"id": "a", "update": {"gc_rule": {"max_num_versions": 3}}}
    security.caller(server.address, "admin").call(
        "google.bigtable.admin.v2.BigtableTableAdmin/ModifyColumnFamilies",
        {"name": TABLE, "modifications": [change]},
    )
    server.restart()
    server.restart()
    assert "open" in ada("get", "t", "r").stdout
    server.cli("family", "delete", "t", "a", "--yes")
    server.cli("family", "create", "t", "a")
    ada("get", "t", "r", expect=DENIED)

    server.cli("grant", "ada", "admin", "t")
    server.cli("revoke", "ada", "read", "t", "a", expect=REFUSED)
    ada("grant", "ada", "admin", "--cluster", expect=DENIED)
    ada("table", "delete", "t", "--yes")
    server.cli("table", "create", "t", "--family", "a")
    ada("get", "t", "r", expect=DENIED)

    server.cli("user", "delete", "ada", "--yes")
    server.cli("user", "create", "ada", "--no-token")
    assert "revoked" in ada("table", "list", expect=DENIED).stderr
    server.cli("user", "delete", "admin", "--yes", expect=REFUSED)
    server.cli("user", "create", "stele server", expect=2)
    server.cli("grant", "nobody", "read", "t", expect=NOT_FOUND)


def test_secrets_stay_secret_and_a_forgotten_flag_opens_nothing(supervisor, security, server):
    token = security.token("ada")
    by_environment = {"STELE_CREDENTIALS": str(security.directory / "nobody"), "STELE_TOKEN": token}
    assert "open" in server.cli("get", "t", "r", env=by_environment).stdout
    no_tls = {"STELE_CREDENTIALS": "", "STELE_TOKEN": token}
    assert "only over TLS" in server.cli("get", "t", "r", env=no_tls, expect=2).stderr
    server.cli("get", "t", "r", env={"STELE_CREDENTIALS": ""}, expect=5)

    foreign = supervisor.directory / "foreign"
    server.cli("security", "init", foreign)
    server.cli("security", "init", foreign, expect=REFUSED)
    server.cli("--credentials", foreign / "admin", "table", "list", expect=5)
    server.stop()
    for path in [*foreign.rglob("*"), *server.store.rglob("*")]:
        assert not stat.S_IMODE(path.stat().st_mode) & 0o077, path
    for path in [server.log_path, *server.store.rglob("*")]:
        assert path.is_dir() or token.encode() not in path.read_bytes()

    start = [program("stele-standalone"), "--store", server.store, "--listen", "127.0.0.1:0"]
    assert "this store has users" in supervisor.run(*start, expect=1).stderr
    wrong = supervisor.run(*start, "--security", foreign / "admin", expect=2)
    assert "not the server directory" in wrong.stderr

    # New certificates, and a new first token, for one who has lost the old.
    renewed = Standalone(supervisor, server.store, ["--security", foreign / "server"]).start()
    assert "hidden" in renewed.cli("--credentials", foreign / "admin", "get", "t", "r").stdout


# With an endpoint and credentials of its own, it neither exports metrics nor looks for a metadata
# server. It runs apart because gRPC reads its roots once in a process.
GOOGLE_CLIENT = """
import os
from google.api_core.exceptions import PermissionDenied
from google.cloud.bigtable.data import BigtableDataClient, SetCell
from google.oauth2.credentials import Credentials

with BigtableDataClient(
    project="local",
    credentials=Credentials(os.environ["STELE_TOKEN"]),
    client_options={"api_endpoint": os.environ["STELE_SERVER"]},
) as client:
    table = client.get_table("default", "t")
    table.mutate_row("r", SetCell("a", "z", "new"))
    print([cell.value for cell in table.read_row("r")])
    try:
        table.mutate_row("r", SetCell("secret", "q", "new"))
    except PermissionDenied:
        print("denied")
"""


def test_googles_python_client_works_with_a_token(supervisor, security, server):
    env = {
        "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH": str(security.directory / "ada" / "ca.pem"),
        "STELE_TOKEN": security.token("ada"),
        "STELE_SERVER": server.address,
    }
    output = supervisor.run(sys.executable, "-c", GOOGLE_CLIENT, env=env).stdout
    assert output == "[b'open', b'new']\ndenied\n"
