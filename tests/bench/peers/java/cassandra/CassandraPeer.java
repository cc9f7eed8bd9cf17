package peers;

import com.datastax.dse.driver.api.core.config.DseDriverOption;
import com.datastax.oss.driver.api.core.CqlSession;
import com.datastax.oss.driver.api.core.config.DefaultDriverOption;
import com.datastax.oss.driver.api.core.config.DriverConfigLoader;
import com.datastax.oss.driver.api.core.cql.AsyncResultSet;
import com.datastax.oss.driver.api.core.cql.BatchStatement;
import com.datastax.oss.driver.api.core.cql.BatchStatementBuilder;
import com.datastax.oss.driver.api.core.cql.BatchType;
import com.datastax.oss.driver.api.core.cql.PreparedStatement;
import com.datastax.oss.driver.api.core.cql.Row;
import com.datastax.oss.driver.api.core.cql.Statement;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import javax.management.ObjectName;
import javax.management.remote.JMXConnector;
import javax.management.remote.JMXConnectorFactory;
import javax.management.remote.JMXServiceURL;

/**
 * Cassandra, on the loopback ports in the system properties `port` and `jmx-port`. Whether writes
 * are synced is a setting of the server.
 */
final class CassandraPeer implements Peer {
  /** Partitions are spread by hash, so rows that will be scanned are clustered in buckets. */
  private static final int ROWS_A_BUCKET =
      Math.max(1, Math.min(1000, 1_000_000 / Integer.getInteger("value-size")));

  private final CqlSession session;

  private CassandraPeer() {
    DriverConfigLoader settings =
        DriverConfigLoader.programmaticBuilder()
            .withDuration(DefaultDriverOption.REQUEST_TIMEOUT, Duration.ofMinutes(2))
            .withDuration(DefaultDriverOption.CONNECTION_INIT_QUERY_TIMEOUT, Duration.ofMinutes(1))
            .withDuration(DefaultDriverOption.HEARTBEAT_TIMEOUT, Duration.ofMinutes(1))
            .withDuration(DefaultDriverOption.CONTROL_CONNECTION_TIMEOUT, Duration.ofMinutes(1))
            .withBoolean(DefaultDriverOption.METADATA_SCHEMA_ENABLED, false)
            .withBoolean(DefaultDriverOption.REQUEST_LOG_WARNINGS, false)
            .withBoolean(DseDriverOption.MONITOR_REPORTING_ENABLED, false)
            .withString(DefaultDriverOption.PROTOCOL_VERSION, "V5")
            .build();
    session =
        CqlSession.builder()
            .addContactPoint(
                new InetSocketAddress(InetAddress.getLoopbackAddress(), Integer.getInteger("port")))
            .withLocalDatacenter("datacenter1")
            .withConfigLoader(settings)
            .build();
    session.execute(
        "CREATE KEYSPACE bench"
            + " WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}");
  }

  public static void main(String[] arguments) {
    Workloads.serve(CassandraPeer::new);
  }

  @Override
  public boolean keepsRowsInOrder() {
    return false;
  }

  @Override
  public Table create(String name, Kind kind) {
    return new CassandraTable(name, kind);
  }

  /** The statements of a kind of table; %s stands for its name. */
  private record Layout(String columns, String options, String write, String read) {
    static Layout of(Kind kind) {
      // Small chunks suit point reads; the default of 16 KiB suits the rest.
      String small = "compression = {'class': 'LZ4Compressor', 'chunk_length_in_kb': 4}";
      return switch (kind) {
        case MAIN, SCRATCH, IN_MEMORY -> new Layout(
            "k blob PRIMARY KEY, v blob",
            kind == Kind.IN_MEMORY ? small + " AND caching = {'rows_per_partition': 'ALL'}" : small,
            "INSERT INTO %s (k, v) VALUES (?, ?)",
            "SELECT k, v FROM %s WHERE k = ?");
        case ORDERED -> new Layout(
            "bucket bigint, k blob, v blob, PRIMARY KEY (bucket, k)",
            "",
            "INSERT INTO %s (k, v, bucket) VALUES (?, ?, ?)",
            "SELECT k, v FROM %s WHERE bucket = ? AND k >= ? LIMIT ?");
        case WIDE -> new Layout(
            "k blob, version bigint, v blob, PRIMARY KEY (k, version)",
            "CLUSTERING ORDER BY (version DESC)",
            "INSERT INTO %s (k, v, version) VALUES (?, ?, ?)",
            "SELECT k, v FROM %s WHERE k = ? LIMIT ?");
        case COUNTER -> new Layout(
            "k blob PRIMARY KEY, v counter",
            "",
            "UPDATE %s SET v = v + 1 WHERE k = ?",
            "SELECT v FROM %s WHERE k = ?");
        case SITE -> new Layout(
            "k blob, family text, qualifier blob, v blob, PRIMARY KEY (k, family, qualifier)",
            "",
            "INSERT INTO %s (k, family, qualifier, v) VALUES (?, ?, ?, ?)",
            "SELECT k, v FROM %s WHERE k = ?");
      };
    }
  }

  private final class CassandraTable implements Table {
    private final String name;
    private final boolean bucketed;
    private final PreparedStatement write;
    private final PreparedStatement read;

    CassandraTable(String name, Kind kind) {
      this.name = name;
      bucketed = kind == Kind.ORDERED;
      Layout layout = Layout.of(kind);
      String options = layout.options.isEmpty() ? "" : " WITH " + layout.options;
      session.execute("CREATE TABLE bench." + name + " (" + layout.columns + ")" + options);
      write = session.prepare(layout.write.formatted("bench." + name));
      read = session.prepare(layout.read.formatted("bench." + name));
    }

    private static ByteBuffer key(long row) {
      return ByteBuffer.wrap(Dataset.key(row));
    }

    /** No read asks for more than a page. */
    private CompletionStage<Void> select(Statement<?> query, Cells cells) {
      return session.executeAsync(query).thenAccept(page -> deliver(page, cells));
    }

    private static void deliver(AsyncResultSet page, Cells cells) {
      for (Row row : page.currentPage()) cells.accept(row.getBytesUnsafe(0), row.getBytesUnsafe(1));
    }

    @Override
    public CompletionStage<?> get(long row, Cells cells) {
      return bucketed ? scan(row, 1, cells) : select(read.bind(key(row)), cells);
    }

    @Override
    public CompletionStage<?> scan(long row, int rows, Cells cells) {
      if (rows == 0) return CompletableFuture.completedFuture(null);
      int here = (int) Math.min(rows, ROWS_A_BUCKET - row % ROWS_A_BUCKET);
      return select(read.bind(row / ROWS_A_BUCKET, key(row), here), cells)
          .thenCompose(done -> scan(row + here, rows - here, cells));
    }

    @Override
    public CompletionStage<?> set(long row, byte[] value, boolean synced) {
      return session.executeAsync(
          bucketed
              ? write.bind(key(row), ByteBuffer.wrap(value), row / ROWS_A_BUCKET)
              : write.bind(key(row), ByteBuffer.wrap(value)));
    }

    @Override
    public CompletionStage<?> getLatest(int versions, Cells cells) {
      return select(read.bind(key(0), versions), cells);
    }

    @Override
    public CompletionStage<?> setVersion(long version, byte[] value) {
      return session.executeAsync(write.bind(key(0), ByteBuffer.wrap(value), version));
    }

    @Override
    public CompletionStage<?> increment(boolean synced) {
      return session.executeAsync(write.bind(key(0)));
    }

    @Override
    public long counter() {
      return session.execute(read.bind(key(0))).one().getLong(0);
    }

    @Override
    public CompletionStage<?> setCells(byte[] key, List<Cell> cells, boolean synced) {
      BatchStatementBuilder batch = BatchStatement.builder(BatchType.UNLOGGED);
      for (Cell cell : cells) {
        batch.addStatement(
            write.bind(
                ByteBuffer.wrap(key),
                cell.family(),
                ByteBuffer.wrap(cell.qualifier()),
                ByteBuffer.wrap(cell.value())));
      }
      return session.executeAsync(batch.build());
    }

    @Override
    public void flush() throws Exception {
      String url = "service:jmx:rmi:///jndi/rmi://127.0.0.1:%d/jmxrmi";
      JMXServiceURL server = new JMXServiceURL(url.formatted(Integer.getInteger("jmx-port")));
      try (JMXConnector jmx = JMXConnectorFactory.connect(server)) {
        jmx.getMBeanServerConnection()
            .invoke(
                new ObjectName("org.apache.cassandra.db:type=StorageService"),
                "forceKeyspaceFlush",
                new Object[] {"bench", new String[] {name}},
                new String[] {String.class.getName(), String[].class.getName()});
      }
    }

    @Override
    public void delete() {
      session.execute("DROP TABLE bench." + name);
    }
  }
}
