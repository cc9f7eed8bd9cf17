"""Google's Go client: the tests are in go/."""

from pathlib import Path

MODULE = Path(__file__).parent / "go"


def test_go_client(api, supervisor):
    command = ["go", "test", "-C", MODULE, "-count=1", "-vet=off", "-v"]
    output = supervisor.run(*command, env=api.environment, timeout=500).stdout
    assert output.count("--- PASS") == 5, output
