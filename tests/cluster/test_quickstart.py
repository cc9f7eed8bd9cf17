"""deploy/quickstart, on the build under test."""

import fcntl
import socket

import pytest

from fixtures import BUILD, ROOT


@pytest.fixture
def quickstart(supervisor, tmp_path):
    def run(*arguments, **options):
        where = ["--dir", tmp_path / "quick start", "--build", BUILD]
        return supervisor.run(ROOT / "deploy/quickstart", *where, *arguments, **options)

    # Each run configures the build tree, which two must not do at once.
    with (BUILD / "quickstart.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield run
        run("stop")


def test_it_shows_a_site_and_may_be_run_again(supervisor, quickstart, cli, tmp_path):
    address = supervisor.reserve_address()
    first = quickstart("--listen", address, timeout=500).stdout
    assert "A decree of 196 BC" in first and "one decree in three scripts" in first
    for page in (ROOT / "deploy/sample").rglob("*.html"):
        assert f"https://www.example.org/{page.relative_to(ROOT / 'deploy/sample')}" in first
    assert f"export STELE_SERVER={address}" in first
    assert first.endswith("quick\\ start stop\n")
    rows = cli.json("--server", address, "scan", "webtable")

    assert "running already" in quickstart().stdout
    assert "Stopped" in quickstart("stop").stdout
    assert "Sanitizer" not in (tmp_path / "quick start/log").read_text()
    assert "No server is running" in quickstart("stop").stdout
    quickstart("--listen", address)
    assert cli.json("--server", address, "scan", "webtable") == rows


def test_it_says_what_to_do_when_the_port_is_taken(quickstart):
    with socket.create_server(("127.0.0.1", 0)) as squatter:
        address = f"127.0.0.1:{squatter.getsockname()[1]}"
        said = quickstart("--listen", address, expect=1, timeout=500).stderr
    assert f"cannot use {address}" in said and "--listen" in said
