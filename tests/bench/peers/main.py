"""Installs, measures and reports."""

import json
import os
import platform
import re
import signal
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path

from peers import cassandra, hbase, native, report, suites, targets
from peers.arena import say
from peers.options import ROOT, Options, parse_options
from peers.plot import write_plot
from peers.processes import Failure, run
from peers.results import Case, Results, Run

_INSTALLERS: dict[str, Callable[[Path], object]] = {
    "cassandra": cassandra.install,
    "hbase": hbase.install,
    "emulator": native.install_emulator,
}


def _build(options: Options) -> None:
    if not (options.build / "CMakeCache.txt").exists():
        run(["cmake", "-S", ROOT, "-B", options.build])
    settings = (options.build / "CMakeCache.txt").read_text()
    if re.search(r"(?m)^(STELE_SANITIZE:\w+=.+|CMAKE_BUILD_TYPE:\w+=Debug)$", settings):
        raise Failure(f"{options.build} is not an optimised build")
    say(f"building in {options.build}")
    run(["cmake", "--build", options.build, "-j", os.cpu_count() or 1, "--target", "comparison"])


def _install(options: Options, results: Results) -> Options:
    """Returns the options without the peers that are not to be had."""
    results.forget("install")
    peers = options.peers
    for name, install in _INSTALLERS.items():
        if any(peer.startswith(name) for peer in peers):
            say(f"installing {name}")
            try:
                install(options.cache)
            except Failure as failure:
                say(f"{name} FAILED: {failure}")
                results.add(Run(Case("install", "install"), name, failure=str(failure)))
                peers = [peer for peer in peers if not peer.startswith(name)]
    return replace(options, peers=peers)


def _note_conditions(options: Options) -> None:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    conditions = {
        "processor": processor and processor[1],
        "cores": os.cpu_count(),
        "kernel": platform.release(),
        "file_system": run(["stat", "--file-system", "--format=%T", options.scratch]).strip(),
        "options": asdict(options),
    }
    if conditions["file_system"] == "tmpfs":
        raise Failure(f"{options.scratch} is in memory, where a sync costs nothing; use --scratch")
    with (options.output / "conditions.jsonl").open("a") as file:
        print(json.dumps(conditions, default=str), file=file)


def _measure(options: Options, results: Results) -> None:
    for folder in (options.cache, options.scratch, options.output / "logs"):
        folder.mkdir(parents=True, exist_ok=True)
    _note_conditions(options)
    _build(options)
    options = _install(options, results)
    for suite in [] if options.install_only else options.suites:
        say(f"suite {suite}")
        results.forget(suite)
        suites.BY_NAME[suite](options, results)
        _write_report(options, results)


def _write_report(options: Options, results: Results) -> str:
    """Returns the part of it that is about the targets."""
    summary = (
        "Medians, with (largest - smallest) / median in brackets.\n\n"
        + report.targets_table(targets.ratios(results))
        + "".join(f"\n- {caveat}" for caveat in report.caveats(results))
    )
    whole = f"# Stele and its peers\n\n{summary}\n{report.details(results)}"
    (options.output / "report.md").write_text(whole)
    write_plot(results, options.output / "ycsb.svg")
    return summary


def main() -> int:
    options = parse_options()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    results = Results(options.output / "results.jsonl")
    complete = True
    try:
        if not options.report_only:
            _measure(options, results)
    except (Failure, KeyboardInterrupt) as reason:
        say(str(reason) or "interrupted")
        complete = False
    if results.runs:
        print(f"{_write_report(options, results)}\n\nThe rest is in {options.output}")
    elif options.report_only:
        say(f"there are no results in {options.output}")
        complete = False
    return 0 if complete and not any(each.failure for each in results.runs) else 1
