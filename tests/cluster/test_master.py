"""What the master does for a cluster of real processes, and what goes on without it."""

import random

import pytest

from fixtures import Cluster, Load, Standalone, wait_until

pytestmark = pytest.mark.concurrent

ROWS = 400
ACTIVE = "now the active master"


def key(number):
    return f"{number:04}"


def write_rows(cli, keys, value_bytes=10):
    """Returns the values, which do not compress."""
    generator = random.Random(1)
    rows = [(each, generator.randbytes(value_bytes // 2).hex()) for each in keys]
    text = "key,v\n" + "".join(f"{each},{value}\n" for each, value in rows)
    cli("import", "t", "-", "--format", "csv", "--key", "key", "--family", "f", input=text)
    return dict(rows)


def create_table(cli, *flags, value_bytes=10):
    cli("table", "create", "t", *flags)
    cli("family", "create", "t", "f", "--max-versions", "1")
    return write_rows(cli, map(key, range(ROWS)), value_bytes)


def read_rows(cli):
    return {cell["row"]: cell["value"] for cell in cli.json("scan", "t")}


def starts(cli):
    return [tablet["start"] or "" for tablet in cli.json("tablets", "t")]


def sstables(store):
    return {path.name for path in store.rglob("*.sst")}


def test_a_standby_takes_over_from_a_killed_and_from_a_frozen_master(make_cluster):
    cluster = make_cluster()
    first, second = cluster.masters[0], cluster.add_master()
    rows = create_table(second.cli, "--split", key(200))  # A standby passes calls on.
    owners = cluster.owners("t")
    load = Load(cluster)

    first.kill()
    second.wait_for_log(ACTIVE)
    load.wait_for_progress()
    first.start()
    second.pause()
    first.wait_for_log(ACTIVE)
    second.resume()
    load.wait_for_progress()
    load.stop()

    second.cli("family", "create", "t", "g")
    assert all(owners) and all(cluster.owners("t"))
    assert read_rows(cluster.cli) == rows
    cluster.cli("check")


def test_reads_writes_and_new_clients_need_no_master(cluster):
    rows = create_table(cluster.cli, "--split", key(200))
    owners = cluster.owners("t")
    cluster.masters[0].kill()
    for number, server in enumerate(cluster.tablet_servers):
        for row in (f"0-{number}", f"9-{number}"):
            server.cli("set", "t", row, "f:v=alone")
            rows[row] = "alone"
        assert read_rows(server.cli) == rows
    refusal = cluster.cli("table", "create", "u", "--timeout", "3s", expect=None)
    assert refusal.returncode != 0 and "master" in refusal.stderr

    cluster.masters[0].start()
    assert cluster.owners("t") == owners
    cluster.server_at(owners[0]).kill()
    assert read_rows(cluster.cli) == rows


def test_split_move_drop_merge_and_drain(cluster):
    cli = cluster.cli
    rows = create_table(cli)
    cli("split", "t", key(100))
    cli("split", "t", key(300))
    assert starts(cli) == ["", key(100), key(300)]
    first, second = (server.address for server in cluster.tablet_servers)
    for row, address in ((key(0), first), (key(100), second), (key(300), second)):
        cli("move", "t", row, address)
    assert cluster.owners("t") == [first, second, second]
    assert read_rows(cli) == rows

    cli("drop", "t", "--start", key(50), "--end", key(350), "--yes")
    rows = {row: value for row, value in rows.items() if not key(50) <= row < key(350)}
    rows |= write_rows(cli, [key(200)])
    cli("merge", "t", key(100))
    assert starts(cli) == ["", key(300)]
    assert read_rows(cli) == rows

    cli("drain", second)
    assert cluster.owners("t") == [first, first]
    cluster.server_at(first).kill()  # A drained server is better than none.
    assert read_rows(cli) == rows
    cli("check")


def test_a_table_splits_and_spreads_as_it_grows_and_merges_as_it_shrinks(make_cluster):
    cluster = make_cluster(master_flags=("--observe", "20ms"))
    cli = cluster.cli
    rows = create_table(cli, "--split", key(390), "--split-size", "128KiB", value_bytes=1000)
    cli("flush", "t")

    def split_and_spread():
        tablets = cli.json("tablets", "t")
        shares = [
            sum(tablet["server"] == server.address for tablet in tablets)
            for server in cluster.tablet_servers
        ]
        return min(shares) >= 2 and all(tablet["bytes"] <= 128 << 10 for tablet in tablets)

    wait_until(split_and_spread, "small tablets on both servers")
    assert read_rows(cli) == rows

    cli("drop", "t", "--start", key(5), "--yes")
    cli("compact", "t")
    wait_until(lambda: starts(cli) == ["", key(390)], "merges up to the user's boundary")
    assert read_rows(cli) == {key(number): rows[key(number)] for number in range(5)}


def test_a_hot_row_is_reported_and_a_hot_range_is_split_and_spread(make_cluster):
    cluster = make_cluster(master_flags=("--observe", "200ms"))
    create_table(cluster.cli)
    master = cluster.masters[0]

    def row_is_reported():
        cluster.cli("shell", input=f"get t {key(7)}\n" * 1000)
        return f"row '{key(7)}'" in master.log()

    def range_is_spread():
        write_rows(cluster.cli, random.Random(1).choices(range(ROWS), k=10000))
        return len(set(cluster.owners("t")) - {""}) == 2

    wait_until(row_is_reported, "the hot row to be reported")
    assert starts(cluster.cli) == [""]
    wait_until(range_is_spread, "the hot range to be spread")
    assert "(load)" in master.log()


def test_space_returns_after_a_compaction_a_crash_and_a_deleted_table(cluster):
    cli = cluster.cli
    create_table(cli)
    cli("flush", "t")
    flushed = sstables(cluster.store)
    rows = write_rows(cli, map(key, range(ROWS)), 20)
    cli("compact", "t")
    wait_until(lambda: not flushed & sstables(cluster.store), "the compacted files to go")

    owner = cluster.server_at(cluster.owners("t")[0])
    incarnation = owner.wait_for_log(r"holding a lease as (\S+)")[1]
    assert any(cluster.store.rglob(f"*{incarnation}*"))
    rows |= write_rows(cli, ["only in the log"])
    owner.kill()
    assert read_rows(cli) == rows
    cli("flush", "t")
    wait_until(lambda: not any(cluster.store.glob(f"*/*{incarnation}*")), "the dead log to go")

    cli("table", "delete", "t", "--yes")
    wait_until(lambda: not sstables(cluster.store), "the table's files to go")


def test_check_names_a_missing_file(supervisor):
    server = Standalone(supervisor).start()
    create_table(server.cli)
    server.cli("flush", "t")
    server.cli("check")
    lost = next(server.store.rglob("*.sst"))
    lost.unlink()
    result = server.cli("check", expect=None)
    assert result.returncode != 0
    assert f"missing file {lost.name}" in result.stdout + result.stderr


def test_a_server_with_the_wrong_store_is_refused(make_cluster, tmp_path):
    cluster = make_cluster(tablet_servers=1)
    rows = create_table(cluster.cli, "--split", key(200))
    stranger = cluster.add_tablet_server("--store", tmp_path / "elsewhere")
    assert stranger.wait() == 1
    assert "another store" in stranger.log()
    assert set(cluster.owners("t")) == {cluster.tablet_servers[0].address}
    assert read_rows(cluster.cli) == rows


def test_a_second_cluster_on_the_same_store_fences_the_first(supervisor, make_cluster):
    first = make_cluster(tablet_servers=1)
    rows = create_table(first.cli)
    second = Cluster(supervisor, first.zookeeper, first.store).start(1, 1)  # Under another path.
    assert read_rows(second.cli) == rows
    assert first.masters[0].wait() == 1
    assert "another ZooKeeper" in first.masters[0].log()

    late = first.cli("set", "t", "late", "f:v=lost", "--timeout", "1s", expect=None)
    assert late.returncode != 0
    rows |= write_rows(second.cli, ["new"])
    assert read_rows(second.cli) == rows
    second.cli("check")
