package peers;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletionStage;
import java.util.function.BiConsumer;

/** A database, as the workloads see it. */
interface Peer {
  enum Kind {
    MAIN,
    /** For scans; the same as MAIN in a database that keeps its rows in order anyway. */
    ORDERED,
    SCRATCH,
    IN_MEMORY,
    WIDE,
    COUNTER,
    SITE
  }

  record Cell(String family, byte[] qualifier, byte[] value) {}

  /** Takes the key and the value of each cell that is read. */
  interface Cells extends BiConsumer<ByteBuffer, ByteBuffer> {}

  interface Table {
    CompletionStage<?> get(long row, Cells cells);

    CompletionStage<?> scan(long row, int rows, Cells cells);

    CompletionStage<?> set(long row, byte[] value, boolean synced);

    /** These two act on row 0 of a WIDE table. */
    CompletionStage<?> getLatest(int versions, Cells cells);

    CompletionStage<?> setVersion(long version, byte[] value);

    /** These two act on row 0 of a COUNTER table. */
    CompletionStage<?> increment(boolean synced);

    long counter() throws Exception;

    /** Of a SITE table. */
    CompletionStage<?> setCells(byte[] key, List<Cell> cells, boolean synced);

    void flush() throws Exception;

    void delete() throws Exception;
  }

  boolean keepsRowsInOrder();

  Table create(String name, Kind kind) throws Exception;
}
