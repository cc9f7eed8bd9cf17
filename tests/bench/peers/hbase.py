"""Standalone HBase: its master, a region server and ZooKeeper in one JVM, on local files."""

import os
from pathlib import Path
from xml.etree import ElementTree

from peers import java
from peers.processes import free_ports
from peers.session import Session, Setup

_JVM_FLAGS = [
    *java.opening(f"java.base/java.{name}" for name in ("io", "nio", "lang", "lang.reflect")),
    *java.opening(f"java.base/java.{name}" for name in ("util", "util.concurrent")),
    *java.opening(f"java.base/jdk.internal.{name}" for name in ("misc", "ref")),
    *java.opening(["java.base/sun.nio.ch", "java.base/sun.net.dns", "java.base/sun.net.util"]),
    "-Dorg.apache.hbase.thirdparty.io.netty.tryReflectionSetAccessible=true",
]

_LOGGING = """\
log4j.rootLogger=WARN,errors
log4j.logger.org.apache.hadoop.hbase.master.HMaster=INFO
log4j.appender.errors=org.apache.log4j.ConsoleAppender
log4j.appender.errors.target=System.err
log4j.appender.errors.layout=org.apache.log4j.PatternLayout
log4j.appender.errors.layout.ConversionPattern=%d %p %c{1} %m%n
"""


def install(cache: Path) -> None:
    java.client_class_path(cache, "hbase")


def _settings(directory: Path) -> dict[str, object]:
    zookeeper_port, master_port, region_port = free_ports(3)
    return {
        "hbase.tmp.dir": directory,
        "hadoop.tmp.dir": directory / "hadoop",
        "hbase.rootdir": (directory / "hbase").as_uri(),
        "hbase.zookeeper.quorum": "127.0.0.1",
        "hbase.zookeeper.property.clientPortAddress": "127.0.0.1",
        "hbase.zookeeper.property.clientPort": zookeeper_port,
        "hbase.master.hostname": "localhost",
        "hbase.master.ipc.address": "127.0.0.1",
        "hbase.master.port": master_port,
        "hbase.master.info.port": -1,
        "hbase.unsafe.regionserver.hostname": "localhost",
        "hbase.regionserver.ipc.address": "127.0.0.1",
        "hbase.regionserver.port": region_port,
        "hbase.regionserver.info.port": -1,
        "zookeeper.session.timeout.localHBaseCluster": 90_000,
        # Hadoop's usual local file system ignores hsync. The raw one calls fsync, and HBase,
        # with this check left on, refuses to start on one that does not.
        "fs.file.impl": "org.apache.hadoop.fs.RawLocalFileSystem",
        "hbase.wal.provider": "filesystem",
        "hbase.unsafe.stream.capability.enforce": "true",
        # A write holds its handler until the sync, so the handlers bound how many can share one.
        "hbase.regionserver.handler.count": 128,
        "hbase.regionserver.throughput.controller": (
            "org.apache.hadoop.hbase.regionserver.throttle.NoLimitThroughputController"
        ),
        # Overload should show as latency, and not as refusals and retries.
        "hbase.hstore.blockingStoreFiles": 100,
        "hbase.region.store.parallel.put.limit": 0,
    }


def start(setup: Setup) -> Session:
    configuration = ElementTree.Element("configuration")
    for name, value in _settings(setup.directory).items():
        entry = ElementTree.SubElement(configuration, "property")
        ElementTree.SubElement(entry, "name").text = name
        ElementTree.SubElement(entry, "value").text = str(value)
    ElementTree.ElementTree(configuration).write(setup.directory / "hbase-site.xml")
    (setup.directory / "log4j.properties").write_text(_LOGGING)
    jars = java.libraries(setup.options.cache, "hbase")
    server = setup.start_server(
        [
            *java.jvm(),
            *_JVM_FLAGS,
            *(f"-Xms{setup.memory_mib}m", f"-Xmx{setup.memory_mib}m"),
            "-XX:+ExitOnOutOfMemoryError",
            *("-XX:+UseG1GC", "-XX:+ParallelRefProcEnabled", "-XX:+AlwaysPreTouch"),
            *("-cp", f"{setup.directory}{os.pathsep}{jars}"),
            *("org.apache.hadoop.hbase.master.HMaster", "start"),
        ]
    )
    server.await_ready("Master has completed initialization")
    return Session(setup, server, java.client(setup, "hbase", "HBasePeer", _JVM_FLAGS))
