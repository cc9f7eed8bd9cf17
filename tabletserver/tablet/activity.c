#include "tabletserver/tablet/activity.h"

// A prime, so that it does not fall in step with a client's own cycle.
enum { SAMPLE_PERIOD = 31 };

void activity_note(activity *seen, activity_kind kind, bytes row) {
  uint64_t count = atomic_fetch_add_explicit(&seen->counts[kind], 1, memory_order_relaxed);
  if (count % SAMPLE_PERIOD != SAMPLE_PERIOD - 1 || row.size == 0) return;
  bytes copy = bytes_copy(row);
  mutex_lock(&seen->lock);
  if (!seen->rows) seen->rows = allocate_zeroed(ACTIVITY_SAMPLES, sizeof(bytes));
  bytes *slot = &seen->rows[seen->sampled++ % ACTIVITY_SAMPLES];
  bytes_free(*slot);
  *slot = copy;
  mutex_unlock(&seen->lock);
}

static int compare_rows(const void *a, const void *b) {
  return bytes_compare(*(const bytes *)a, *(const bytes *)b);
}

// Whether a fair part of the rows lies on each side of `key`.
static bool straddles(const bytes *rows, size_t count, bytes key) {
  size_t below = 0;
  for (size_t i = 0; i < count; i++) below += bytes_compare(rows[i], key) < 0;
  return below >= count / 8 && below <= count - count / 8;
}

static void summarize(const bytes in_time_order[ACTIVITY_SAMPLES], activity_summary *summary) {
  const size_t half = ACTIVITY_SAMPLES / 2;
  bytes sorted[ACTIVITY_SAMPLES];
  memcpy(sorted, in_time_order, sizeof sorted);
  qsort(sorted, ACTIVITY_SAMPLES, sizeof(bytes), compare_rows);
  bytes median = sorted[half];

  size_t repeats = 0;
  for (size_t i = 0; i < ACTIVITY_SAMPLES; i++) repeats += bytes_equal(sorted[i], median);
  if (repeats > half) {
    buffer_assign(&summary->hot_row, median);
  } else if (straddles(in_time_order, half, median) &&
             straddles(in_time_order + half, half, median)) {
    // Checked twice because no split helps with a load that sweeps through the keys.
    buffer_assign(&summary->split_key, median);
  }
}

static void clear_samples(activity *seen) {
  for (size_t i = 0; seen->rows && i < ACTIVITY_SAMPLES; i++) bytes_free(seen->rows[i]);
  free(seen->rows);
  seen->rows = NULL;
  seen->sampled = 0;
}

void activity_take(activity *seen, activity_summary *summary) {
  summary->reads = atomic_exchange(&seen->counts[ACTIVITY_READ], 0);
  summary->writes = atomic_exchange(&seen->counts[ACTIVITY_WRITE], 0);
  bool idle = summary->reads + summary->writes < SAMPLE_PERIOD;

  mutex_lock(&seen->lock);
  // A verdict stands until there are samples enough for another.
  if (idle || seen->sampled >= ACTIVITY_SAMPLES) {
    summary->split_key.size = summary->hot_row.size = 0;
    if (!idle) {
      bytes rows[ACTIVITY_SAMPLES];
      for (size_t i = 0; i < ACTIVITY_SAMPLES; i++) {
        rows[i] = seen->rows[(seen->sampled + i) % ACTIVITY_SAMPLES];
      }
      summarize(rows, summary);
    }
    clear_samples(seen);
  }
  mutex_unlock(&seen->lock);
}

void activity_free(activity *seen) {
  clear_samples(seen);
}
