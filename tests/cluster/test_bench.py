"""stele-bench runs every workload through both APIs, and notices wrong answers."""

import json
import subprocess

import pytest

from fixtures import program


def bench(server, api):
    small = ["--rows", "300", "--duration", "20ms", "--in-flight", "8", "--json"]
    return [str(program("stele-bench")), "--server", server.address, "--api", api, *small]


@pytest.mark.parametrize("api", ["stele", "google"])
def test_every_workload_runs_and_cleans_up(standalone, supervisor, api):
    workloads = ["paper", "ycsb", "update", "wide-row", "counter"]
    flags = ["--zipfian", "--connections", 2, "--tablets", 2]
    output = supervisor.run(*bench(standalone, api), *flags, *workloads).stdout
    results = {each["workload"]: each for each in map(json.loads, output.splitlines())}
    assert len(results) == 15
    assert results["random-write"]["operations"] == 300
    assert results["scan"]["operations"] % 300 == 0
    assert standalone.cli.json("table", "list") == []


@pytest.mark.parametrize("api", ["stele", "google"])
def test_a_wrong_value_ends_the_run(standalone, supervisor, api):
    pipe = subprocess.PIPE
    command = [*bench(standalone, api), "--stdin"]
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=pipe, env=supervisor.env, bufsize=0
    ) as client:
        assert client.stdin and client.stdout
        client.stdin.write(b"--duration 10s scan\n")
        assert client.stdout.readline() == b"ready\n"
        [table] = standalone.cli.json("table", "list")
        standalone.cli("set", table["table"], "user000000000123", "f:v=wrong")
        output, errors = client.communicate(b"\n")
    assert (client.returncode, output) == (1, b"")
    assert b"row 123 was missing or wrong" in errors
