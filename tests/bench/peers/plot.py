"""YCSB rates and server CPU, side by side, as an SVG of bars."""

from pathlib import Path
from xml.etree import ElementTree

from peers.options import YCSB
from peers.report import number
from peers.results import Case, Results
from peers.suites import TARGET_BYTES, TARGET_IN_FLIGHT

_SYSTEMS = {
    "stele": ("Stele", "#1f5fbf"),
    "cassandra": ("Cassandra", "#d9822b"),
    "hbase": ("HBase", "#6b7785"),
}
_PANELS = {
    "per_second": "Operations a second (more is better)",
    "server_cpu_us": "Server CPU for each, µs (less is better)",
}
_LEFT, _TOP, _PANEL_WIDTH, _LONGEST_BAR, _BAR, _GAP = 80, 84, 390, 320, 15, 12


def _add(parent: ElementTree.Element, tag: str, text: str = "", **attributes: float | str) -> None:
    values = {
        name.replace("_", "-"): value if isinstance(value, str) else f"{value:.1f}"
        for name, value in attributes.items()
    }
    ElementTree.SubElement(parent, tag, values).text = text


def _group_top(position: int) -> int:
    return _TOP + position * (len(_SYSTEMS) * _BAR + _GAP)


def _draw_panel(
    svg: ElementTree.Element, results: Results, cases: list[Case], figure: str, left: int
) -> None:
    _add(svg, "text", _PANELS[figure], x=left, y=_TOP - 12, font_weight="bold")
    bars = [
        (_group_top(position) + row * _BAR, sample)
        for position, case in enumerate(cases)
        for row, system in enumerate(_SYSTEMS)
        if (sample := results.sample(case, system, figure))
    ]
    scale = _LONGEST_BAR / max(max(sample.values) for _, sample in bars)
    for top, sample in bars:
        colour, middle = _SYSTEMS[sample.system][1], top + (_BAR - 2) / 2
        low, high = left + min(sample.values) * scale, left + max(sample.values) * scale
        _add(svg, "rect", x=left, y=top, width=sample.median * scale, height=_BAR - 2, fill=colour)
        _add(svg, "line", x1=low, x2=high, y1=middle, y2=middle, stroke="black")
        _add(svg, "text", number(sample.median), x=high + 5, y=middle + 4, font_size="11")


def write_plot(results: Results, path: Path) -> None:
    """Writes nothing if YCSB was not run at the size and load of the targets."""
    cases = [
        case
        for case in results.cases("versus")
        if (case.value_bytes, case.in_flight, case.rate) == (TARGET_BYTES, TARGET_IN_FLIGHT, 0)
        and case.workload in YCSB
        and results.best(case, _SYSTEMS, "per_second")
    ]
    cases = [case for case in cases if case.distribution == cases[0].distribution]
    if not cases:
        return
    size = f"0 0 {_LEFT + len(_PANELS) * _PANEL_WIDTH} {_group_top(len(cases))}"
    style = "font: 13px sans-serif"
    svg = ElementTree.Element("svg", xmlns="http://www.w3.org/2000/svg", viewBox=size, style=style)
    _add(svg, "rect", width="100%", height="100%", fill="white")
    caption = (
        f"{TARGET_BYTES:,}-byte values, {cases[0].distribution} keys, {TARGET_IN_FLIGHT} in flight,"
        " every write synced. Bars are medians; lines span the runs."
    )
    _add(svg, "text", caption, x=_LEFT, y=20)
    for at, (name, colour) in enumerate(_SYSTEMS.values()):
        _add(svg, "rect", x=_LEFT + at * 110, y=34, width=12, height=12, fill=colour)
        _add(svg, "text", name, x=_LEFT + at * 110 + 17, y=45)
    for position, case in enumerate(cases):
        _add(svg, "text", f"YCSB {case.workload[-1].upper()}", x=14, y=_group_top(position) + 26)
    for at, figure in enumerate(_PANELS):
        _draw_panel(svg, results, cases, figure, _LEFT + at * _PANEL_WIDTH)
    ElementTree.indent(svg)
    ElementTree.ElementTree(svg).write(path, encoding="utf-8")
