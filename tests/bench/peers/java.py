"""Fetches the Java peers with Maven, and compiles and starts their clients."""

import functools
import hashlib
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from peers.processes import Command, Failure, run
from peers.session import Setup

_SOURCES = Path(__file__).parent / "java"


@functools.cache
def _tool(name: str) -> Path:
    """From Java 17, the newest that Cassandra 5.0 and HBase 2.6 both support."""
    found = sorted(Path("/usr/lib/jvm").glob(f"*-17-*/bin/{name}"))
    if not found:
        raise Failure("the peers need Java 17 under /usr/lib/jvm; install openjdk-17-jdk-headless")
    return found[0]


def jvm() -> Command:
    # Compiler threads that stay alive can have their CPU time told apart.
    flags = ["-XX:-UseDynamicNumberOfCompilerThreads", "-Djava.net.preferIPv4Stack=true"]
    return [_tool("java"), *flags]


def opening(packages: Iterable[str]) -> list[str]:
    return [f"--add-opens={package}=ALL-UNNAMED" for package in packages]


def _digest(files: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]


@functools.cache
def libraries(cache: Path, profile: str) -> str:
    """The class path of a profile in pom.xml."""
    pom = _SOURCES / "pom.xml"
    folder = cache / f"{profile}-{_digest([pom])}"
    if not (folder / "complete").exists():
        goal = ["dependency:copy-dependencies", "-DincludeScope=runtime"]
        run(["mvn", "-B", "-q", "-f", pom, "-P", profile, *goal, f"-DoutputDirectory={folder}"])
        (folder / "complete").touch()
    return os.pathsep.join(map(str, sorted(folder.glob("*.jar"))))


def client_class_path(cache: Path, peer: str) -> str:
    jars = libraries(cache, peer)
    sources = sorted([*_SOURCES.glob("common/*.java"), *_SOURCES.glob(f"{peer}/*.java")])
    classes = cache / f"{peer}-client-{_digest(sources)}"
    if not classes.exists():
        partial = classes.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        # The two lints that are left out judge the peers' jars, not our code.
        checks = ["-Xlint:all,-classfile,-path", "-Werror", "-proc:none"]
        run([_tool("javac"), *checks, "-cp", jars, "-d", partial, *sources])
        partial.rename(classes)
    return f"{classes}{os.pathsep}{jars}"


def site_file(setup: Setup) -> Path:
    """Where the site suite leaves cells for the clients."""
    return setup.directory.parent / "site.cells"


def client(setup: Setup, peer: str, main_class: str, flags: Iterable[str]) -> Command:
    """The server's directory is on the class path, for its configuration files."""
    return [
        *jvm(),
        *("-Xms2g", "-Xmx2g", "-XX:+UseParallelGC"),
        *flags,
        f"-Drows={setup.rows}",
        f"-Dvalue-size={setup.value_bytes}",
        f"-Dsite={site_file(setup)}",
        *("-cp", f"{setup.directory}{os.pathsep}{client_class_path(setup.options.cache, peer)}"),
        f"peers.{main_class}",
    ]
