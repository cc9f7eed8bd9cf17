"""The RADOS store, on a real Ceph."""

import random
from collections.abc import Callable, Iterator
from pathlib import Path
from unittest.mock import patch

import pytest

from fixtures import BUILD, Cluster, Dialogue, Standalone, Supervisor, wait_until
from fixtures.ceph import Ceph

MIB = 1 << 20


@pytest.fixture(scope="module")
def ceph(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Ceph]:
    """For tests that leave Ceph alone."""
    with Supervisor(tmp_path_factory.mktemp("ceph")) as owner:
        yield Ceph(owner).start()


class Client(Dialogue):
    """A process with the store open; drivers/store.c lists its commands."""

    def __init__(self, supervisor: Supervisor, store: str, env: dict[str, str]) -> None:
        with patch.dict(supervisor.env, env):
            super().__init__(supervisor, "store", store)
        self.opened = self.reply()

    def do(self, *commands: str) -> None:
        for command in commands:
            assert self.ask(command) == "OK", command


def data_objects(ceph: Ceph, store: str) -> list[str]:
    return sorted(name for name in ceph.objects(store) if name.startswith(("blob.", "segment.")))


def test_the_store_contract_holds(supervisor: Supervisor, ceph: Ceph) -> None:
    store = ceph.new_store()
    suite = BUILD / "tests" / "store_contract_test"
    supervisor.run(suite, env={**ceph.env, "STELE_TEST_RADOS": store}, timeout=400)
    assert store.rpartition("/")[2] in ceph.run("rados", "-p", ceph.pool, "--all", "ls")


@pytest.mark.parametrize("deleted", [False, True])
def test_a_writer_held_at_any_step_of_a_roll_is_fenced(
    supervisor: Supervisor, ceph: Ceph, deleted: bool
) -> None:
    store = ceph.new_store()
    successor = Client(supervisor, store, ceph.env)
    # Naming the next segment, creating it, ending this one, and writing the record.
    for step in range(4):
        writer = Client(supervisor, store, ceph.env)
        writer.do(f"create log-{step}", "append 10", f"hold {step}")
        assert writer.ask(f"append {MIB}") == "HELD"
        if deleted:
            successor.do(f"delete-journal log-{step}")
        else:
            assert successor.ask(f"read log-{step} 0") == "OK 1"
        assert writer.ask("").startswith("FENCED")
    assert not deleted or data_objects(ceph, store) == []


def test_deleting_what_a_killed_process_left_leaves_nothing(
    supervisor: Supervisor, ceph: Ceph
) -> None:
    store = ceph.new_store()
    victim, collector = Client(supervisor, store, ceph.env), Client(supervisor, store, ceph.env)
    victim.do("create log", "append 100", f"append {20 * MIB}", "append 100", "append 100")
    before = data_objects(ceph, store)
    victim.do("trim 2")
    assert len(set(before) - set(data_objects(ceph, store))) == 3
    victim.do(f"begin whole {3 * MIB}", "finish", f"begin partial {36 * MIB}")
    wait_until(lambda: "blob.partial.35" in data_objects(ceph, store), "the last stripe")
    victim.kill()

    assert collector.ask("blobs") == "OK partial whole"
    assert collector.ask("read log 2") == "OK 4"
    collector.do("delete-blob partial", "delete-blob whole", "delete-journal log")
    assert data_objects(ceph, store) == []


def test_a_listing_of_many_pages_is_complete(supervisor: Supervisor, ceph: Ceph) -> None:
    client = Client(supervisor, ceph.new_store(), ceph.env)
    names = [f"{number:03}" for number in range(200)]
    for name in names:
        client.do(f"begin {name} 0", "finish")
    assert client.ask("blobs").split() == ["OK", *names]


def test_lost_objects_are_reported(supervisor: Supervisor, ceph: Ceph) -> None:
    store = ceph.new_store()
    client = Client(supervisor, store, ceph.env)
    client.do(f"begin table {3 * MIB}", "finish", "create log", "append 10", f"append {MIB}")
    last_segment = next(name for name in data_objects(ceph, store) if name.endswith(".1.0"))
    ceph.rados(store, "rm", last_segment)
    assert client.ask("read log 0").startswith("DATA_LOSS segment 1 of journal log")
    ceph.rados(store, "truncate", "blob.table.2", 100)
    assert client.ask("size table").startswith(f"DATA_LOSS {store}/blob.table.2 ")
    ceph.rados(store, "rm", "blob.table.1")
    assert client.ask("size table").startswith(f"DATA_LOSS cannot read {store}/blob.table.1")


def test_a_store_that_cannot_be_opened_says_why(supervisor: Supervisor, ceph: Ceph) -> None:
    def complaint(store: str, env: dict[str, str]) -> str:
        return Client(supervisor, store, env).opened

    for malformed in ("rados://", "rados://pool", "rados://pool/", "rados:///x", "s3://pool/x"):
        assert "rados://POOL/PREFIX" in complaint(malformed, ceph.env)
    assert "there is no pool absent" in complaint("rados://absent/x", ceph.env)
    assert complaint(f"rados://stele@{ceph.pool}/x", ceph.env) == "OK"

    configuration = supervisor.directory / "ceph.conf"
    env = {"CEPH_CONF": str(configuration)}
    assert "CEPH_CONF" in complaint(ceph.new_store(), env)
    nowhere = supervisor.reserve_address()
    configuration.write_text(f"[global]\nmon host = v2:{nowhere}\nclient mount timeout = 1\n")
    assert "check that its monitors are up" in complaint(ceph.new_store(), env)


def test_a_full_or_silent_pool_gives_errors_and_loses_nothing(supervisor: Supervisor) -> None:
    ceph = Ceph(supervisor).start()
    store = ceph.new_store()
    writer, reader = Client(supervisor, store, ceph.env), Client(supervisor, store, ceph.env)
    impatient = Client(supervisor, store, {**ceph.env, "CEPH_ARGS": "--rados_osd_op_timeout 2"})
    impatient.do("create doubtful", "append 100")
    writer.do("create log", f"begin table {8 * MIB}", "finish")
    acknowledged = 0

    def append() -> str:
        nonlocal acknowledged
        answer = writer.ask("append 1000")
        acknowledged += answer == "OK"
        return answer.split()[0]

    def fill() -> None:
        ceph.run("ceph", "osd", "set-full-ratio", "0.0001")
        wait_until(lambda: append() == "RESOURCE_EXHAUSTED", "the pool to be full")

    # An OSD takes the highest of the three ratios to mean full.
    for ratio in ("set-nearfull-ratio", "set-backfillfull-ratio"):
        ceph.run("ceph", "osd", ratio, "0.0001")
    fill()
    ceph.run("ceph", "osd", "set-full-ratio", "0.95")
    wait_until(lambda: append() == "OK", "the pool to have space")

    ceph.osds[0].pause()
    assert "Ceph does not answer" in impatient.ask("append 100")
    ceph.osds[0].resume()
    assert impatient.ask("append 100").startswith("OUTCOME_UNKNOWN")
    assert reader.ask("read doubtful 0") in ("OK 1", "OK 2")

    fill()
    assert reader.ask("read log 0") == f"OK {acknowledged}"
    reader.do("delete-journal log", "delete-blob table")


def test_appends_ride_through_a_killed_osd(supervisor: Supervisor) -> None:
    ceph = Ceph(supervisor, osds=2).start()
    store = ceph.new_store()
    writer, reader = Client(supervisor, store, ceph.env), Client(supervisor, store, ceph.env)
    appends = ["append 30000"] * 20
    writer.do("create log", *appends, f"begin table {9 * MIB}", "finish")
    ceph.osds[0].kill()
    writer.do(*appends)
    assert reader.ask("size table") == f"OK {9 * MIB}"
    ceph.osds[0].start()
    writer.do(*appends)
    assert reader.ask("read log 0") == "OK 60"
    assert writer.ask("append 1").startswith("FENCED")


def test_a_cluster_survives_killed_servers(
    make_cluster: Callable[..., Cluster], ceph: Ceph
) -> None:
    cluster = make_cluster(store=ceph.new_store(), env=ceph.env)
    cluster.cli("table", "create", "t", "--split", "3", "--split", "6")
    cluster.cli("family", "create", "t", "f")
    rows = [str(number) for number in range(9)]

    def write(column: str) -> None:
        for row in rows:
            cluster.cli("set", "t", row, f"f:{column}={column}-{row}")

    write("flushed")
    cluster.cli("flush", "t")
    write("logged")
    before = cluster.cli("scan", "t").stdout
    assert all(f"flushed-{row}" in before and f"logged-{row}" in before for row in rows)

    cluster.server_at(cluster.owners("t")[0]).kill()
    assert cluster.cli("scan", "t").stdout == before
    write("later")
    before = cluster.cli("scan", "t").stdout
    cluster.kill()
    cluster.start()
    assert cluster.cli("scan", "t").stdout == before
    cluster.cli("check")


def test_a_table_moves_from_standalone_to_ceph(
    make_cluster: Callable[..., Cluster], ceph: Ceph, standalone: Standalone, tmp_path: Path
) -> None:
    large, directory = tmp_path / "large", tmp_path / "backups"
    large.write_bytes(random.Random(1).randbytes(9 << 20))
    standalone.cli("table", "create", "t", "--family", "f")
    standalone.cli("set", "t", "r", f"f:q={large}", "--from-file")
    standalone.cli("backup", "create", "t", "b")
    standalone.cli("backup", "copy", "b", "--to", directory)
    stele = make_cluster(tablet_servers=1, store=ceph.new_store(), env=ceph.env).cli
    stele("backup", "copy", "b", "--from", directory)
    stele("backup", "restore", "b", "t")
    assert stele.json("export", "t") == standalone.cli.json("export", "t")
