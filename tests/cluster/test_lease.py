"""common/lease against a real ZooKeeper."""

import time
import uuid
from contextlib import contextmanager

import pytest

from fixtures import Dialogue, Proxy, ZooKeeper, wait_until

pytestmark = pytest.mark.concurrent


class Holder(Dialogue):
    def __init__(self, supervisor, address, lease="20s", patience="60s"):
        super().__init__(supervisor, "lease", address, lease, patience)
        self.greeting = self.reply()

    def wait_for(self, command, expected):
        wait_until(lambda: self.ask(command) == expected, f"{command} to give {expected!r}")

    @contextmanager
    def expecting_change(self):
        time.sleep(0.1)  # So that a late report of an earlier change is not taken for this one.
        before = int(self.ask("changes"))
        yield
        wait_until(lambda: int(self.ask("changes")) > before, "a change to be reported")


@pytest.fixture
def root():
    return f"/made/on/demand/{uuid.uuid4().hex}"


@pytest.fixture
def address(shared_zookeeper, root):
    return shared_zookeeper.address + root


@pytest.fixture
def link(supervisor, shared_zookeeper):
    return Proxy(supervisor, shared_zookeeper.address)


def test_servers_are_listed_until_their_leases_end(supervisor, address):
    first, second, observer = (Holder(supervisor, address) for _ in range(3))
    assert first.ask("register a host:1") == ""
    assert first.ask("register a host:1") == ""
    assert second.ask("register a host:1").startswith("ALREADY_EXISTS")
    assert second.ask("register b host:1") == ""
    assert sorted(observer.ask("servers").split()) == ["a=host:1", "b=host:1"]
    first.stop()
    observer.wait_for("servers", "b=host:1")


def test_one_master_at_a_time(supervisor, address):
    first, second = (Holder(supervisor, address) for _ in range(2))
    assert second.ask("master").startswith("NOT_FOUND")
    assert first.ask("campaign host:1") == "elected"
    assert second.ask("campaign host:1") == "standby"
    assert first.ask("campaign host:1") == "elected"
    first.stop()
    second.wait_for("campaign host:2", "elected")
    assert second.ask("master") == "host:2"


@pytest.mark.parametrize("change", ["register s{} host:1", "campaign host:{}"])
def test_every_change_is_reported_without_asking_again(supervisor, address, change):
    observer = Holder(supervisor, address)
    assert observer.ask("servers") == ""
    for turn in range(3):
        other = Holder(supervisor, address)
        with observer.expecting_change():
            other.ask(change.format(turn))
        with observer.expecting_change():
            other.stop()


def test_a_holder_distrusts_its_lease_before_others_see_it_gone(supervisor, address, link, root):
    holder = Holder(supervisor, link.address + root, "2s")
    observer = Holder(supervisor, address)
    assert holder.ask("register a host:1") == ""
    link.cut()
    observer.wait_for("servers", "")
    assert holder.ask("state") == "invalid"
    assert holder.ask("servers").startswith("UNAVAILABLE cannot reach ZooKeeper at 127.0.0.1")
    link.heal()
    holder.wait_for("state", "lost")


def test_a_frozen_holder_wakes_without_a_lease(supervisor, address):
    holder, observer = Holder(supervisor, address, "2s"), Holder(supervisor, address)
    assert holder.ask("campaign host:1") == "elected"
    holder.pause()
    observer.wait_for("campaign host:2", "elected")
    holder.send("state")
    holder.resume()
    assert holder.reply() != "valid"
    holder.wait_for("state", "lost")


@pytest.mark.parametrize(
    ("create", "success"), [("register a host:1", ""), ("campaign host:1", "elected")]
)
def test_a_create_is_repeated_after_a_lost_reply(
    supervisor, shared_zookeeper, link, root, create, success
):
    def nodes():
        return [node for node in shared_zookeeper.ephemeral_nodes() if node.startswith(root)]

    holder = Holder(supervisor, link.address + root)
    link.drop_replies = True
    holder.send(create)
    wait_until(nodes, "the create to take effect")
    link.heal()
    assert holder.reply().startswith("UNAVAILABLE")
    holder.wait_for(create, success)
    assert len(nodes()) == 1


def test_a_lease_outlives_a_restart_of_zookeeper_quietly(supervisor, zookeeper):
    holder = Holder(supervisor, zookeeper.address, "4s")
    assert holder.ask("register a host:1") == ""
    zookeeper.kill()
    holder.wait_for("state", "invalid")
    zookeeper.start()
    holder.wait_for("state", "valid")
    assert holder.ask("servers") == "a=host:1"
    assert len(holder.log().splitlines()) <= 4


def test_a_lease_is_given_up_when_zookeeper_stays_silent(supervisor, link, root):
    holder = Holder(supervisor, link.address + root, "500ms")
    link.cut()
    holder.wait_for("state", "lost")


def test_the_granted_timeout_counts_and_not_the_one_asked_for(supervisor):
    zookeeper = ZooKeeper(supervisor, max_session_ms=1500).start()
    link = Proxy(supervisor, zookeeper.address)
    holder = Holder(supervisor, link.address, "10m")
    assert "make the lease 1500 ms" in holder.log()
    link.cut()
    time.sleep(1.5)
    assert holder.ask("state") != "valid"


def test_a_node_deleted_by_hand_ends_the_lease(supervisor, shared_zookeeper, address, root):
    holder = Holder(supervisor, address, "4s")
    assert holder.ask("register a host:1") == ""
    shared_zookeeper.delete(f"{root}/servers/a@host:1")
    holder.wait_for("state", "lost")
    assert "a@host:1" in holder.wait_for_log("the lease is lost.*").group()


def test_release_does_not_wait_for_a_silent_zookeeper(supervisor, link, root):
    holder = Holder(supervisor, link.address + root, "60s")
    link.cut()
    assert holder.ask("servers").startswith("UNAVAILABLE")
    holder.stop()


def test_an_unreachable_address_is_named(supervisor):
    closed = supervisor.reserve_address()
    holder = Holder(supervisor, closed, patience="300ms")
    assert holder.greeting.startswith(f"UNAVAILABLE cannot reach ZooKeeper at {closed}")
    assert holder.log() == ""


def test_one_live_address_is_enough(supervisor, address):
    assert Holder(supervisor, f"{supervisor.reserve_address()},{address}").greeting == "acquired"
