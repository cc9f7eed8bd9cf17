"""The fixtures of every test that runs real processes. docs/testing.md describes them."""

import os
from collections.abc import Callable, Generator, Iterator
from pathlib import Path

import pytest

from fixtures import Cli, Cluster, Standalone, Supervisor, ZooKeeper
from fixtures.google import OFFLINE_ENVIRONMENT, GoogleClients

os.environ.update(OFFLINE_ENVIRONMENT)

SUPERVISOR = pytest.StashKey[Supervisor]()


@pytest.fixture
def supervisor(request: pytest.FixtureRequest, tmp_path: Path) -> Iterator[Supervisor]:
    """Owns the test's processes. The test fails unless they all end cleanly."""
    with Supervisor(tmp_path) as owner:
        request.node.stash[SUPERVISOR] = owner
        yield owner


@pytest.fixture(scope="session")
def shared_zookeeper(tmp_path_factory: pytest.TempPathFactory) -> Iterator[ZooKeeper]:
    """For tests that leave ZooKeeper alone; each cluster gets a path of its own in it."""
    with Supervisor(tmp_path_factory.mktemp("zookeeper")) as owner:
        yield ZooKeeper(owner).start()


@pytest.fixture
def zookeeper(supervisor: Supervisor) -> ZooKeeper:
    """The test's own ZooKeeper, to pause, restart or wipe."""
    return ZooKeeper(supervisor).start()


@pytest.fixture
def cli(supervisor: Supervisor) -> Cli:
    """The stele program, pointed at a port where nothing listens."""
    return Cli(supervisor, supervisor.reserve_address)


@pytest.fixture
def standalone(supervisor: Supervisor) -> Standalone:
    return Standalone(supervisor).start()


@pytest.fixture
def make_cluster(request: pytest.FixtureRequest, supervisor: Supervisor) -> Callable[..., Cluster]:
    """make_cluster(masters=1, tablet_servers=2, **options), with the options of Cluster."""

    def make(masters: int = 1, tablet_servers: int = 2, **options) -> Cluster:
        if "zookeeper" not in options:
            options["zookeeper"] = request.getfixturevalue("shared_zookeeper")
        return Cluster(supervisor, **options).start(masters, tablet_servers)

    return make


@pytest.fixture
def cluster(make_cluster: Callable[..., Cluster]) -> Cluster:
    """A master and two tablet servers."""
    return make_cluster()


@pytest.fixture
def google(supervisor: Supervisor) -> GoogleClients:
    """Makes Google's Python clients, and closes them before the servers stop."""
    return GoogleClients(supervisor)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.failed and report.when != "teardown" and SUPERVISOR in item.stash:
        for process in item.stash[SUPERVISOR].processes:
            report.sections.append((str(process.log_path), process.log_tail()))
    return report
