"""The status page in headless Chromium."""

import json
import shutil
from pathlib import Path

from fixtures import Standalone
from fixtures.watching import HTTP_FLAGS, QUICK_SAMPLES, Monitor, heat_up

MARKUP = "<img/src=x/onerror=alert(1)>"


def test_page_shows_the_hot_range_and_keeps_keys_as_text(supervisor):
    server = Standalone(supervisor, flags=[*HTTP_FLAGS, *QUICK_SAMPLES]).start()
    server.cli("table", "create", "web", "--family", "f", "--split", MARKUP, "--split", "m")
    server.cli("table", "create", "other", "--family", "notes")
    server.cli("set", "web", "cold", "f:x=1")
    server.cli("set", "web", "rosetta", "f:x=1")
    heat_up(server.cli, "web", "rosetta")

    url = Monitor(server).url
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    assert browser, "chromium is not on PATH"
    address = f"{url}#table=projects/local/instances/default/tables/web"
    script = Path(__file__).with_name("look.js")
    looked = supervisor.run(
        "node", script, browser, address, supervisor.directory, "other", timeout=180
    )
    seen = json.loads(looked.stdout)

    assert seen["errors"] == []
    assert all(request.startswith(url) for request in seen["requests"])
    assert "all tablets served" in seen["text"]
    assert server.address in seen["text"]
    assert seen["bands"] == ["(start)", MARKUP, "m"]
    assert seen["images"] == 0
    for scheme in ("light", "dark"):
        *cold, hot = seen[scheme]
        assert cold == [0, 0] and hot > 100, scheme
    assert "notes" in seen["families"]
