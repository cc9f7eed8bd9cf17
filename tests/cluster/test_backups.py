"""Backups, and their copies in a directory and in another cluster."""

import itertools
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from fixtures import Standalone, wait_until

NO = 1
PIECE_BYTES = 4 << 20


def script(stele, *lines):
    return stele("shell", input="\n".join(lines)).stdout


def sstables(store):
    return set((store / "blobs").glob("*.sst"))


def flip_a_byte(path):
    contents = bytearray(path.read_bytes())
    contents[10] ^= 1
    path.write_bytes(contents)


def refusal(stele, *arguments):
    result = stele("backup", *arguments, expect=None)
    assert result.returncode > 0
    return result.stderr


def copy(stele, name, way, directory):
    """How many files the backup has, and how many were moved."""
    [report] = stele.json("backup", "copy", name, way, directory)
    return report["files"], report["copied"]


def backups(stele, *options):
    return {each["backup"]: each["complete"] for each in stele.json("backup", "list", *options)}


@pytest.mark.concurrent
def test_a_backup_under_load_restores_elsewhere(make_cluster, google, tmp_path):
    cluster = make_cluster(masters=2, tablet_servers=2, lease_seconds=6)
    stele = cluster.cli
    script(
        stele,
        "table create t --family a --split 5 --split-size 64KiB",
        "family create t b --group cold --max-versions 2",
        "group set t cold --compression zstd",
    )
    client = google.classic_client(cluster.tablet_servers[0].address)
    table = client.instance("default").table("t")
    acknowledged: list[tuple[str, str]] = []
    stop = threading.Event()

    def write():
        for batch in itertools.takewhile(lambda _: not stop.is_set(), itertools.count()):
            values = {f"{i % 10}-{batch}-{i}": os.urandom(100).hex() for i in range(20)}
            rows = [table.direct_row(key) for key in values]
            for row, family in itertools.product(rows, "ab"):
                row.set_cell(family, "q", values[row.row_key.decode()])
            assert not any(status.code for status in table.mutate_rows(rows))
            acknowledged.extend(values.items())

    def reshape():
        for turn in itertools.takewhile(lambda _: not stop.is_set(), itertools.count()):
            script(stele, f"split t {turn % 10}-{turn}", "compact t")

    promised: dict[str, dict[str, str]] = {}
    with ThreadPoolExecutor() as pool:
        work = [pool.submit(write), pool.submit(reshape)]
        try:
            for name in ("first", "second", "third"):
                wait_until(lambda: len(acknowledged) > 400 * (len(promised) + 1), "more writes")
                promised[name] = dict(acknowledged[:])
                stele("backup", "create", "t", name)
        finally:
            stop.set()
        for each in work:
            each.result()
    assert len(stele.json("tablets", "t")) > 2
    described = stele("describe", "t").stdout
    stele("table", "delete", "t", "--yes")

    # The first change of master reads records, and the second a snapshot.
    for _ in range(2):
        max(cluster.masters, key=lambda each: each.last_logged("now the active master")).restart()
        assert list(backups(stele)) == list(promised)
    directory = tmp_path / "backups"
    script(stele, "check", *(f"backup copy {name} --to {directory}" for name in promised))
    cluster.stop()
    shutil.rmtree(cluster.store)

    fresh = make_cluster(tablet_servers=1, store=tmp_path / "fresh", lease_seconds=6).cli
    for name, rows in promised.items():
        script(fresh, f"backup copy {name} --from {directory}", f"backup restore {name} {name}")
        cells = {(c["row"], c["family"]): c["value"] for c in fresh.json("export", name)}
        assert all(cells.get((row, f)) == value for row, value in rows.items() for f in "ab")
        assert all(cells[row, "a"] == cells[row, "b"] for row, _ in cells), "a row is torn"
    row = next(iter(promised["third"]))
    script(fresh, "backup restore third t", f"delete t {row}", "compact t", "check")
    assert not fresh.json("get", "t", row) and fresh.json("get", "third", row)
    settings = [line for line in described.splitlines() if not line.startswith("table")]
    assert set(settings) <= set(fresh("describe", "t").stdout.splitlines())
    assert "5" in [tablet["start"] for tablet in fresh.json("tablets", "t")]


def test_the_collector_spares_files_until_their_backup_goes(standalone):
    stele = standalone.cli
    script(stele, "table create t --family f", "set t r f:q=kept", "backup create t b")
    kept = sstables(standalone.store)
    script(stele, "set t r f:q=later", "compact t")
    assert kept and sstables(standalone.store) > kept
    stele("table", "delete", "t", "--yes")
    wait_until(lambda: sstables(standalone.store) <= kept, "the table's own files to go")
    assert sstables(standalone.store) == kept

    [file] = kept
    file.rename(file.with_suffix(".away"))
    assert f"backups/b: missing file {file.name}" in stele("check", expect=NO).stdout
    file.with_suffix(".away").rename(file)
    flip_a_byte(file)
    assert file.name in stele("check", expect=NO).stdout
    flip_a_byte(file)

    script(stele, "backup restore b t", "backup delete b --yes")
    assert [cell["value"] for cell in stele.json("scan", "t")] == ["kept"]
    script(stele, "backup create t brief --keep-for 2s", "table delete t --yes")
    wait_until(lambda: not sstables(standalone.store), "the backup to expire, and free its files")
    assert not backups(stele)


def test_copies_are_incremental_and_resume_and_refuse_damage(supervisor, standalone, tmp_path):
    stele, directory, large = standalone.cli, tmp_path / "backups", tmp_path / "large"
    large.write_bytes(os.urandom(PIECE_BYTES + 1000))
    script(
        stele,
        "table create t --family f --split h --split p",
        f"set t a f:q={large} --from-file",
        "set t i f:q=2",
        "backup create t one",
        "set t q f:q=3",
        "backup create t two",
    )
    assert "already exists" in refusal(stele, "create", "t", "one")
    assert "already exists" in refusal(stele, "restore", "one", "t")
    assert "not a valid backup name" in refusal(stele, "copy", "../x", "--from", directory)
    assert copy(stele, "one", "--to", directory) == (2, 2)

    # Damage in the store stops the copy, and what it leaves is no backup.
    copied = {path.name for path in sstables(directory)}
    [newest] = [path for path in sstables(standalone.store) if path.name not in copied]
    flip_a_byte(newest)
    assert newest.name in refusal(stele, "copy", "two", "--to", directory)
    assert list(backups(stele, "--from", directory)) == ["one"]
    flip_a_byte(newest)
    assert copy(stele, "two", "--to", directory) == (3, 1)

    # What a killed copy leaves: a file, or a description, cut short.
    os.truncate(max(sstables(directory), key=lambda path: path.stat().st_size), PIECE_BYTES)
    os.truncate(directory / "blobs" / "two.backup", 40)
    other = Standalone(supervisor, tmp_path / "other").start()
    assert "unfinished" in refusal(other.cli, "copy", "two", "--from", directory)
    assert copy(stele, "two", "--to", directory) == (3, 1)

    # An upload that stops keeps what has arrived, through a crash, and cannot be restored.
    assert copy(other.cli, "one", "--from", directory) == (2, 2)
    flip_a_byte(directory / "blobs" / newest.name)
    assert "damaged" in refusal(other.cli, "copy", "two", "--from", directory)
    other.cli("backup", "delete", "one", "--yes")
    other.kill()
    other.start()
    assert backups(other.cli) == {"two": False}
    assert "incomplete" in refusal(other.cli, "restore", "two", "t")
    assert not other.cli.json("check")
    flip_a_byte(directory / "blobs" / newest.name)
    assert copy(other.cli, "two", "--from", directory) == (3, 1)
    assert copy(other.cli, "two", "--from", directory) == (3, 0)
    other.cli("backup", "restore", "two", "t")
    assert other.cli.json("export", "t") == stele.json("export", "t")

    script(stele, "backup delete one --yes", "backup create t one")
    assert "another backup" in refusal(stele, "copy", "one", "--to", directory)
    stele("backup", "delete", "two", "--from", directory, "--yes")
    assert {path.name for path in sstables(directory)} == copied
    other.stop()
    assert "holds a database" in refusal(stele, "copy", "two", "--to", other.store)


def test_an_upload_rides_out_a_crash_of_its_server(supervisor, standalone, tmp_path):
    stele, directory, rows = standalone.cli, tmp_path / "backups", range(10, 50)
    script(
        stele,
        "table create t --family f " + " ".join(f"--split {row}" for row in rows),
        *(f"set t {row} f:q={row}" for row in rows),
        "backup create t b",
        f"backup copy b --to {directory}",
    )
    other = Standalone(supervisor, tmp_path / "other").start()
    upload = other.cli.spawn("backup", "copy", "b", "--from", directory)
    wait_until(lambda: len(sstables(other.store)) > 2, "the first files", longest_pause=0.002)
    other.kill()
    other.start()
    assert upload.wait() == 0, upload.log()
    script(other.cli, "backup restore b t", "check")
    assert other.cli.json("export", "t") == stele.json("export", "t")
    wait_until(lambda: len(sstables(other.store)) == len(rows), "a half-written file to go")
