package peers;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

/** The keys, values and choices of stele-bench's dataset.c, bit for bit. */
final class Dataset {
  private static final int KEY_BYTES = 16;
  private static final int HEADER_BYTES = 16;
  private static final int POOL_BYTES = 8 << 20;
  private static final long GOLDEN = 0x9e3779b97f4a7c15L;
  private static final double THETA = 0.99;

  /** SplitMix64. */
  static final class Rng {
    private long state;

    Rng(long seed) {
      state = seed;
    }

    long next() {
      long mixed = state += GOLDEN;
      mixed = (mixed ^ (mixed >>> 30)) * 0xbf58476d1ce4e5b9L;
      mixed = (mixed ^ (mixed >>> 27)) * 0x94d049bb133111ebL;
      return mixed ^ (mixed >>> 31);
    }

    long below(long bound) {
      long draw = next();
      return Math.multiplyHigh(draw, bound) + (draw < 0 ? bound : 0);
    }

    double fraction() {
      return (next() >>> 11) * 0x1p-53;
    }
  }

  /** Ranks with YCSB's skew. */
  record Zipfian(long items, double zeta, double eta) {
    private static final double FIRST_TWO = 1 + Math.pow(2, -THETA);

    static Zipfian of(long items) {
      double zeta = 0;
      for (long i = 1; i <= items; i++) zeta += Math.pow(i, -THETA);
      double eta = (1 - Math.pow(2.0 / items, 1 - THETA)) / (1 - FIRST_TWO / zeta);
      return new Zipfian(items, zeta, eta);
    }

    long next(Rng source) {
      double draw = source.fraction();
      if (draw * zeta < 1) return 0;
      if (draw * zeta < FIRST_TWO) return 1;
      double rank = items * Math.pow(eta * (draw - 1) + 1, 1 / (1 - THETA));
      return Math.min((long) rank, items - 1);
    }
  }

  final int valueBytes;
  private final byte[] pool;

  Dataset(int valueBytes) {
    this.valueBytes = valueBytes;
    pool = new byte[((POOL_BYTES + valueBytes) / Long.BYTES + 1) * Long.BYTES];
    ByteBuffer words = ByteBuffer.wrap(pool).order(ByteOrder.LITTLE_ENDIAN);
    for (Rng source = new Rng(0); words.hasRemaining(); ) words.putLong(source.next());
  }

  static byte[] key(long row) {
    byte[] key = Arrays.copyOf(new byte[] {'u', 's', 'e', 'r'}, KEY_BYTES);
    for (int at = KEY_BYTES - 1; at >= 4; at--, row /= 10) key[at] = (byte) ('0' + row % 10);
    return key;
  }

  static long scatter(long index, long rows) {
    int bits = 64 - Long.numberOfLeadingZeros(rows | 2);
    long mask = (1L << bits) - 1;
    do {
      for (int round = 0; round < 3; round++) {
        index = (index * GOLDEN + 1) & mask;
        index ^= index >>> (bits / 2);
      }
    } while (index >= rows);
    return index;
  }

  byte[] value(long row, Rng source) {
    long offset = source.next();
    ByteBuffer value = ByteBuffer.allocate(valueBytes).order(ByteOrder.LITTLE_ENDIAN);
    return value.putLong(row).putLong(offset).put(filling(offset)).array();
  }

  boolean isOfRow(long row, ByteBuffer value) {
    ByteBuffer in = value.slice().order(ByteOrder.LITTLE_ENDIAN);
    if (in.remaining() != valueBytes || in.getLong() != row) return false;
    return filling(in.getLong()).equals(in);
  }

  private ByteBuffer filling(long offset) {
    return ByteBuffer.wrap(pool, (int) (offset & (POOL_BYTES - 1)), valueBytes - HEADER_BYTES);
  }
}
