"""stele import and export. The formats' corners are in tests/unit/cli."""

import base64
import csv
import gzip
import http.server
import json
import os
import random
import shutil
import threading
import time

import pytest

from fixtures import program, wait_until
from fixtures.terminal import Terminal

BAD_INPUT, NOT_FOUND = 2, 3
RECORDS = ["--key", "id", "--family", "f"]


@pytest.fixture
def stele(standalone):
    families = ["--family", "f", "--family", "contents", "--family", "anchor"]
    standalone.cli("table", "create", "t", *families, "--split", "5", "--split", "org.x/b")
    return standalone.cli


def member(cell, name):
    return cell[name].encode() if name in cell else base64.b64decode(cell[f"{name}_base64"])


def versions(stele, *flags):
    """Each column's values, newest first."""
    found: dict[tuple[str, str], list[str]] = {}
    for cell in stele.json("scan", "t", *flags):
        column = (cell["row"], f"{cell['family']}:{cell['qualifier']}")
        found.setdefault(column, []).append(member(cell, "value"))
    return found


def write_numbers(path, count):
    path.write_text("id,v\n" + "".join(f"{number},{number:01000}\n" for number in range(count)))


def test_a_site_is_stored_once_until_it_changes(stele, tmp_path):
    site = tmp_path / "site"
    site.mkdir()
    pages = {"a.html": b'<a href="b c.html">caf\xe9</a>\0', "b c.html": b""}
    for name, page in pages.items():
        (site / name).write_bytes(page)
    (site / "logo.png").write_bytes(b"\x89PNG")
    command = ["import", "t", site, "--site", "https://x.org"]
    for _ in range(2):
        [totals] = stele.json(*command)
        assert (totals["pages"], totals["links"], totals["skipped"]) == (2, 1, 1)
        assert versions(stele) == {
            ("org.x/a.html", "contents:"): [pages["a.html"]],
            ("org.x/a.html", "contents:url"): [b"https://x.org/a.html"],
            ("org.x/b%20c.html", "contents:"): [b""],
            ("org.x/b%20c.html", "contents:url"): [b"https://x.org/b%20c.html"],
            ("org.x/b%20c.html", "anchor:org.x/a.html"): ["café".encode()],
        }
    (site / "b c.html").write_bytes(b"new")
    stele(*command, "--all-files")
    assert versions(stele)["org.x/b%20c.html", "contents:"] == [b"new", b""]
    logo = stele("get", "t", "--url", "https://x.org/logo.png", "contents:", "--raw", text=False)
    assert logo.stdout == b"\x89PNG"


def test_a_changed_file_wins_however_old_it_looks(stele, tmp_path):
    path = tmp_path / "people.csv"
    for name in ("ada", "bob"):
        path.write_text(f"id,name\n1,first\n1,{name}\n")
        os.utime(path, (0, 0))
        stele("set", "t", "1", "f:name=typed")
        stele("import", "t", path, *RECORDS)
    assert versions(stele) == {("1", "f:name"): [b"bob", b"typed", b"ada", b"typed"]}
    stele("import", "t", "-", "--format", "tsv", *RECORDS, input="id\tNAME\n1\tcy\n")
    assert versions(stele, "--versions", "1") == {("1", "f:name"): [b"cy"]}


@pytest.mark.concurrent
def test_a_killed_import_is_run_again_without_doubling(stele, standalone, supervisor, tmp_path):
    path, count = tmp_path / "numbers.csv", 30_000
    write_numbers(path, count)
    first = stele.spawn("import", "t", path, *RECORDS)
    wait_until(lambda: stele("get", "t", "0").stdout, "the first row", longest_pause=0.005)
    first.popen.kill()
    first.wait()
    assert "keep that timestamp" in stele("import", "t", path, *RECORDS).stderr
    exported = stele("export", "t", "--jobs", "3").stdout.splitlines()
    assert [json.loads(line)["row"] for line in exported] == sorted(map(str, range(count)))
    cut_off = ['"$0" --server "$1" export t | head -1', program("stele"), standalone.address]
    assert not supervisor.run("sh", "-c", *cut_off).stderr


def test_bad_input_changes_nothing(stele, tmp_path):
    def file(name, contents):
        (tmp_path / name).write_bytes(contents)
        return tmp_path / name

    good = file("good.csv", b"id,a\n1,x\n")
    stele("table", "create", "bare")
    cases = [
        (["t", good, file("b.csv", b"id,a\n2,x\n,y\n"), *RECORDS], BAD_INPUT, "b.csv: line 3"),
        (["t", good, tmp_path / "absent.csv", *RECORDS], NOT_FOUND, "absent.csv"),
        (["t", good, "--key", "id", "--family", "ff"], NOT_FOUND, "did you mean 'f'"),
        (["t", good, "--family", "f"], BAD_INPUT, "--key; the columns are 'id', 'a'"),
        (["t", file("c.csv.gz", gzip.compress(b"id,a\n1,x\n")[:-9]), *RECORDS], BAD_INPUT, "gzip"),
        (["t", file("d.xlsx", b"PK"), *RECORDS], BAD_INPUT, "--format"),
        (["t", tmp_path], BAD_INPUT, "--site"),
        (["t", tmp_path, "--site", "x.org"], BAD_INPUT, "https://example.org/"),
        (["bare", tmp_path, "--site", "http://x.org/"], NOT_FOUND, "family create bare contents"),
        (["absent", good, *RECORDS], NOT_FOUND, "table create absent"),
    ]
    for arguments, code, cause in cases:
        assert cause in stele("import", *arguments, expect=code).stderr
    assert "Would import 1 row" in stele("import", "t", good, *RECORDS, "--dry-run").stdout
    assert not versions(stele)


@pytest.mark.concurrent
def test_json_lines_round_trip_every_byte_and_timestamp(stele, tmp_path):
    rng = random.Random(1)

    def text():
        return rng.choice([rng.randbytes(rng.randrange(1, 9)), '"é\\\n\0\u202e'.encode()])

    cells = {(text(), "f", text(), rng.randrange(1 << 63)): text() for _ in range(300)}
    cells.update({(b"wide", "f", b"%d" % number, 0): b"v" * 10_000 for number in range(1000)})
    cells[b"total", "sum", b"", 5] = (42).to_bytes(8, "big")
    with gzip.open(tmp_path / "cells.jsonl.gz", "wt", compresslevel=1) as file:
        for (row, family, qualifier, timestamp), value in cells.items():
            raw = {"row_base64": row, "qualifier_base64": qualifier, "value_base64": value}
            line = {name: base64.b64encode(each).decode() for name, each in raw.items()}
            print(json.dumps({**line, "family": family, "timestamp": timestamp}), file=file)

    stele("family", "create", "t", "sum", "--aggregate", "sum")
    stele("import", "t", tmp_path / "cells.jsonl.gz")
    stele("export", "t", tmp_path / "out.jsonl")
    exported = (tmp_path / "out.jsonl").read_text()
    found = {
        (member(c, "row"), c["family"], member(c, "qualifier"), c["timestamp"]): member(c, "value")
        for c in map(json.loads, exported.splitlines())
    }
    assert found == cells and exported.count("\n") == len(cells)
    stele("shell", input=stele("describe", "t").stdout.replace(" t ", " copy "))
    for _ in range(2):
        stele("import", "copy", tmp_path / "out.jsonl")
    assert stele("export", "copy").stdout == exported


def test_csv_exports_and_a_failed_export_leaves_the_old_file(stele, tmp_path):
    stele("set", "t", "1", "f:a=old", "--timestamp", "1")
    stele("set", "t", "1", "f:a==1+1", 'f:b=x,"y"\n', "--timestamp", "2")
    stele("set", "t", "9", "f:b=-3", "--timestamp", "3")
    path = tmp_path / "out.csv"

    def read():
        with path.open(newline="") as file:
            return list(csv.reader(file))

    stele("export", "t", path, "--end", "2", "--column", "f:a")
    assert read() == [
        ["row", "family", "qualifier", "timestamp", "value"],
        ["1", "f", "a", "1970-01-01T00:00:00.000002Z", "'=1+1"],
        ["1", "f", "a", "1970-01-01T00:00:00.000001Z", "old"],
    ]
    stele("export", "t", path, "--wide")
    stele("export", "t", path, "--value-regex", "(", expect=BAD_INPUT)
    assert read() == [["row", "f:a", "f:b"], ["1", "'=1+1", 'x,"y"\n'], ["9", "", "-3"]]
    assert not list(tmp_path.glob("*.partial"))
    stele("import", "t", path, "--key", "row")
    assert versions(stele)["9", "f:b"] == [b"-3", b"-3"]


def test_an_export_is_what_its_name_says_or_is_refused(stele, tmp_path):
    stele("set", "t", "1", "f:a=x")
    out = tmp_path / "out"
    out.mkdir()
    for name in ("b.tsv", "b.TAB", "b.warc"):
        assert "does not write" in stele("export", "t", out / name, expect=BAD_INPUT).stderr
    assert "compress" in stele("export", "t", out / "b.csv.gz", expect=BAD_INPUT).stderr
    assert "for CSV" in stele("export", "t", out / "b.jsonl", "--wide", expect=BAD_INPUT).stderr
    assert not list(out.iterdir())

    def exported(name, *flags):
        stele("export", "t", out / name, *flags)
        return (out / name).read_text()

    for name in ("b.csv", "b.txt"):
        assert exported(name).startswith("row,family,")
    for name in ("b.jsonl", "b.ndjson", "b.json", "b"):
        assert json.loads(exported(name))["value"] == "x"
    assert exported("b", "--wide").startswith("row,f:a")
    assert exported("b.tsv", "--format", "csv").startswith("row,family,")
    assert json.loads(exported("b.csv", "--format", "jsonl"))["value"] == "x"


PAGES = {
    "/": b'<a href="chunked">In chunks</a> <a href="zipped">Zipped</a> <a href="gone">Gone</a>',
    "/chunked": b"<p>" + bytes(range(256)) * 40,
    "/zipped": b'<a href="/">Home</a>' * 100,
}


class Site(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        body = PAGES.get(self.path, b"not found")
        self.send_response(200 if self.path in PAGES else 404)
        self.send_header("Content-Type", "text/html")
        if self.path == "/zipped":
            self.send_header("Content-Encoding", "gzip")
            body = gzip.compress(body)
        if self.path in ("/chunked", "/zipped"):
            self.send_header("Transfer-Encoding", "chunked")
            chunks = [body[at : at + 50] for at in range(0, len(body), 50)] + [b""]
            body = b"".join(b"%x\r\n%s\r\n" % (len(chunk), chunk) for chunk in chunks)
        else:
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.mark.skipif(not shutil.which("wget"), reason="wget is not installed")
@pytest.mark.parametrize("name", ["crawl.warc", "crawl.warc.gz"])
def test_a_warc_from_wget(name, stele, supervisor, tmp_path):
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Site)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    supervisor.callback(server.server_close)
    supervisor.callback(server.shutdown)
    host, started = f"127.0.0.1:{server.server_port}", int(time.time())
    flags = ["--no-config", "--no-proxy", "--no-hsts", "-r", "-P", tmp_path / "mirror"]
    flags += [] if name.endswith(".gz") else ["--no-warc-compression"]
    page_was_missing = 8
    supervisor.run(
        "wget", *flags, f"--warc-file={tmp_path}/crawl", f"http://{host}/", expect=page_was_missing
    )

    for _ in range(2):
        stele("import", "t", tmp_path / name)
    assert versions(stele, "--column", "contents:") == {
        (host + path, "contents:"): [page] for path, page in PAGES.items()
    }
    assert versions(stele, "--family", "anchor") == {
        (f"{host}/chunked", f"anchor:{host}/"): [b"In chunks"],
        (f"{host}/zipped", f"anchor:{host}/"): [b"Zipped"],
        (f"{host}/gone", f"anchor:{host}/"): [b"Gone"],
        (f"{host}/", f"anchor:{host}/zipped"): [b"Home"],
    }
    for cell in stele.json("scan", "t"):
        assert cell["timestamp"] % 10**6 == 0 and started - 1 <= cell["timestamp"] / 10**6


def test_progress_shows_only_at_a_terminal(stele, standalone, supervisor, tmp_path):
    write_numbers(tmp_path / "n.csv", 100)
    command = ["import", "t", tmp_path / "n.csv", *RECORDS]
    assert not stele(*command).stderr
    shown = Terminal(supervisor, standalone.address, "stele", *command).finish()
    assert "100 rows, " in shown and "100%" in shown
    assert shown.endswith("\x1b[KImported 100 rows with 100 cells.\r\n")
