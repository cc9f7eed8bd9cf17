"""The faults of a chaos run. Each heals what it broke, and leaves the rest to the cluster."""

import random
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from fixtures import Cluster, Load, Server
from fixtures.ceph import Ceph


class Nemesis:
    def __init__(self, cluster: Cluster, load: Load, ceph: Ceph | None, seed: int) -> None:
        self.counts: Counter[str] = Counter()
        self._cluster = cluster
        self._load = load
        self._ceph = ceph
        self._random = random.Random(seed)
        self._deck: list[Callable[[], None]] = []

    def kinds(self) -> list[Callable[[], None]]:
        return [
            self.kill_server,
            self.kill_several_servers,
            self.kill_during_recovery,
            self.restart_server,
            self.freeze_server,
            self.cut_server_from_zookeeper,
            self.lose_replies,
            self.lose_replies_and_kill,
            self.kill_master,
            self.freeze_master,
            self.cut_master_from_zookeeper,
            self.restart_zookeeper,
            self.crash_while_idle,
            *([self.kill_osd] if self._ceph else []),
        ]

    def strike(self) -> None:
        """Deals from a shuffled deck, so that a short run meets every kind."""
        if not self._deck:
            self._deck = self.kinds()
            self._random.shuffle(self._deck)
        fault = self._deck.pop()
        self._note(fault.__name__)
        fault()
        self.counts[fault.__name__] += 1
        # Otherwise the next fault lands in the recovery from this one.
        if self._random.random() < 0.6:
            self._load.wait_for_progress()
            time.sleep(self._random.uniform(0, 0.3))

    def _note(self, text: str) -> None:
        """With the time written as in the servers' logs, so that they can be merged."""
        stamp = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        with (self._cluster.supervisor.directory / "faults.log").open("a") as log:
            print(stamp, text, file=log)

    def _wait_leases(self, shortest: float, longest: float) -> None:
        time.sleep(self._cluster.lease_seconds * self._random.uniform(shortest, longest))

    def _take_aim(self, *servers: Server) -> None:
        self._load.ask("hurry")
        time.sleep(self._random.uniform(0.005, 0.06))
        self._note("on " + " ".join(server.name for server in servers))

    def _some_servers(self, count: int) -> list[Server]:
        chosen = self._random.sample(self._cluster.tablet_servers, count)
        self._take_aim(*chosen)
        return chosen

    def _master(self) -> Server:
        """The one that was elected last."""
        chosen = max(self._cluster.masters, key=lambda master: master.last_logged("now the active"))
        self._take_aim(chosen)
        return chosen

    @contextmanager
    def _killed(self, *servers: Server) -> Iterator[None]:
        for server in servers:
            server.kill()
        yield
        for server in servers:
            server.launch()
        for server in servers:
            server.wait_until_ready()

    def _freeze(self, server: Server) -> None:
        server.pause()
        self._wait_leases(1.1, 2)
        server.resume()

    def _cut_from_zookeeper(self, server: Server) -> None:
        server.link.drop_replies = True
        server.link.drop_requests = self._random.random() < 0.7
        self._wait_leases(0.5, 1.8)
        server.link.heal()

    def kill_server(self) -> None:
        with self._killed(*self._some_servers(1)):
            self._wait_leases(0, 1.2)

    def kill_several_servers(self) -> None:
        count = self._random.randint(2, len(self._cluster.tablet_servers))
        with self._killed(*self._some_servers(count)):
            self._wait_leases(0, 1.2)

    def kill_during_recovery(self) -> None:
        """A second process dies just as the first one's tablets are being taken over."""
        first, second = self._some_servers(2)
        if self._random.random() < 0.3:
            second = self._master()
        with self._killed(first):
            self._cluster.wait_for_lease_to_end(first)
            time.sleep(self._random.uniform(0, 0.02))
            with self._killed(second):
                pass

    def restart_server(self) -> None:
        self._some_servers(1)[0].restart()

    def freeze_server(self) -> None:
        self._freeze(self._some_servers(1)[0])

    def cut_server_from_zookeeper(self) -> None:
        self._cut_from_zookeeper(self._some_servers(1)[0])

    @contextmanager
    def _replies_lost(self) -> Iterator[list[Server]]:
        """Writes take effect unknown to their clients, which must send them again."""
        self._load.wait_for_progress()
        fronts = {each: each.front for each in self._cluster.tablet_servers if each.front}
        self._take_aim(*fronts)
        for front in fronts.values():
            front.drop_replies = True
        try:
            self._wait_leases(0.1, 0.4)
            yield list(fronts)
        finally:
            for front in fronts.values():
                front.heal()

    def lose_replies(self) -> None:
        with self._replies_lost():
            pass

    def lose_replies_and_kill(self) -> None:
        with self._replies_lost() as servers, self._killed(self._random.choice(servers)):
            pass

    def kill_master(self) -> None:
        everyone = self._random.random() < 0.3
        with self._killed(*(self._cluster.masters if everyone else [self._master()])):
            self._wait_leases(0, 1.2)

    def freeze_master(self) -> None:
        self._freeze(self._master())

    def cut_master_from_zookeeper(self) -> None:
        self._cut_from_zookeeper(self._master())

    def restart_zookeeper(self) -> None:
        self._cluster.zookeeper.kill()
        self._wait_leases(0, 0.5)
        self._cluster.zookeeper.start()

    def crash_while_idle(self) -> None:
        """Some bugs show only when no later write comes to cover for an earlier one."""
        self._load.ask("pause")
        self._wait_leases(0.2, 0.8)
        with self._killed(*self._some_servers(1)):
            pass
        self._wait_leases(0, 1.3)
        self._load.ask("resume")

    def kill_osd(self) -> None:
        assert self._ceph
        osd = self._random.choice(self._ceph.osds)
        osd.kill()
        with self._killed(*self._some_servers(1)):
            self._wait_leases(0, 2)
            # Before the server: if the last OSD to die has not caught up, Ceph waits for this one.
            osd.start()
