"""Google's Node client: the tests are in node/."""

import fcntl
from pathlib import Path

PACKAGE = Path(__file__).parent / "node"


def test_node_client(api, supervisor):
    with (PACKAGE / "package.json").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Another worker may be installing too.
        quietly = ["--no-audit", "--no-fund", "--no-update-notifier", "--ignore-scripts"]
        supervisor.run("npm", "install", "--prefix", PACKAGE, *quietly, timeout=300)
    command = ["node", "--test", "--test-reporter=tap", PACKAGE / "compat.test.js"]
    output = supervisor.run(*command, env=api.environment, timeout=200).stdout
    assert "# pass 5\n" in output, output
