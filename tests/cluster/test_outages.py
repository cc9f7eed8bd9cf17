"""Frozen servers, ZooKeeper outages and rolling restarts. tests/chaos mixes them at random."""

import time

import grpc
import pytest
from google.cloud import bigtable_v2 as api

from fixtures import Load, wait_until

pytestmark = pytest.mark.concurrent

TABLE = "projects/local/instances/default/tables/t"
SERVICE = "/google.bigtable.v2.Bigtable"


def create_table(cluster, *flags):
    cluster.cli("table", "create", "t", *flags)
    cluster.cli("family", "create", "t", "f")
    cluster.cli("set", "t", "row", "f:q=before")


def start_read(channel, timeout):
    request = api.ReadRowsRequest(table_name=TABLE)
    call = channel.unary_stream(f"{SERVICE}/ReadRows", api.ReadRowsRequest.serialize)
    return call(request, timeout=timeout)


def start_write(channel, timeout):
    cell = {"family_name": "f", "timestamp_micros": -1, "value": b"from the frozen server"}
    request = api.MutateRowRequest(
        table_name=TABLE, row_key=b"row", mutations=[api.Mutation(set_cell=cell)]
    )
    call = channel.unary_unary(f"{SERVICE}/MutateRow", api.MutateRowRequest.serialize)
    return call.future(request, timeout=timeout)


def test_a_frozen_server_wakes_and_answers_nothing(make_cluster):
    cluster = make_cluster(proxied=True)
    create_table(cluster)
    frozen = cluster.server_at(cluster.owners("t")[0])
    with grpc.insecure_channel(frozen.address) as channel:
        assert b"before" in b"".join(start_read(channel, 60))
        frozen.pause()
        frozen.link.cut()
        wait_until(lambda: cluster.owners("t")[0] not in ("", frozen.address), "a new owner")
        cluster.cli("set", "t", "row", "f:q=after")

        # With neither ZooKeeper nor the master to tell it, only its own clock can stop it.
        cluster.masters[0].pause()
        read, write = start_read(channel, 1.5), start_write(channel, 1.5)
        frozen.resume()
        try:
            assert b"after" in b"".join(read)  # It may have passed the call on.
        except grpc.RpcError as error:
            assert error.code() in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED)
        acknowledged = write.exception() is None

        cluster.masters[0].resume()
        frozen.link.heal()
        cluster.wait_for_servers()
        stored = b"".join(start_read(channel, 60))
        assert b"after" in stored
        assert not acknowledged or b"from the frozen server" in stored


def test_a_short_zookeeper_outage_costs_no_reassignment(make_cluster, zookeeper):
    cluster = make_cluster(zookeeper=zookeeper, lease_seconds=60)
    create_table(cluster, "--split", "m")
    wait_until(lambda: len(set(cluster.owners("t")) - {""}) == 2, "both to have a tablet")
    owners, incarnations = cluster.owners("t"), sorted(zookeeper.ephemeral_nodes())

    zookeeper.kill()
    cluster.cli("set", "t", "row", "f:q=during")
    assert "during" in cluster.cli("get", "t", "row").stdout
    assert cluster.owners("t") == owners
    zookeeper.start()

    cluster.add_master()  # Takes long enough for the others to have reconnected.
    cluster.cli("family", "create", "t", "g")
    assert cluster.owners("t") == owners
    assert sorted(zookeeper.ephemeral_nodes()) == incarnations


@pytest.mark.parametrize("data", ["kept", "lost"])
def test_a_cluster_heals_after_a_long_zookeeper_outage(make_cluster, zookeeper, data):
    cluster = make_cluster(zookeeper=zookeeper, lease_seconds=1)
    load = Load(cluster)
    if data == "kept":
        zookeeper.pause()
        time.sleep(2 * cluster.lease_seconds)
        zookeeper.resume()
    else:
        zookeeper.kill()
        for server in cluster.servers:
            server.wait_for_log("has not renewed the lease")
        zookeeper.wipe()
        zookeeper.start()
    load.wait_for_progress()
    cluster.wait_for_servers()
    load.stop()
    cluster.cli("check")


def test_a_rolling_restart_shows_clients_no_error(make_cluster):
    # With so long a lease, only a handover can move a tablet in time.
    cluster = make_cluster(masters=2, tablet_servers=2, lease_seconds=60)
    load = Load(cluster)
    for server in cluster.servers:
        server.stop()
        load.wait_for_progress(timeout=30)
        server.start()
        cluster.wait_for_servers()
    load.stop()
    cluster.cli("check")
