"""Random faults on real processes, under a load that checks every answer. See tests/chaos/run."""

import json
import os
from pathlib import Path

import pytest

from fixtures import Load
from fixtures.ceph import Ceph
from nemesis import Nemesis

SEED = int(os.environ.get("STELE_SEED", "1"))
# On each store. There is always at least one of each kind.
FAULTS = int(os.environ.get("STELE_CHAOS_FAULTS", "0"))


@pytest.fixture
def checker(supervisor, tmp_path):
    source = Path(__file__).parent / "checker"
    supervisor.run("env", "-C", source, "go", "build", "-o", tmp_path / "checker", timeout=500)
    return tmp_path / "checker"


@pytest.mark.timeout(600 + 10 * FAULTS)
@pytest.mark.parametrize("store", ["directory", "rados"])
def test_nothing_is_lost_revived_or_reordered(supervisor, zookeeper, make_cluster, checker, store):
    print(f"STELE_SEED={SEED}")
    ceph = Ceph(supervisor, osds=3).start() if store == "rados" else None
    cluster = make_cluster(
        masters=2,
        tablet_servers=1,
        zookeeper=zookeeper,
        lease_seconds=1,
        proxied=True,
        **({"store": ceph.new_store(), "env": ceph.env} if ceph else {}),
    )
    for _ in range(2):
        cluster.add_tablet_server(behind_proxy=True)
    cluster.wait_for_servers()
    load = Load(cluster, SEED)
    nemesis = Nemesis(cluster, load, ceph, SEED + bool(ceph))
    for _ in range(max(FAULTS, len(nemesis.kinds()))):
        nemesis.strike()
    load.wait_until_everything_happened()
    counts = json.loads(load.ask("stop"))

    # The last check then sees only what the store holds.
    cluster.kill()
    zookeeper.kill()
    zookeeper.wipe()
    zookeeper.start()
    cluster.start()
    load.stop()
    cluster.cli("check")
    for table in ("list", "registers"):
        cluster.cli("compact", table)

    verdict = json.loads(supervisor.run(checker, load.history, timeout=None).stdout)
    assert verdict["checked operations"] > counts["row operations"]
    summary = {"faults": nemesis.counts.total(), **nemesis.counts, **counts, **verdict}
    print(f"{store}: " + ", ".join(f"{count} {name}" for name, count in summary.items()))
