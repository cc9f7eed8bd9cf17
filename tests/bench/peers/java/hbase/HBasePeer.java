package peers;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.apache.hadoop.hbase.HBaseConfiguration;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.AdvancedScanResultConsumer;
import org.apache.hadoop.hbase.client.AsyncConnection;
import org.apache.hadoop.hbase.client.AsyncTable;
import org.apache.hadoop.hbase.client.ColumnFamilyDescriptorBuilder;
import org.apache.hadoop.hbase.client.ConnectionFactory;
import org.apache.hadoop.hbase.client.Durability;
import org.apache.hadoop.hbase.client.Get;
import org.apache.hadoop.hbase.client.Increment;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.TableDescriptorBuilder;
import org.apache.hadoop.hbase.io.encoding.DataBlockEncoding;
import org.apache.hadoop.hbase.util.Bytes;

/** HBase, found through the hbase-site.xml on the class path. */
final class HBasePeer implements Peer {
  private static final byte[] FAMILY = Bytes.toBytes("f");
  private static final byte[] QUALIFIER = Bytes.toBytes("v");
  private static final int BLOCK_BYTES = 16 << 10;

  private final AsyncConnection connection;

  private HBasePeer() throws Exception {
    connection = ConnectionFactory.createAsyncConnection(HBaseConfiguration.create()).get();
  }

  public static void main(String[] arguments) {
    Workloads.serve(HBasePeer::new);
  }

  @Override
  public boolean keepsRowsInOrder() {
    return true;
  }

  @Override
  public Table create(String name, Kind kind) throws Exception {
    TableDescriptorBuilder table = TableDescriptorBuilder.newBuilder(TableName.valueOf(name));
    for (String family : kind == Kind.SITE ? List.of("contents", "anchor") : List.of("f")) {
      table.setColumnFamily(
          ColumnFamilyDescriptorBuilder.newBuilder(Bytes.toBytes(family))
              .setBlocksize(BLOCK_BYTES)
              .setDataBlockEncoding(DataBlockEncoding.ROW_INDEX_V1)
              .setCacheDataOnWrite(true)
              .setInMemory(kind == Kind.IN_MEMORY)
              .setMaxVersions(kind == Kind.WIDE ? Integer.MAX_VALUE : 1)
              .build());
    }
    connection.getAdmin().createTable(table.build()).get();
    return new HBaseTable(connection.getTable(TableName.valueOf(name)));
  }

  /** SYNC_WAL, the default, hands the log to the operating system and does not sync it. */
  private static Durability durability(boolean synced) {
    return synced ? Durability.FSYNC_WAL : Durability.SYNC_WAL;
  }

  private static void deliver(Result row, Cells cells) {
    if (row.isEmpty()) return;
    for (var cell : row.rawCells()) {
      cells.accept(
          ByteBuffer.wrap(cell.getRowArray(), cell.getRowOffset(), cell.getRowLength()),
          ByteBuffer.wrap(cell.getValueArray(), cell.getValueOffset(), cell.getValueLength()));
    }
  }

  private record Scanner(Cells cells, CompletableFuture<Void> ended)
      implements AdvancedScanResultConsumer {
    @Override
    public void onNext(Result[] rows, ScanController controller) {
      for (Result row : rows) deliver(row, cells);
    }

    @Override
    public void onError(Throwable error) {
      ended.completeExceptionally(error);
    }

    @Override
    public void onComplete() {
      ended.complete(null);
    }
  }

  private final class HBaseTable implements Table {
    private final AsyncTable<AdvancedScanResultConsumer> table;

    HBaseTable(AsyncTable<AdvancedScanResultConsumer> table) {
      this.table = table;
    }

    private CompletionStage<?> get(Get get, Cells cells) {
      return table.get(get.addColumn(FAMILY, QUALIFIER)).thenAccept(row -> deliver(row, cells));
    }

    @Override
    public CompletionStage<?> get(long row, Cells cells) {
      return get(new Get(Dataset.key(row)), cells);
    }

    @Override
    public CompletionStage<?> scan(long row, int rows, Cells cells) {
      Scanner scanner = new Scanner(cells, new CompletableFuture<>());
      Scan scan = new Scan().withStartRow(Dataset.key(row)).setLimit(rows);
      table.scan(scan.setReadType(Scan.ReadType.PREAD), scanner);
      return scanner.ended;
    }

    @Override
    public CompletionStage<?> set(long row, byte[] value, boolean synced) {
      Put put = new Put(Dataset.key(row), true).addColumn(FAMILY, QUALIFIER, value);
      return table.put(put.setDurability(durability(synced)));
    }

    @Override
    public CompletionStage<?> getLatest(int versions, Cells cells) {
      try {
        return get(new Get(Dataset.key(0)).readVersions(versions), cells);
      } catch (IOException refusal) {
        return CompletableFuture.failedFuture(refusal);
      }
    }

    @Override
    public CompletionStage<?> setVersion(long version, byte[] value) {
      return table.put(new Put(Dataset.key(0), true).addColumn(FAMILY, QUALIFIER, version, value));
    }

    @Override
    public CompletionStage<?> increment(boolean synced) {
      Increment increment = new Increment(Dataset.key(0)).addColumn(FAMILY, QUALIFIER, 1);
      return table.increment(increment.setDurability(durability(synced)));
    }

    @Override
    public long counter() throws Exception {
      return Bytes.toLong(table.get(new Get(Dataset.key(0))).get().value());
    }

    @Override
    public CompletionStage<?> setCells(byte[] key, List<Cell> cells, boolean synced) {
      Put put = new Put(key, true);
      for (Cell cell : cells) {
        put.addColumn(Bytes.toBytes(cell.family()), cell.qualifier(), cell.value());
      }
      return table.put(put.setDurability(durability(synced)));
    }

    @Override
    public void flush() throws Exception {
      connection.getAdmin().flush(table.getName()).get();
    }

    @Override
    public void delete() throws Exception {
      connection.getAdmin().disableTable(table.getName()).get();
      connection.getAdmin().deleteTable(table.getName()).get();
    }
  }
}
