"""Starts the systems of a suite, warms them up, and gives them turns."""

import itertools
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from peers.options import Options
from peers.processes import Failure
from peers.results import Case, Figures, Results, Run
from peers.session import Session, Setup

# A JVM is warm once compiling takes no more than this share of its CPU time.
_WARM_COMPILER_SHARE = 0.03
_FIRST_WARM_UP_SEED = 10**6
_started = time.monotonic()


def say(message: str) -> None:
    minutes, seconds = divmod(int(time.monotonic() - _started), 60)
    print(f"[{minutes:2}:{seconds:02}] {message}", file=sys.stderr, flush=True)


@dataclass(frozen=True)
class Contender:
    name: str
    run: Callable[[Case, float, int], Figures]  # Takes the seconds and a seed.
    takes: Callable[[Case], bool] = lambda case: True
    session: Session | None = None


class Arena(ExitStack):
    """Its servers and their files last as long as its `with` block. One that fails drops out."""

    def __init__(self, options: Options, results: Results, suite: str, value_bytes: int) -> None:
        super().__init__()
        self.options, self.results, self.suite = options, results, suite
        self.value_bytes = value_bytes
        self.directory = Path(tempfile.mkdtemp(prefix=f"{suite}-", dir=options.scratch))
        self.callback(shutil.rmtree, self.directory)
        self.contenders: list[Contender] = []

    def fail(self, name: str, case: Case, failure: Failure) -> None:
        say(f"{name} FAILED: {failure}")
        self.results.add(Run(case, name, failure=str(failure)))

    def start(
        self,
        name: str,
        launch: Callable[[Setup], Session],
        takes: Callable[[Case], bool] = lambda case: True,
        data_factor: int = 1,
    ) -> Session | None:
        say(f"starting {name}")
        options, large = self.options, self.suite == "large"
        memory_mib = options.large_memory_mib if large else options.memory_mib
        data_bytes = 10 * memory_mib << 20 if large else data_factor * options.data_mb * 10**6
        with ExitStack() as cleanup:
            setup = Setup(
                options,
                cleanup,
                directory=Path(tempfile.mkdtemp(dir=self.directory)),
                log_stem=options.output / "logs" / f"{self.suite}-{self.value_bytes}-{name}",
                rows=max(data_bytes // self.value_bytes, 1),
                value_bytes=self.value_bytes,
                memory_mib=memory_mib,
                drops_page_cache=large,
            )
            try:
                session = launch(setup)
            except Failure as failure:
                self.fail(name, Case(self.suite, "start", self.value_bytes), failure)
                return None
            self.enter_context(cleanup.pop_all())
        self.contenders.append(Contender(name, session.run, takes, session))
        return session

    def _attempt(self, who: Contender, case: Case, seconds: float, seed: int) -> Figures | None:
        if who not in self.contenders or not who.takes(case):
            return None
        try:
            return who.run(case, seconds, seed)
        except Failure as failure:
            self.fail(who.name, case, failure)
            self.contenders.remove(who)
            if who.session:
                who.session.abandon()
                self.contenders = [c for c in self.contenders if c.session is not who.session]
            return None

    def warm_up(self, cases: Sequence[Case]) -> None:
        """Loads each server, and runs the workloads until no JVM has much left to compile."""
        busiest = {
            case.workload: case for case in sorted(cases, key=lambda c: c.in_flight)
        }.values()
        first_of_session = {each.session: each for each in reversed(self.contenders)}
        for session, who in first_of_session.items():
            if session and (taken := [case for case in busiest if who.takes(case)]):
                say(f"loading and warming up {who.name}")
                self._warm_up(who, session, taken)

    def _warm_up(self, who: Contender, session: Session, cases: Sequence[Case]) -> None:
        started, seconds = time.monotonic(), min(self.options.duration, 1)
        for seed in itertools.count(_FIRST_WARM_UP_SEED):
            all_before, compiling_before = session.cpu_seconds()
            for case in cases:
                self._attempt(who, case, seconds, seed)
            if who not in self.contenders:
                return
            all_after, compiling_after = session.cpu_seconds()
            share = (compiling_after - compiling_before) / (all_after - all_before)
            spent = time.monotonic() - started
            if share > 0:
                say(f"  after {spent:.0f} s, compiling took {share:.0%} of the CPU time")
            if share <= _WARM_COMPILER_SHARE or spent >= self.options.warm_up:
                return

    def alternate(self, cases: Sequence[Case], seconds: float) -> None:
        """Each repeat goes through all the cases, and another system begins each time."""
        for repeat in range(self.options.repeats):
            for number, case in enumerate(cases):
                order = [each for each in self.contenders if each.takes(case)]
                first = repeat % max(len(order), 1)
                for who in order[first:] + order[:first]:
                    seed = 1 + repeat * len(cases) + number
                    if figures := self._attempt(who, case, seconds, seed):
                        self.record(case, who.name, figures)

    def record(self, case: Case, system: str, figures: Figures) -> None:
        self.results.add(Run(case, system, figures))
        cpu = figures.get("server_cpu_us")
        cost = f", {cpu:.2f} us of CPU" if cpu else ""
        say(f"{case}: {system} {figures['per_second']:,.0f}/s{cost}")
