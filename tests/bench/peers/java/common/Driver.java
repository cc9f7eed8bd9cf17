package peers;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.LockSupport;

/** One run, in a closed loop or at a fixed rate, as stele-bench's driver.c and meter.c do it. */
final class Driver {
  /** A rate of 0 is as fast as possible; 0 operations is for the duration. */
  record Plan(int inFlight, long rate, long durationNs, long operations, long seed) {}

  interface Operation {
    CompletionStage<?> start(long index, Dataset.Rng source);
  }

  private static final int SUB_BUCKETS = 16;

  private final Plan plan;
  private final Operation operation;
  private final AtomicLong started = new AtomicLong();
  private final LongAdder finished = new LongAdder();
  private final AtomicLongArray latencies = new AtomicLongArray(64 * SUB_BUCKETS);
  private final AtomicReference<Throwable> failure = new AtomicReference<>();
  private final BlockingQueue<Dataset.Rng> idle = new LinkedBlockingQueue<>();
  private final long cpuBeforeNs = cpuNs();
  private final long startNs = System.nanoTime();
  private long elapsedNs;

  private Driver(Plan plan, Operation operation) {
    this.plan = plan;
    this.operation = operation;
  }

  static Driver run(Plan plan, Operation operation) throws IOException, InterruptedException {
    Driver run = new Driver(plan, operation);
    Dataset.Rng seeds = new Dataset.Rng(plan.seed);
    for (int i = 0; i < plan.inFlight; i++) {
      Dataset.Rng slot = new Dataset.Rng(seeds.next());
      if (plan.rate > 0) run.idle.add(slot);
      else run.loop(slot);
    }
    if (plan.rate > 0) run.offerAtRate();
    for (int i = 0; i < plan.inFlight; i++) run.idle.take();
    run.elapsedNs = System.nanoTime() - run.startNs;
    if (run.failure.get() != null) throw new IOException(run.failure.get());
    return run;
  }

  /** Null when the run is over. */
  private CompletableFuture<?> start(Dataset.Rng slot, long dueNs) {
    long index = started.getAndIncrement();
    boolean over =
        plan.operations > 0 ? index >= plan.operations : dueNs - startNs >= plan.durationNs;
    if (over || failure.get() != null) return null;
    try {
      return operation
          .start(index, slot)
          .whenComplete((ignored, error) -> finish(dueNs, error))
          .toCompletableFuture();
    } catch (RuntimeException error) {
      finish(dueNs, error);
      return null;
    }
  }

  private void finish(long dueNs, Throwable error) {
    if (error != null) failure.compareAndSet(null, error);
    finished.increment();
    long micros = Math.max(0, System.nanoTime() - dueNs) / 1000;
    int shift = 59 - Long.numberOfLeadingZeros(micros | SUB_BUCKETS);
    latencies.incrementAndGet(shift * SUB_BUCKETS + (int) (micros >> shift));
  }

  private void loop(Dataset.Rng slot) {
    for (CompletableFuture<?> call; (call = start(slot, System.nanoTime())) != null; ) {
      if (call.isDone()) continue;
      call.whenComplete((ignored, error) -> loop(slot));
      return;
    }
    idle.add(slot);
  }

  /** An operation that has to wait for a slot is still timed from when it was due. */
  private void offerAtRate() throws IOException, InterruptedException {
    // By default Linux may wake this thread 50 us late, which would count against the server.
    Path thread = Files.readSymbolicLink(Path.of("/proc/thread-self")).getFileName();
    Files.writeString(Path.of("/proc", thread.toString(), "timerslack_ns"), "1000");
    for (long offered = 0; ; offered++) {
      long dueNs = startNs + offered * 1_000_000_000L / plan.rate;
      for (long early; (early = dueNs - System.nanoTime()) > 0; ) LockSupport.parkNanos(early);
      Dataset.Rng slot = idle.take();
      CompletableFuture<?> call = start(slot, dueNs);
      if (call == null) {
        idle.add(slot);
        return;
      }
      call.whenComplete((ignored, error) -> idle.add(slot));
    }
  }

  long operations() {
    return finished.sum();
  }

  private long latencyAt(double quantile) {
    long seen = 0;
    int bucket = 0;
    while ((seen += latencies.get(bucket)) < quantile * operations()) bucket++;
    int shift = Math.max(bucket / SUB_BUCKETS - 1, 0);
    return ((bucket - shift * SUB_BUCKETS + 1L) << shift) - 1;
  }

  private static long cpuNs() {
    return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos();
  }

  /** `count` is the operations, or what else the workload counts. */
  String json(long count, long bytes) {
    double seconds = elapsedNs / 1e9;
    return String.format(
        Locale.ROOT,
        "{\"operations\": %d, \"seconds\": %.6f, \"per_second\": %.0f, "
            + "\"megabytes_per_second\": %.1f, \"client_cpu_us\": %.3f, "
            + "\"p50_us\": %d, \"p99_us\": %d, \"max_us\": %d}",
        count,
        seconds,
        count / seconds,
        bytes / 1e6 / seconds,
        (cpuNs() - cpuBeforeNs) / 1e3 / count,
        latencyAt(0.5),
        latencyAt(0.99),
        latencyAt(1));
  }
}
