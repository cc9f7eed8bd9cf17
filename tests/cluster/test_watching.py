"""Metrics, health, the overview, and who may see them."""

import base64
import re
import ssl
import time

import pytest

from fixtures import ROOT, Standalone, program, wait_until
from fixtures.security import Security
from fixtures.watching import HTTP_FLAGS, QUICK_SAMPLES, Monitor, heat_up

PRIVATE_PATHS = ("/", "/status.js", "/status.json", "/metrics")


@pytest.fixture
def watched(supervisor):
    return Standalone(supervisor, flags=[*HTTP_FLAGS, *QUICK_SAMPLES]).start()


def test_metrics_count_requests_and_cover_the_alerts_and_the_manual(watched):
    watched.cli("table", "create", "t", "--family", "f")
    watched.cli("shell", input="set t a f:x=hello\n" * 3 + "get t a\n" * 5)
    watched.cli("increment", "t", "a", "f:x", expect=4)
    metrics = Monitor(watched).metrics()
    retried = metrics['stele_request_errors_total{code="NOT_SERVING"}']
    assert metrics["stele_reads_total"] == 5
    assert metrics["stele_writes_total"] == 4 + retried
    assert metrics['stele_request_errors_total{code="FAILED_PRECONDITION"}'] == 1
    assert metrics['stele_read_seconds_bucket{le="+Inf"}'] == 5
    assert metrics["stele_log_sync_seconds_count"] == 3
    assert metrics["stele_read_bytes_total"] > 25 and metrics["stele_store_free_bytes"] > 0

    served = {name.split("{")[0] for name in metrics}
    alerts = (ROOT / "deploy/prometheus/alerts.yml").read_text()
    manual = (ROOT / "docs/monitoring.md").read_text()
    named = set(re.findall(r'stele_\w+(?:\{\w+="\w+"\})?', alerts))
    assert len(named) > 10 and named - served - set(metrics) == set()
    families = {re.sub(r"^stele_|_(bucket|sum|count)$", "", name) for name in served}
    for name in families | set(re.findall(r"alert: (\w+)", alerts)):
        assert f"`{name}`" in manual


@pytest.mark.concurrent
def test_sampling_keeps_the_counts_and_slow_requests_are_logged_sparingly(supervisor, watched):
    monitor = Monitor(watched)
    flags = ["--server", watched.address, "--rows", "1000", "--value-size", "16"]
    load = supervisor.spawn(program("stele-bench"), *flags, "--duration", "60s", "counter")
    wait_until(lambda: monitor.metrics()["stele_writes_total"] > 20000, "the load")

    def stall() -> bool:
        watched.pause()
        time.sleep(0.55)
        watched.resume()
        return monitor.metrics()["stele_slow_requests_total"] > 5

    wait_until(stall, "a pause to catch some writes")
    load.kill()
    watched.wait_for_log(r"slow write: \d+ ms at row '.*' of projects/\S+/tables/bench")
    metrics = monitor.metrics()
    assert watched.log().count("slow write") < metrics["stele_slow_requests_total"] / 2
    assert metrics["stele_write_seconds_count"] == pytest.approx(
        metrics["stele_writes_total"], rel=0.05
    )


def test_status_and_top_show_the_hot_range(watched):
    cli = watched.cli
    cli("table", "create", "t", "--family", "f", "--split", r"g\x1b[2J\xff", "--split", "p")
    heat_up(cli, "t", "hot")
    heat = cli.json("status")[0]["focus"]["heat"]
    assert heat["starts"] == ["", r"g\x1b[2J\xff", "p"]
    totals = [sum(sample["reads"][band] for sample in heat["samples"]) for band in range(3)]
    assert totals[0] == totals[2] == 0 < totals[1]
    top = cli("top", "t").stdout
    assert re.search(r"g\\x1b\[2J\\xff │.*█", top) and "\x1b" not in top
    assert len(cli.json("top", "--rounds", "2", "--every", "1ms")) == 2

    cli("split", "t", "k")
    assert re.search(r"split +split t at 'k'", cli("status").stdout)
    cli("top", "absent", expect=3)
    assert Monitor(watched).status("?table=%ff")["code"] == "INVALID_ARGUMENT"


def test_an_open_server_answers_only_to_its_own_name(supervisor, watched):
    monitor = Monitor(watched)
    for path in PRIVATE_PATHS:
        for host in ("localhost:1", "127.0.0.1", "[::1]:9"):
            assert monitor.code(path, Host=host) == 200
        for host in ("stele.example", "127.0.0.1.example:80", "localhost.example", ""):
            assert monitor.code(path, Host=host) == 403
    assert "default-src 'none'" in monitor.request("/")[0].headers["Content-Security-Policy"]
    assert monitor.code("/../CMakeLists.txt") == 404
    assert monitor.request("/", method="POST")[0].status == 405

    store = supervisor.directory / "second"
    start = [program("stele-standalone"), "--store", store, "--listen", "127.0.0.1:0", "--http"]
    assert "--security" in supervisor.run(*start, "0.0.0.0:0", expect=2).stderr
    taken = supervisor.run(*start, monitor.url.split("/")[2], expect=1).stderr
    assert "--http: cannot listen" in taken and "ready on" not in taken


def test_secure_servers_want_an_admins_token_except_for_health(supervisor, make_cluster):
    security = Security(supervisor)
    flags = [*HTTP_FLAGS, *security.flags]
    cluster = make_cluster(2, 1, master_flags=flags, tablet_server_flags=flags)
    security.add_user(cluster.cli, "reader")
    tls = ssl.create_default_context(cafile=security.directory / "admin/ca.pem")
    admin = security.token("admin")
    as_password = base64.b64encode(f"anyone:{admin}".encode()).decode()
    for server in cluster.servers:
        monitor = Monitor(server, tls)
        monitor.wait_until_ready()
        assert monitor.url.startswith("https:") and monitor.code("/healthz") == 200
        for path in PRIVATE_PATHS:
            assert monitor.code(path) == 401
        for wrong in (f"Bearer {security.token('reader')}", f"Bearer {admin}x", "Basic !"):
            assert monitor.code("/status.json", Authorization=wrong) == 401
        assert monitor.code("/metrics", Authorization=f"Basic {as_password}") == 200
        _, text = monitor.request("/status.json", {"Authorization": f"Bearer {admin}"})
        assert '"code":"OK"' in text


def test_every_server_shows_a_failover(make_cluster):
    cluster = make_cluster(
        masters=2,
        lease_seconds=1,
        master_flags=[*HTTP_FLAGS, *QUICK_SAMPLES],
        tablet_server_flags=HTTP_FLAGS,
    )
    cluster.cli("table", "create", "t", "--family", "f")
    cluster.cli("set", "t", "a", "f:x=1")
    cluster.server_at(cluster.owners("t")[0]).kill()
    survivor = next(server for server in cluster.tablet_servers if server.running)
    monitors = [Monitor(server) for server in (survivor, *cluster.masters)]

    def shows_failover(monitor: Monitor) -> bool:
        overview = monitor.status()["cluster"]
        return bool(overview) and any(event["kind"] == "failover" for event in overview["events"])

    wait_until(lambda: all(map(shows_failover, monitors)), "the failover to show")
    for monitor in monitors:
        monitor.wait_until_ready()
    standby, active = sorted(monitors[1:], key=lambda each: each.metrics()["stele_master_active"])
    assert standby.metrics()["stele_master_active"] == 0
    assert active.metrics()['stele_cluster_events_total{kind="failover"}'] >= 1

    survivor.kill()
    wait_until(lambda: active.metrics().get("stele_tablets_unowned") == 1, "an unowned tablet")
    assert "1 NOT SERVED" in cluster.cli("status", expect=1).stdout


def test_a_tablet_server_is_not_ready_before_it_has_joined(make_cluster):
    cluster = make_cluster(masters=0, tablet_servers=1, tablet_server_flags=HTTP_FLAGS)
    monitor = Monitor(cluster.tablet_servers[0])
    assert (monitor.code("/healthz"), monitor.code("/readyz")) == (200, 503)
    assert "no master" in monitor.status()["error"]
    cluster.add_master()
    monitor.wait_until_ready()
