"""libstele against real servers, and as other projects link it."""

import re

import pytest

from fixtures import BUILD, ROOT, driver, wait_until


def test_every_call_on_a_standalone_server(supervisor, standalone):
    toured = supervisor.run(driver("library_tour"), env={"STELE_SERVER": standalone.address})
    assert toured.stdout == "toured\n"


def test_every_call_through_one_server_of_a_cluster(supervisor, cluster):
    seed = cluster.tablet_servers[0].address
    assert supervisor.run(driver("library_tour"), env={"STELE_SERVER": seed}).stdout == "toured\n"


@pytest.mark.concurrent
def test_counters_and_scans_ride_through_everything(supervisor, make_cluster):
    cluster = make_cluster(tablet_servers=3)
    first, second, third = cluster.tablet_servers
    rider = supervisor.spawn(driver("library_ride"), env={"STELE_SERVER": first.address})

    def wait_for_a_whole_scan():
        before = rider.log().count("scanned")

        def scanned_twice():
            rider.check_running()
            return rider.log().count("scanned") >= before + 2

        wait_until(scanned_twice, "the client to scan")

    wait_for_a_whole_scan()
    for key, server in [("150", third), ("100", second), ("050", first)]:
        cluster.cli("split", "ride", key)
        cluster.cli("move", "ride", key, server.address)
    cluster.cli("merge", "ride", "050")
    cluster.cli("move", "ride", "000", first.address)
    wait_for_a_whole_scan()

    first.kill()  # The client's only seed.
    wait_for_a_whole_scan()
    cluster.cli("move", "ride", "100", second.address)
    second.pause()
    wait_for_a_whole_scan()
    second.resume()
    wait_for_a_whole_scan()
    rider.stop()


@pytest.mark.parametrize(("library", "table"), [("libstele.so", "-D"), ("libstele.a", "-g")])
def test_the_library_exports_just_what_its_header_declares(supervisor, library, table):
    header = (ROOT / "client" / "include" / "stele.h").read_text()
    declaration = r"^(?!typedef|static| )[\w *]*?\b(stele_\w+)\("
    declared = set(re.findall(declaration, header, re.MULTILINE))
    listing = supervisor.run("nm", table, "--defined-only", "-j", BUILD / "lib" / library).stdout
    assert "stele_get" in declared
    assert set(listing.split()) == declared
