package peers;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * The cells that importing a site gave in Stele. The file holds the key, family, qualifier and
 * value of each, in row order, and each of the four follows its length as a big-endian 32 bits.
 */
record Site(List<Write> writes, long cells, long bytes) {
  private static final int CELLS_A_WRITE = 100;

  record Write(byte[] key, List<Peer.Cell> cells) {}

  static Site read(Path file) throws IOException {
    ByteBuffer in = ByteBuffer.wrap(Files.readAllBytes(file));
    List<Write> writes = new ArrayList<>();
    long cells = 0;
    for (Write last = null; in.hasRemaining(); cells++) {
      byte[] key = field(in);
      if (last == null || !Arrays.equals(key, last.key) || last.cells.size() == CELLS_A_WRITE) {
        writes.add(last = new Write(key, new ArrayList<>()));
      }
      String family = new String(field(in), StandardCharsets.UTF_8);
      last.cells.add(new Peer.Cell(family, field(in), field(in)));
    }
    return new Site(writes, cells, in.capacity());
  }

  private static byte[] field(ByteBuffer in) {
    byte[] field = new byte[in.getInt()];
    in.get(field);
    return field;
  }
}
