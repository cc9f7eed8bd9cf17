package peers;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import peers.Peer.Kind;

/**
 * The workloads of stele-bench, and its --stdin dialogue. The system properties `rows`,
 * `value-size` and `site` describe the data.
 */
final class Workloads {
  private static final int LOAD_IN_FLIGHT = 256;
  private static final int LONGEST_YCSB_SCAN = 100;
  private static final int ROWS_A_LONG_SCAN = 10_000;
  private static final int LONG_SCANS_IN_FLIGHT = 4;

  private final Peer peer;
  private final long rows = Long.getLong("rows");
  private final Dataset data = new Dataset(Integer.getInteger("value-size"));
  private final Map<Kind, Target> tables = new EnumMap<>(Kind.class);
  private final BufferedReader input =
      new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
  private int tablesMade;

  private Workloads(Peer peer) {
    this.peer = peer;
  }

  /** Serves lines of input until it ends, and exits. */
  static void serve(Callable<Peer> connect) {
    try {
      Workloads self = new Workloads(connect.call());
      for (String line; (line = self.input.readLine()) != null; ) {
        System.out.println(self.run(List.of(line.split(" "))));
      }
      System.exit(0);
    } catch (Exception failure) {
      failure.printStackTrace();
      System.exit(1);
    }
  }

  private static Driver.Operation operation(String name, Target on) {
    long pieces = (on.rows + ROWS_A_LONG_SCAN - 1) / ROWS_A_LONG_SCAN;
    return switch (name) {
      case "sequential-write" -> on::write;
      case "random-write" -> (index, rng) -> on.write(Dataset.scatter(index, on.rows), rng);
      case "sequential-read" -> (index, rng) -> on.read(index % on.rows);
      case "random-read", "memory-read", "ycsb-c" -> (index, rng) -> on.read(on.chooseRow(rng));
      case "scan" -> (index, rng) -> on.scan(index % pieces * ROWS_A_LONG_SCAN, ROWS_A_LONG_SCAN);
      case "ycsb-a" -> readsAndUpdates(on, 50);
      case "ycsb-b" -> readsAndUpdates(on, 95);
      case "ycsb-d" -> (index, rng) ->
          rng.below(100) < 5 ? on.insert(rng) : on.read(on.chooseRecentRow(rng));
      case "ycsb-e" -> (index, rng) ->
          rng.below(100) < 5
              ? on.insert(rng)
              : on.scan(on.chooseRow(rng), 1 + rng.below(LONGEST_YCSB_SCAN));
      case "ycsb-f" -> (index, rng) -> {
        boolean updates = rng.below(100) < 50;
        long row = on.chooseRow(rng);
        return updates ? on.read(row).thenCompose(read -> on.write(row, rng)) : on.read(row);
      };
      case "update" -> (index, rng) -> on.write(on.chooseRow(rng), rng);
      case "wide-row" -> (index, rng) -> on.readLatestFifty();
      case "counter" -> (index, rng) -> on.table.increment(on.synced);
      default -> throw new IllegalArgumentException("there is no workload '" + name + "'");
    };
  }

  private static Driver.Operation readsAndUpdates(Target on, int percentReads) {
    return (index, rng) ->
        rng.below(100) < percentReads
            ? on.read(on.chooseRow(rng))
            : on.write(on.chooseRow(rng), rng);
  }

  private Target tableFor(String name) throws Exception {
    return switch (name) {
      case "sequential-write" -> create(Kind.MAIN);
      case "random-write" -> create(Kind.SCRATCH);
      case "counter" -> create(Kind.COUNTER);
      case "site-import" -> create(Kind.SITE);
      case "memory-read" -> prepare(Kind.IN_MEMORY);
      case "wide-row" -> prepare(Kind.WIDE);
      case "scan", "ycsb-e" -> prepare(peer.keepsRowsInOrder() ? Kind.MAIN : Kind.ORDERED);
      default -> prepare(Kind.MAIN);
    };
  }

  private Target create(Kind kind) throws Exception {
    if (tables.containsKey(kind)) tables.get(kind).table.delete();
    long count = kind == Kind.IN_MEMORY ? Math.max(rows / 10, 1) : rows;
    tables.put(kind, new Target(peer.create("bench" + tablesMade++, kind), count, data));
    return tables.get(kind);
  }

  /** A table with all its rows, in files, that has been read once. */
  private Target prepare(Kind kind) throws Exception {
    boolean loaded = tables.containsKey(kind);
    Target on = loaded ? tables.get(kind) : create(kind);
    Driver.Plan everyRow = new Driver.Plan(LOAD_IN_FLIGHT, 0, 0, on.rows, 1);
    if (!loaded) Driver.run(everyRow, kind == Kind.WIDE ? on::writeVersion : on::write);
    if (on.warm) return on;
    on.warm = true;
    on.table.flush();
    if (kind != Kind.WIDE) Driver.run(everyRow, (index, rng) -> on.read(index));
    return on;
  }

  private static long number(List<String> words, String flag) {
    int at = words.indexOf(flag);
    return at < 0 ? 0 : Long.parseLong(words.get(at + 1).replace("ms", ""));
  }

  /** The words are flags, with --duration in ms, and then one workload. */
  private String run(List<String> words) throws Exception {
    String name = words.get(words.size() - 1);
    Target on = tableFor(name);
    on.synced = !words.contains("--unsynced");
    on.zipfian = words.contains("--zipfian");
    on.bytes.reset();
    Site site = name.equals("site-import") ? Site.read(Path.of(System.getProperty("site"))) : null;
    long inFlight = number(words, "--in-flight");
    Driver.Plan plan =
        new Driver.Plan(
            (int) (name.equals("scan") ? Math.min(inFlight, LONG_SCANS_IN_FLIGHT) : inFlight),
            number(words, "--rate"),
            number(words, "--duration") * 1_000_000,
            site != null ? site.writes().size() : name.endsWith("-write") ? on.rows : 0,
            number(words, "--seed"));
    System.out.println("ready");
    input.readLine();
    if (site != null) return importSite(plan, site, on);

    Driver run = Driver.run(plan, operation(name, on));
    long bytes = on.bytes.sum();
    String json = run.json(name.equals("scan") ? bytes / data.valueBytes : run.operations(), bytes);
    if (name.equals("counter") && on.table.counter() != run.operations()) {
      throw new IllegalStateException(
          "the counter is " + on.table.counter() + " after " + run.operations() + " increments");
    }
    return json;
  }

  private static String importSite(Driver.Plan plan, Site site, Target on) throws Exception {
    Driver.Operation write =
        (index, rng) -> {
          Site.Write next = site.writes().get((int) index);
          return on.table.setCells(next.key(), next.cells(), on.synced);
        };
    return Driver.run(plan, write).json(site.cells(), site.bytes());
  }
}
