"""A real site goes into a cluster and comes back out, through a crash and a cold start."""

import io

import pytest
from google.cloud.bigtable.data import ReadRowsQuery, row_filters

from fixtures import ROOT, Standalone, driver, wait_until
from fixtures.google import INSTANCE

SITE = "https://www.sqlite.org/"
KEY_PREFIX = "org.sqlite.www/"


@pytest.fixture
def mirror(supervisor):
    supervisor.run(ROOT / "tests/fetch-sites", "sqlite3-doc", timeout=300)
    return ROOT / "build-tests/sites/sqlite3-doc/usr/share/doc/sqlite3"


def pages_on_disk(directory, site):
    files = directory.rglob("*.html")
    return {site + str(file.relative_to(directory)): file.read_bytes() for file in files}


def pages_through_libstele(supervisor, address):
    result = supervisor.run(driver("read_pages"), address, "webtable", text=False)
    output = io.BytesIO(result.stdout)
    pages = {}
    while header := output.readline():
        size, url = header.decode().split()
        pages[url] = output.read(int(size))
    return pages


def open_google_table(google, address):
    return google.data_client(address).get_table(INSTANCE, "webtable")


def pages_through_google(google, address):
    query = ReadRowsQuery(row_filter=row_filters.FamilyNameRegexFilter("contents"))
    pages = {}
    for row in open_google_table(google, address).read_rows(query):
        url = row["contents", b"url"][0].value.decode()
        assert row.row_key.decode() == url.replace(SITE, KEY_PREFIX)
        pages[url] = row["contents", b""][0].value
    return pages


def assert_same_pages(found, expected):
    assert found.keys() == expected.keys()
    assert [url for url in expected if found[url] != expected[url]] == []


def create_webtable(cli, *splits):
    cli("table", "create", "webtable", *(word for key in splits for word in ("--split", key)))
    cli("family", "create", "webtable", "contents", "--max-versions", 3, "--group", "pages")
    cli("family", "create", "webtable", "anchor")


@pytest.mark.concurrent
def test_a_site_survives_a_crash_and_a_cold_start(
    supervisor, zookeeper, make_cluster, google, mirror
):
    expected = pages_on_disk(mirror, SITE)
    assert len(expected) > 500
    cluster = make_cluster(masters=1, tablet_servers=2, zookeeper=zookeeper)
    splits = [KEY_PREFIX + letter for letter in "cms"]
    create_webtable(cluster.cli, *splits)
    wait_until(lambda: len(set(cluster.owners("webtable")) - {""}) == 2, "both to have tablets")
    owners = cluster.owners("webtable")
    table = open_google_table(google, cluster.tablet_servers[0].address)
    only_urls = ReadRowsQuery(row_filter=row_filters.ColumnQualifierRegexFilter("url"))

    def servers_of_stored_pages():
        keys = [row.row_key.decode() for row in table.read_rows(only_urls)]
        return [owners[sum(key >= split for split in splits)] for key in keys]

    importer = cluster.cli.spawn("import", "webtable", mirror, "--site", SITE)

    def catch_in_the_act():
        """The importer stands still during each look, however long the look takes."""
        importer.pause()
        holders = servers_of_stored_pages()
        if len(holders) < 20:
            importer.resume()
            return None
        return holders

    holders = wait_until(catch_in_the_act, "the first pages", longest_pause=0.005)
    victim = cluster.server_at(max(set(holders), key=holders.count))
    assert len(holders) < len(expected) * 3 // 4
    importer.resume()
    victim.kill()
    importer.check_running()
    assert importer.wait() == 0

    def find_every_page():
        survivor = next(server for server in cluster.tablet_servers if server.running)
        assert_same_pages(pages_through_libstele(supervisor, cluster.address), expected)
        assert_same_pages(pages_through_google(google, survivor.address), expected)
        row = open_google_table(google, survivor.address).read_row(KEY_PREFIX + "about.html")
        assert row["anchor", (KEY_PREFIX + "index.html").encode()][0].value.startswith(b"About")

    find_every_page()
    assert victim.address not in cluster.owners("webtable")

    cluster.kill()
    zookeeper.kill()
    zookeeper.wipe()
    zookeeper.start()
    cluster.start()
    find_every_page()
    cluster.cli("check")


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_one_directory_opens_standalone_and_as_a_cluster(supervisor, make_cluster, end):
    sample = ROOT / "deploy/sample"
    expected = {}

    def import_and_compare(servers, site):
        servers.cli("import", "webtable", sample, "--site", site)
        expected.update(pages_on_disk(sample, site))
        assert_same_pages(pages_through_libstele(supervisor, servers.address), expected)
        servers.cli("check")
        getattr(servers, end)()

    standalone = Standalone(supervisor).start()
    create_webtable(standalone.cli, "org.example.b")
    import_and_compare(standalone, "https://a.example.org/")
    import_and_compare(make_cluster(store=standalone.store), "https://b.example.org/")
    import_and_compare(standalone.start(), "https://c.example.org/")
