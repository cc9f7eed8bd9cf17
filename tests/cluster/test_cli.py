"""The stele program against real servers. Imports and exports are in test_import.py."""

import re
import shutil

import pytest

from fixtures import program, wait_until
from fixtures.terminal import Terminal

NO, BAD_INPUT, NOT_FOUND, REFUSED, UNAVAILABLE = 1, 2, 3, 4, 5


@pytest.fixture
def stele(standalone):
    standalone.cli("table", "create", "things", "--family", "f", "--family", "g", "--split", "m")
    return standalone.cli


def script(stele, lines, **options):
    """Runs many commands in one process."""
    return stele("shell", input="\n".join(lines), **options).stdout


def cells(stele, *arguments):
    return [
        f"{cell['row']} {cell['family']}:{cell['qualifier']}={cell['value']}"
        for cell in stele.json(*arguments)
    ]


def test_a_description_recreates_its_table(standalone):
    stele = standalone.cli
    script(
        stele,
        [
            "table create t --split-size 64MiB --milliseconds --protect",
            "family create t a --max-versions 3 --max-age 7d --group pages",
            "family create t b --gc 'age > 36h and (versions > 1 or age > 1y)'",
            "family create t c --aggregate sum",
            "family create t d --text",
            "family create t e --text",
            "family set t e --no-text",
            "family set t b --text",
            "group set t pages --compression zstd --block-size 64KiB --in-memory --bloom none",
            "group set t pages --no-in-memory --bloom row",
            "set t r a:q=1 --timestamp '1h ago'",
        ],
    )
    described = stele("describe", "t").stdout
    assert "t a --gc 'versions > 3 or age > 7d' --group pages\n" in described
    assert "t pages --block-size 64KiB --compression zstd --bloom row\n" in described
    stele("--instance", "other/place", "shell", input=described)
    [copy] = stele.json("describe", "t", env={"STELE_INSTANCE": "other/place"})
    assert [copy] == stele.json("describe", "t")
    assert (copy["split_size"], copy["milliseconds"], copy["protected"]) == (64 << 20, True, True)
    assert copy["families"] == stele.json("family", "list", "t")
    assert copy["families"][2]["aggregate"] == "sum"
    assert [each["family"] for each in copy["families"] if each["text"]] == ["b", "d"]


def test_destroying_data_needs_consent(stele):
    script(stele, [f"set things {row} f:q=1 g:q=1" for row in ("a", "a", "b1", "b2", "c")])
    destructive = [
        ["family", "set", "things", "f", "--max-versions", "1"],
        ["family", "delete", "things", "g"],
        ["drop", "things", "--prefix", "b"],
        ["table", "delete", "things"],
    ]
    for command in destructive:
        assert "--yes" in stele(*command, expect=REFUSED, input="y\n").stderr
    assert "say which rows" in stele("drop", "things", "--yes", expect=BAD_INPUT).stderr
    assert len(cells(stele, "scan", "things")) == 10
    for command in destructive[:3]:
        stele(*command, "--yes")
    assert cells(stele, "scan", "things") == ["a f:q=1", "c f:q=1"]

    script(stele, ["family set things f --max-versions 2", "table set things --protect"])
    assert "--no-protect" in stele(*destructive[3], "--yes", expect=REFUSED).stderr
    assert not script(
        stele, ["table set things --no-protect", "table delete things -y", "table list"]
    )


def test_any_bytes_are_shown_harmlessly_and_read_back(stele, tmp_path):
    everything = bytes(range(256)) + "é\u009b\u202e ".encode()
    typed = "".join(f"\\x{byte:02x}" for byte in everything)
    stele("set", "things", typed, f"f:{typed}={typed}")
    shown = stele("scan", "things").stdout
    row, column, _, value = shown.removesuffix("\n").split("\t")
    assert (row + column + value).isprintable() and "é" in value
    stele("set", "things", "copy", f"{column}={value}")
    assert stele("get", "things", "copy", column, "--raw", text=False).stdout == everything
    assert stele("get", "things", row).stdout == shown

    (tmp_path / "blob").write_bytes(everything)
    stele("set", "things", "file", f"f:={tmp_path}/blob", "--from-file")
    assert stele("get", "things", "file", "--raw", text=False).stdout == everything
    assert not stele("get", "things", "absent").stdout
    stele("get", "things", "absent", "--raw", expect=NO)


def test_conditions_counters_and_deletes(stele):
    stele("set", "things", "seat", "f:owner=ada", "--if-absent", "f:owner")
    stele("set", "things", "seat", "f:owner=bob", "--if-absent", "f:owner", expect=NO)
    stele("set", "things", "seat", "f:owner=cy", "--if", "f:owner=ada")
    stele("delete", "things", "seat", "--if", "f:owner=ada", expect=NO)
    stele("set", "things", "seat", "f:x=1", "--if-absent", "ff:owner", expect=NOT_FOUND)
    assert cells(stele, "get", "things", "seat") == ["seat f:owner=cy", "seat f:owner=ada"]
    output = script(
        stele,
        [
            "delete things seat --if-present f:owner",
            "increment things n f:count",
            "increment things n f:count -5",
            "append things s f:log=a",
            "append things s f:log=b",
            *(f"set things v f:q={time} g:q=x --timestamp {time}" for time in (1, 2, 3)),
            "delete things v f:q --since 2 --until 3",
            "delete things v g",
            "family create things top --aggregate max",
            *(f"aggregate things w top:q {amount}" for amount in (3, 8, 5)),
        ],
    )
    assert output == "1\n-4\n"
    assert cells(stele, "scan", "things", "--integers") == [
        "n f:count=-4",
        "n f:count=1",
        "s f:log=ab",
        "s f:log=a",
        "v f:q=3",
        "v f:q=1",
        "w top:q=8",
    ]


def test_scans_pick_rows_and_cells(stele):
    script(
        stele,
        [
            "set things com.a/ f:x=old g:y=1 --timestamp 10",
            "set things com.a/ f:x=new f:xx=2 --timestamp 20",
            "set things --url http://www.a.com/p f:x=old --timestamp 30",
            "set things com.ab/ g:y=3 --timestamp 40",
            "set things z f:z=4 --timestamp 50",
        ],
    )
    expectations = {
        "--prefix com.a/": "new old 2 1",
        "--domain a.com --family f --column f:x --versions 1": "old new 2",
        "--start com.ab --reverse": "4 3",
        "--prefix com --end com.ab --after com.a.www/p --cells 1": "new",
        "--prefix z --domain a.com": "",
        "--column-prefix f:x --column g:y --since 20 --until 41 --limit 2": "old new 2",
        "--versions 1 --value-regex o.d": "old",
        "--row-regex com.a/ --qualifier-regex x+ --reverse-columns": "2 new old",
        "--filter 'if(column(g, y) | value-range(2,), all, time-range(45,))'": "3 4",
        "--filter 'interleave(value(\"1\"), column-range(f, xx, y))'": "2 1",
    }
    output = script(stele, (f"scan things {flags}\nversion" for flags in expectations))
    results = re.split("stele .*\n", output)[:-1]
    for (flags, values), lines in zip(expectations.items(), results, strict=True):
        assert [line.split("\t")[3] for line in lines.splitlines()] == values.split(), flags
    assert stele("scan", "things", "--keys-only", "--family", "g").stdout == "com.a/\ncom.ab/\n"
    assert script(stele, ["count things", "count things --column f:x --json"]) == '4\n{"rows":2}\n'


def test_a_filter_over_all_of_a_big_table_is_refused(stele):
    script(stele, [f"set things {row} f:q={row * 3000}" for row in "abxy"])
    small = {"env": {"STELE_BIG_TABLE": "1KiB"}}
    search = ["things", "--value-regex", "x+"]
    for command in ("scan", "count"):
        message = stele(command, *search, expect=REFUSED, **small).stderr
        assert re.search(r"about [\d.]+ .iB.*--allow-full-scan", message)
    assert stele("count", *search, "--allow-full-scan", **small).stdout == "1\n"
    assert stele("count", *search, "--start", "b", **small).stdout == "1\n"
    assert stele("count", "things", **small).stdout == "4\n"


def test_bad_input_names_its_cause_and_writes_nothing(stele):
    cases = [
        (["set", "thing", "r", "f:q=1"], NOT_FOUND, "did you mean 'things'"),
        (["scan", "nowhere"], NOT_FOUND, "stele table create nowhere"),
        (["set", "things", "r", "f:q=1", "nope:q=1"], NOT_FOUND, "family create things nope"),
        (["get", "things", "r", "ff"], NOT_FOUND, "did you mean 'f'"),
        (["set", "things", "", "f:q=1"], BAD_INPUT, "row key is empty"),
        (["set", "things", "k" * 65537, "f:q=1"], BAD_INPUT, "the limit is 65536"),
        (["set", "things", "r", "f:q=1", "f=1"], BAD_INPUT, "FAMILY:QUALIFIER=VALUE"),
        (["set", "things", "r", f"f:{'q' * 16385}=1"], BAD_INPUT, "qualifier"),
        (["scan", "things", "--value-regex", "("], BAD_INPUT, "missing )"),
        (["table", "create", "things"], REFUSED, "exists"),
        (["--instance", "", "set", "things", "r", "f:q=1"], BAD_INPUT, "--instance is empty"),
        (["table", "create", "\x1b[2J"], BAD_INPUT, "\\x1b[2J"),
    ]
    for arguments, code, cause in cases:
        assert cause in stele(*arguments, expect=code).stderr
    failed = stele("shell", input="get things\nset things r f:q=1", expect=BAD_INPUT)
    assert "ROW is missing" in failed.stderr
    assert not stele("scan", "things").stdout


def test_an_unreachable_server_is_named(cli, supervisor):
    address = supervisor.reserve_address()
    message = cli("--server", address, "set", "t", "r", "f:q=1", expect=UNAVAILABLE).stderr
    assert address in message and message.count("stele-standalone") == 1


def test_tablets_are_split_moved_merged_and_drained(cluster):
    stele = cluster.cli
    first, second = (server["server"] for server in stele.json("servers"))
    script(
        stele,
        [
            "table create t --family f --split g",
            *(f"set t {row} f:q=1" for row in "ahz"),
            r"split t p\xff",
            "flush t",
            f"move t z {first}",
        ],
    )
    tablets = stele.json("tablets", "t")
    assert [(each["start"], each["end"]) for each in tablets] == [
        ("", "g"),
        ("g", r"p\xff"),
        (r"p\xff", ""),
    ]
    assert tablets[2]["server"] == first
    wait_until(lambda: all(each["bytes"] for each in stele.json("tablets", "t")), "sizes")
    script(stele, [f"merge t {tablets[2]['start']}", f"drain {first}", "compact t"])
    assert [each["server"] for each in stele.json("tablets", "t")] == [second, second]
    assert "0 faults" in stele("check").stderr
    assert stele("count", "t").stdout == "3\n"


def test_a_terminal_gets_a_table_that_stored_text_cannot_drive(stele, standalone, supervisor):
    stele("set", "things", "r", rf"f:q=\x1b]0;owned\x07{'long ' * 50}", "--timestamp", "0")
    shown = Terminal(supervisor, standalone.address, "stele", "get", "things", "r").finish()
    heading, line = shown.splitlines()
    assert heading == "ROW  COLUMN  TIME                         VALUE"
    assert line.startswith(r"r    f:q     1970-01-01T00:00:00.000000Z  \x1b]0;owned\x07long")
    assert len(line) == 100 and line.endswith("…")
    raw = Terminal(supervisor, standalone.address, "stele", "get", "things", "r", "--raw").finish()
    assert raw.startswith(r"\x1b]0;owned\x07long")


def test_the_shell_completes_asks_remembers_and_survives_interrupts(stele, standalone, supervisor):
    def enter(keys):
        shell.expect("stele> ")
        shell.wait_for_line_editor()
        shell.type(keys)

    shell = Terminal(supervisor, standalone.address, "stele", "shell")
    enter("set thi\trow g\tq=héllo\n")
    enter("table del\tthings\n")
    shell.expect("Go on? [y/N] ")
    shell.type("\n")
    shell.expect("nothing was changed")
    enter("half a line")
    shell.expect("half a line")
    shell.type("\x03")

    standalone.pause()
    enter("scan things\n")
    shell.expect("scan things\r\n")

    def interrupt() -> bool:
        shell.type("\x03")
        return shell.shows("stele: ")

    wait_until(interrupt, "the scan to be cancelled")
    standalone.resume()
    enter("get things row\n")
    assert "g:q" in shell.expect("héllo\r\n")
    enter("\x04")
    shell.finish()

    shell = Terminal(supervisor, standalone.address, "stele", "shell")
    enter("\x1b[A\n")
    shell.expect("héllo\r\n")
    enter("family delete things g\n")
    shell.expect("Go on? [y/N] ")
    shell.type("y\n")
    enter("exit\n")
    shell.finish()
    assert [each["family"] for each in stele.json("family", "list", "things")] == ["f"]


@pytest.mark.parametrize(
    "command", [["bash", "--norc", "+o", "history"], ["zsh", "--no-rcs"]], ids=["bash", "zsh"]
)
def test_completion_in(command, stele, standalone, supervisor, tmp_path):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    (tmp_path / "people.csv").write_text("id,name\nr,ada\n")
    terminal = Terminal(supervisor, standalone.address, *command)
    setup = "autoload compinit; compinit -D -u; " if command[0] == "zsh" else ""
    lines = [
        f"{setup}source <(stele completion {command[0]})",
        f"stele imp\tthi\t{tmp_path}/peo\t--key id --fam\tg\t",
        "stele set thi\tr f\tq=1",
        "stele group set thi\tdef\t--compression=z\t",
    ]
    for number, line in enumerate(lines):
        terminal.wait_for_line_editor()
        terminal.type(f"{line}; echo done$(({number}))\n")
        terminal.expect(f"done{number}\r\n")
    terminal.wait_for_line_editor()
    terminal.type("exit\n")
    terminal.finish()
    assert cells(stele, "get", "things", "r") == ["r f:q=1", "r g:name=ada"]
    assert stele.json("group", "list", "things")[0]["compression"] == "zstd"


def test_help_and_the_manual_cover_every_command(supervisor):
    def local(*arguments, **options):
        return supervisor.run(program("stele"), *arguments, **options).stdout

    commands = re.findall(r"^  ([a-z]+(?: [a-z]+)?)  ", local("--help"), re.MULTILINE)
    manual = local("manual")
    assert {"get", "family create", "import"} < set(commands)
    assert all(f".SS {command} " in manual for command in commands)
    assert "stele family create web" in local("family", "create", "-h")
    if shutil.which("groff"):
        page = supervisor.run("groff", "-man", "-ww", "-Tascii", "-P-cbou", input=manual)
        assert not page.stderr and "--gc 'age > 90d" in page.stdout
