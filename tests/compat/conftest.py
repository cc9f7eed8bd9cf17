"""Servers that the compatibility tests share. Each test works in an instance of its own."""

from collections.abc import Iterator

import pytest

from compat.google_api import GoogleApi
from fixtures import Cluster, Server, Standalone, Supervisor


@pytest.fixture(scope="session", params=["standalone", "cluster"])
def server(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Server]:
    """The standalone server, and then one of three tablet servers."""
    with Supervisor(tmp_path_factory.mktemp(request.param)) as owner:
        if request.param == "standalone":
            yield Standalone(owner).start()
        else:
            cluster = Cluster(owner, request.getfixturevalue("shared_zookeeper"), lease_seconds=10)
            yield cluster.start(masters=1, tablet_servers=3).tablet_servers[0]


@pytest.fixture
def api(server: Server, supervisor: Supervisor) -> GoogleApi:
    return GoogleApi(supervisor, server.address)


@pytest.fixture
def table(api: GoogleApi) -> str:
    """The full name of a table "t" of several tablets, with the families of google_api.FAMILIES."""
    return api.create_table()
