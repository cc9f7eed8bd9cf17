"""One Cassandra node, set up as its cassandra_latest.yaml and JVM options advise."""

import ctypes.util
import json
import os
from pathlib import Path

from peers import java
from peers.processes import free_ports
from peers.session import Session, Setup

_OPENED = [
    *(f"java.base/java.{name}" for name in ("io", "nio", "net", "math", "util", "lang")),
    *(f"java.base/java.lang.{name}" for name in ("module", "ref", "reflect")),
    *(f"java.base/java.util.{name}" for name in ("concurrent", "concurrent.atomic")),
    *(f"java.base/jdk.internal.{name}" for name in ("loader", "math", "misc", "module", "ref")),
    *(f"java.base/jdk.internal.{name}" for name in ("reflect", "util", "util.jar")),
    "java.base/sun.nio.ch",
    "java.management.rmi/com.sun.jmx.remote.internal.rmi",
    "java.management/com.sun.jmx.remote.security",
    "java.rmi/sun.rmi.registry",
    "java.rmi/sun.rmi.server",
    "java.sql/java.sql",
    "jdk.management/com.sun.management.internal",
]

# Its assertions, which it ships turned on, stay off.
_JVM_FLAGS = [
    "-XX:+UseG1GC",
    "-XX:+ParallelRefProcEnabled",
    "-XX:MaxTenuringThreshold=1",
    "-XX:G1HeapRegionSize=16m",
    "-XX:G1RSetUpdatingPauseTimePercent=5",
    "-XX:MaxGCPauseMillis=300",
    "-XX:InitiatingHeapOccupancyPercent=70",
    "-XX:+AlwaysPreTouch",
    "-XX:+PerfDisableSharedMem",
    "-XX:+ExitOnOutOfMemoryError",
    "-Xss256k",
    "-Dio.netty.tryReflectionSetAccessible=true",
    "-Dchronicle.analytics.disable=true",
    "-Dcassandra-foreground=yes",
    "-Dcassandra.skip_wait_for_gossip_to_settle=0",
]

_LOGGING = """\
<configuration>
  <appender name="out" class="ch.qos.logback.core.ConsoleAppender">
    <encoder><pattern>%date %level %logger{0} %msg%n</pattern></encoder>
  </appender>
  <root level="INFO"><appender-ref ref="out"/></root>
</configuration>
"""


def install(cache: Path) -> None:
    java.libraries(cache, "cassandra-server")
    java.client_class_path(cache, "cassandra")


def _durability(synced: bool) -> dict[str, object]:
    if not synced:
        return {"commitlog_sync": "periodic", "commitlog_sync_period": "10s"}
    # A write holds its thread until the sync, so the threads bound how many can share one.
    return {"commitlog_sync": "batch", "concurrent_writes": 128}


def _settings(setup: Setup, port: int, gossip_port: int) -> dict[str, object]:
    seeds = [{"seeds": f"127.0.0.1:{gossip_port}"}]
    waits = ("", "read_", "range_", "write_", "counter_write_")
    return {
        "listen_address": "127.0.0.1",
        "rpc_address": "127.0.0.1",
        "storage_port": gossip_port,
        "native_transport_port": port,
        "seed_provider": [
            {"class_name": "org.apache.cassandra.locator.SimpleSeedProvider", "parameters": seeds}
        ],
        "endpoint_snitch": "SimpleSnitch",
        "partitioner": "org.apache.cassandra.dht.Murmur3Partitioner",
        "num_tokens": 1,
        "crypto_provider": {"class_name": "org.apache.cassandra.security.JREProvider"},
        "storage_compatibility_mode": "NONE",
        "memtable": {"configurations": {"default": {"class_name": "TrieMemtable"}}},
        "memtable_allocation_type": "offheap_objects",
        "sstable": {"selected_format": "bti"},
        "column_index_size": "4KiB",
        "key_cache_size": "0MiB",
        "default_compaction": {
            "class_name": "UnifiedCompactionStrategy",
            "parameters": {"scaling_parameters": "T4"},
        },
        "commitlog_disk_access_mode": "auto",
        "trickle_fsync": True,
        "compaction_throughput": "0MiB/s",
        "file_cache_enabled": True,
        "row_cache_size": f"{setup.memory_mib // 8}MiB",  # For the in-memory table alone.
        "auto_snapshot": False,
        # Overload should show as latency, and not end the run.
        **{f"{kind}request_timeout": "60s" for kind in waits},
        "native_transport_timeout": "60s",
    }


def start(setup: Setup, synced: bool = True) -> Session:
    port, gossip_port, jmx_port = free_ports(3)
    settings = setup.directory / "cassandra.yaml"
    settings.write_text(json.dumps({**_settings(setup, port, gossip_port), **_durability(synced)}))
    (setup.directory / "logback.xml").write_text(_LOGGING)
    (setup.directory / "triggers").mkdir()
    jars = java.libraries(setup.options.cache, "cassandra-server")
    agent = next(jar for jar in jars.split(os.pathsep) if Path(jar).name.startswith("jamm-"))
    allocator = ctypes.util.find_library("jemalloc")  # As its own start-up script does.
    command = [
        *java.jvm(),
        *java.opening(_OPENED),
        *_JVM_FLAGS,
        *(f"-Xms{setup.memory_mib}m", f"-Xmx{setup.memory_mib}m", f"-javaagent:{agent}"),
        f"-Dcassandra.config={settings.as_uri()}",
        f"-Dcassandra.storagedir={setup.directory}",
        f"-Dcassandra.libjemalloc={allocator or '-'}",
        f"-Dcassandra.logdir={setup.directory}",
        f"-Dcassandra.jmx.local.port={jmx_port}",
        *("-cp", f"{setup.directory}{os.pathsep}{jars}"),
        "org.apache.cassandra.service.CassandraDaemon",
    ]
    server = setup.start_server(command, LD_PRELOAD=allocator or "")
    server.await_ready("Startup complete")
    ports = [f"-Dport={port}", f"-Djmx-port={jmx_port}"]
    return Session(setup, server, java.client(setup, "cassandra", "CassandraPeer", ports))
