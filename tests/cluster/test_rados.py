"""The RADOS store, on a real Ceph."""

from collections.abc import Iterator

import pytest

from fixtures import BUILD, Supervisor
from fixtures.ceph import Ceph


@pytest.fixture(scope="module")
def ceph(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Ceph]:
    with Supervisor(tmp_path_factory.mktemp("ceph")) as owner:
        yield Ceph(owner).start()


def test_the_store_contract_holds(supervisor: Supervisor, ceph: Ceph) -> None:
    store = ceph.new_store()
    suite = BUILD / "tests" / "store_contract_test"
    supervisor.run(suite, env={**ceph.env, "STELE_TEST_RADOS": store}, timeout=400)
    prefix = store.rpartition("/")[2]
    assert any(name.startswith(prefix) and "/segment." in name for name in ceph.objects())
