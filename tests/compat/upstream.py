"""The system tests that Google ships with its Go module and its Python source package.

    pytest -s tests/compat/upstream.py

They come from the registries, and run unchanged. Those that need Google's cloud or a feature that
Stele lacks are left out, here or by their own check for an emulator.
"""

import re
import sys
import tarfile
from importlib.metadata import version
from pathlib import Path

import pytest

from fixtures import Supervisor

HERE = Path(__file__).parent

GO_LEFT_OUT = [
    # These talk to fakes of their own, or need Google's cloud.
    "SessionVRpc",
    "NewClientWithEmulatorHost",
    "DirectPathFallback",
    "ExportBuiltInMetrics",
    # Reads a 5 MiB row, which the client refuses when it is given an emulator's address.
    "LargeReadsWritesAndScans",
]
# Skipped on an emulator, though Stele has the feature. With the emulator's address set, the
# suite's "production" clients also dial that address, without credentials or metrics.
GO_PRODUCTION_ONLY = "Pinger|NoopMetricsProvider|AdminCopyBackup"

PYTHON_SUITES = [
    "data/test_system_autogen.py",
    "data/test_system_async.py",
    "v2_client/test_data_api.py",
    "v2_client/test_table_admin.py",
]
PYTHON_HELPERS = ["google-cloud-testutils", "mock", "pytest-asyncio"]


@pytest.fixture(scope="session")
def go_suite(tmp_path_factory: pytest.TempPathFactory) -> Path:
    directory = tmp_path_factory.mktemp("go")
    for name in ("go.mod", "go.sum"):
        (directory / name).write_bytes((HERE / "go" / name).read_bytes())
    return directory


def test_googles_go_suite(api, supervisor, go_suite):
    command = ["go", "test", "-C", go_suite, "-mod=mod", "-count=1", "-vet=off", "-v"]
    command += ["cloud.google.com/go/bigtable"]
    names = ["-it.project=local", f"-it.instance={api.instance}", "-it.cluster=stele"]
    for selection in (
        ["-run=^TestIntegration", "-skip=" + "|".join(GO_LEFT_OUT)],
        [f"-run=^TestIntegration_({GO_PRODUCTION_ONLY})$", *names],
    ):
        result = supervisor.run(*command, *selection, env=api.environment, expect=None, timeout=550)
        print(re.sub(r"(?m)^(=== | +--- PASS).*\n", "", result.stdout))
        assert result.returncode == 0 and "--- PASS" in result.stdout


@pytest.fixture(scope="session")
def python_suite(tmp_path_factory: pytest.TempPathFactory) -> Path:
    directory = tmp_path_factory.mktemp("python")
    package = f"google-cloud-bigtable=={version('google-cloud-bigtable')}"
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    source_only = ["--no-deps", "--no-binary=google-cloud-bigtable"]
    with Supervisor(directory) as owner:
        owner.run(*pip, "download", *source_only, "--dest", directory, package, timeout=300)
        owner.run(*pip, "install", "--target", directory / "helpers", *PYTHON_HELPERS, timeout=300)
    with tarfile.open(next(directory.glob("*.tar.gz"))) as archive:
        archive.extractall(directory, filter="data")
    return next(directory.glob("*/tests/system"))


@pytest.mark.parametrize("suite", PYTHON_SUITES)
def test_googles_python_suite(api, supervisor, python_suite, suite):
    helpers = python_suite.parents[2] / "helpers"
    env = {**api.environment, "PYTHONPATH": f"{helpers}:{HERE}"}
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-rsf",
        "--disable-warnings",
        "--tb=short",
        "-p",
        "upstream_plugin",
    ]
    result = supervisor.run(*command, python_suite / suite, env=env, expect=None, timeout=550)
    print(result.stdout[-6000:])
    assert result.returncode == 0
