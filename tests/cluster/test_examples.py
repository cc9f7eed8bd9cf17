"""The programs in client/examples, linked with libstele.so, print what the docs say they do."""

import pytest

from fixtures import program


def page(chat, newest):
    return f"{chat}: " + " ".join(f"#{number}" for number in range(newest, newest - 50, -1))


OUTPUTS = {
    "webtable": [
        "com.example.www/ <html>crawl 5</html>",
        "com.example.www/ <html>crawl 4</html>",
        "com.example.www/ <html>crawl 3</html>",
        "links into example.com: 4",
    ],
    "profiles": [
        "recent: engine dinghy compass",
        "history: engine dinghy compass boots",
        "this week: engine dinghy",
    ],
    "chat": [
        page("garden", 200),
        page("garden", 150),
        page("stadium", 200),
        page("stadium", 150),
        "user-1 gets stadium/moderator",
        "user-2 is too late for stadium/moderator",
    ],
    "trucks": [
        "truck 2, minutes 10 to 12: truck2@10 truck2@11 truck2@12",
        "south, the last two minutes: truck4@59 truck3@59 truck4@58 truck3@58",
    ],
}


@pytest.mark.parametrize("name", OUTPUTS)
def test_an_example_runs_and_runs_again(supervisor, standalone, name):
    for _ in range(2):
        ran = supervisor.run(program(f"example-{name}"), env={"STELE_SERVER": standalone.address})
        assert ran.stdout.splitlines() == OUTPUTS[name]


def test_an_example_with_no_server_says_so(supervisor):
    address = supervisor.reserve_address()
    ran = supervisor.run(program("example-chat"), env={"STELE_SERVER": address}, expect=1)
    assert f"no Stele server answers at {address}" in ran.stderr
