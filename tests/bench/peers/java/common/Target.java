package peers;

import java.nio.ByteBuffer;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;

/** A table, and the checked calls of stele-bench's calls.c. */
final class Target {
  private static final int WIDE_READ_CELLS = 50;

  final Peer.Table table;
  final long rows;
  final LongAdder bytes = new LongAdder();
  boolean warm;

  /** These two change only between runs. */
  boolean synced;

  boolean zipfian;

  private final Dataset data;
  private final Dataset.Zipfian ranks;
  private final AtomicLong insertsBegun = new AtomicLong();
  private final Set<Long> acknowledged = new HashSet<>(); // Guarded by this.
  private volatile long insertsSettled;

  Target(Peer.Table table, long rows, Dataset data) {
    this.table = table;
    this.rows = rows;
    this.data = data;
    ranks = Dataset.Zipfian.of(rows);
  }

  /** Expects the rows from `row` on, or else ever older versions of that row. */
  private final class Check implements Peer.Cells {
    private final boolean scanning;
    private long row;
    private long nextValue;
    private int cellsLeft;
    private boolean misread;

    Check(boolean scanning, long row, long firstValue, int cells) {
      this.scanning = scanning;
      this.row = row;
      nextValue = firstValue;
      cellsLeft = cells;
    }

    @Override
    public void accept(ByteBuffer key, ByteBuffer value) {
      misread |= !key.equals(ByteBuffer.wrap(Dataset.key(row))) || !data.isOfRow(nextValue, value);
      bytes.add(data.valueBytes);
      if (--cellsLeft > 0 && !misread) nextValue = scanning ? ++row : nextValue - 1;
    }

    void end() {
      if (misread || cellsLeft != 0) {
        throw new IllegalStateException("row " + row + " was missing or wrong");
      }
    }
  }

  private long chooseRank(Dataset.Rng source) {
    return zipfian ? ranks.next(source) : source.below(rows);
  }

  long chooseRow(Dataset.Rng source) {
    return Dataset.scatter(chooseRank(source), rows);
  }

  long chooseRecentRow(Dataset.Rng source) {
    return rows + insertsSettled - 1 - chooseRank(source);
  }

  CompletionStage<?> read(long row) {
    Check check = new Check(false, row, row, 1);
    return table.get(row, check).thenRun(check::end);
  }

  CompletionStage<?> scan(long row, long most) {
    int count = (int) Math.min(most, rows - row);
    Check check = new Check(true, row, row, count);
    return table.scan(row, count, check).thenRun(check::end);
  }

  CompletionStage<?> readLatestFifty() {
    Check check = new Check(false, 0, rows - 1, (int) Math.min(rows, WIDE_READ_CELLS));
    return table.getLatest(WIDE_READ_CELLS, check).thenRun(check::end);
  }

  CompletionStage<?> write(long row, Dataset.Rng source) {
    bytes.add(data.valueBytes);
    return table.set(row, data.value(row, source), synced);
  }

  CompletionStage<?> writeVersion(long version, Dataset.Rng source) {
    return table.setVersion(version, data.value(version, source));
  }

  CompletionStage<?> insert(Dataset.Rng source) {
    long number = insertsBegun.getAndIncrement();
    return write(rows + number, source).thenRun(() -> settle(number));
  }

  private synchronized void settle(long number) {
    acknowledged.add(number);
    while (acknowledged.remove(insertsSettled)) insertsSettled++;
  }
}
