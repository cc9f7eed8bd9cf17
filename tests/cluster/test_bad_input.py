"""A server that is started or spoken to wrongly says why, and loses nothing."""

import os
import random
import socket
from contextlib import suppress

import grpc
import pytest

from fixtures import Standalone, program

CLUSTER_PROGRAMS = ["stele-master", "stele-tabletserver"]

# Root may write anywhere only while it has these capabilities.
UNPRIVILEGED = (
    ["setpriv", "--bounding-set=-dac_override,-dac_read_search,-fowner"]
    if os.geteuid() == 0
    else []
)


@pytest.fixture
def refusal(supervisor, tmp_path):
    """Runs a server that must fail to start, and returns what it said."""

    def run(name, *flags, store=tmp_path / "store", listen="127.0.0.1:0"):
        arguments = [*UNPRIVILEGED, program(name), "--store", store, "--listen", listen, *flags]
        result = supervisor.run(*arguments, expect=None)
        assert result.returncode != 0
        assert "ready on" not in result.stderr
        assert len(result.stderr.splitlines()) <= 5
        return result.stderr

    return run


@pytest.fixture
def loaded(standalone):
    """A server that holds one row, and must hold just that one when the test ends."""
    standalone.cli("table", "create", "t")
    standalone.cli("family", "create", "t", "f")
    standalone.cli("set", "t", "row", "f:q=value")
    before = standalone.cli.json("scan", "t")
    assert len(before) == 1
    yield standalone
    assert standalone.cli.json("scan", "t") == before


def test_a_second_standalone_server_is_refused(loaded, refusal):
    said = refusal("stele-standalone", store=loaded.store)
    assert str(loaded.store) in said and "in use" in said


def test_a_standalone_server_is_refused_beside_a_cluster(make_cluster, refusal):
    cluster = make_cluster(tablet_servers=1)
    assert "in use" in refusal("stele-standalone", store=cluster.store)
    cluster.cli("table", "create", "t")


@pytest.mark.parametrize("name", CLUSTER_PROGRAMS)
def test_a_cluster_is_refused_beside_a_standalone_server(loaded, refusal, shared_zookeeper, name):
    assert "in use" in refusal(name, "--zookeeper", shared_zookeeper.address, store=loaded.store)


def test_a_port_that_is_taken_is_named(standalone, refusal, tmp_path):
    said = refusal("stele-standalone", store=tmp_path / "other", listen=standalone.address)
    assert f"listen on {standalone.address}" in said


@pytest.mark.parametrize("name", CLUSTER_PROGRAMS)
def test_an_unreachable_zookeeper_is_named(supervisor, refusal, name):
    closed = supervisor.reserve_address()
    assert f"cannot reach ZooKeeper at {closed}" in refusal(name, "--zookeeper", closed)


@pytest.mark.parametrize("name", CLUSTER_PROGRAMS)
def test_a_malformed_zookeeper_address_is_explained(refusal, name):
    assert "HOST:PORT" in refusal(name, "--zookeeper", "127.0.0.1")


@pytest.mark.parametrize("name", ["stele-standalone", *CLUSTER_PROGRAMS])
@pytest.mark.parametrize("used_before", [False, True])
def test_an_unwritable_store_is_named(
    supervisor, refusal, shared_zookeeper, tmp_path, name, used_before
):
    store = tmp_path / "read-only"
    store.mkdir()
    if used_before:
        Standalone(supervisor, store).start().stop()
    supervisor.run("chmod", "-R", "a-w", store)
    supervisor.callback(supervisor.run, "chmod", "-R", "u+w", store)
    flags = ["--zookeeper", shared_zookeeper.address] if name in CLUSTER_PROGRAMS else []
    said = refusal(name, *flags, store=store)
    assert str(store) in said and "Permission denied" in said


@pytest.mark.parametrize("url", ["rados://a/b", "rados:/a/b", "s3://a/b", "file:///a"])
def test_a_url_is_not_taken_for_a_directory(loaded, refusal, monkeypatch, tmp_path, url):
    here = tmp_path / "here"
    here.mkdir()
    monkeypatch.chdir(here)
    loaded.cli("backup", "create", "t", "b")
    for way in ("--to", "--from"):
        assert "not a directory" in loaded.cli("backup", "copy", "b", way, url, expect=2).stderr
    said = refusal("stele-standalone", store=url)
    assert url in said and "not a directory" in said and "stele-master" in said
    assert not list(here.iterdir())


def test_a_store_that_is_a_file_is_named(refusal, tmp_path):
    (tmp_path / "file").write_text("keep me")
    assert str(tmp_path / "file") in refusal("stele-standalone", store=tmp_path / "file")
    assert (tmp_path / "file").read_text() == "keep me"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing", "row", "f:q=new"], "missing"),
        (["t", "row", "f:q=new", "absent:q=new"], "absent"),
        (["t", "", "f:q=new"], "empty"),
        (["t", "k" * 65537, "f:q=new"], "key"),
    ],
    ids=["unknown table", "unknown family", "empty key", "oversized key"],
)
def test_a_bad_write_changes_nothing(loaded, arguments, cause):
    result = loaded.cli("set", *arguments, expect=None)
    assert result.returncode != 0
    assert cause in result.stderr


MALFORMED_MESSAGES = [
    b"\x0a\x7ftruncated",
    b"\x0a\xff\xff\xff\xff\xff\xff\xff\xff\x7f",
    b"\xff" * 64,
    b"\x0f",
]
METHODS = [
    "/stele.v1.Data/Execute",
    "/stele.v1.Data/Locate",
    "/stele.v1.Admin/CreateTable",
    "/stele.v1.Admin/DeleteTable",
    "/google.bigtable.v2.Bigtable/MutateRow",
    "/google.bigtable.v2.Bigtable/ReadRows",
    "/google.bigtable.admin.v2.BigtableTableAdmin/CreateTable",
]


def failure_of(channel, method, message):
    with pytest.raises(grpc.RpcError) as failure:
        list(channel.unary_stream(method)(message, timeout=60))
    return failure.value


def test_a_malformed_message_is_refused(loaded):
    with grpc.insecure_channel(loaded.address) as channel:
        for method in METHODS:
            for message in MALFORMED_MESSAGES:
                failure = failure_of(channel, method, message)
                assert failure.code() == grpc.StatusCode.INVALID_ARGUMENT, (method, message)
                assert failure.details()
        unknown = failure_of(channel, "/stele.v1.Data/Missing", b"")
        assert unknown.code() == grpc.StatusCode.UNIMPLEMENTED


def test_bytes_that_are_not_grpc_end_only_their_connection(loaded):
    host, port = loaded.address.split(":")
    noise = random.Random(1).randbytes(4096)
    for opening in [b"GET / HTTP/1.1\r\n\r\n", b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", b""]:
        with socket.create_connection((host, int(port)), 60) as peer, suppress(ConnectionError):
            peer.sendall(opening + noise)
            while peer.recv(4096):
                pass
