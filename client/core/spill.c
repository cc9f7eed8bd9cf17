#include "client/core/spill.h"

#include "common/model/limits.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define WRITE_BYTES (256 * KIB)
// A reader's window holds any key. A value that does not fit is read only when its turn has come.
#define WINDOW_BYTES (128 * KIB)
#define MAX_KEY_BYTES (LOAD_CELL_HEADER_BYTES + MAX_ROW_KEY_BYTES + MAX_QUALIFIER_BYTES)
static_assert(WINDOW_BYTES >= MAX_KEY_BYTES, "a key must fit the window");

typedef struct extent {
  uint64_t start, end;
} extent;

struct spill {
  int descriptor;
  char *directory;
  size_t fan_in;
  buffer unwritten;
  uint64_t written_bytes, run_start;
  ARRAY(extent) runs; // Oldest first.
};

status *spill_open(const char *directory, size_t memory_bytes, spill **out) {
  if (!directory) directory = getenv("TMPDIR");
  if (!directory || !*directory) directory = P_tmpdir;
  char *path = string_format("%s/stele-XXXXXX", directory);
  int descriptor = mkostemp(path, O_CLOEXEC), error_number = errno;
  if (descriptor >= 0) unlink(path);
  free(path);
  if (descriptor < 0) {
    return status_from_errno(error_number, "cannot create a file to sort in under %s", directory);
  }
  *out = NEW(spill);
  **out = (spill){.descriptor = descriptor,
                  .directory = string_copy(directory),
                  .fan_in = MAX_OF(memory_bytes / WINDOW_BYTES, 2)};
  return NULL;
}

void spill_close(spill *self) {
  if (!self) return;
  close(self->descriptor);
  free(self->directory);
  buffer_free(&self->unwritten);
  ARRAY_FREE(&self->runs);
  free(self);
}

// ---- Writing

static status *write_all(spill *self, bytes data) {
  for (size_t done = 0; done < data.size;) {
    ssize_t size = write(self->descriptor, data.data + done, data.size - done);
    if (size < 0 && errno != EINTR) {
      return status_from_errno(errno, "cannot write the file to sort in under %s", self->directory);
    }
    if (size > 0) done += (size_t)size;
  }
  self->written_bytes += data.size;
  return NULL;
}

static status *flush(spill *self) {
  TRY(write_all(self, buffer_bytes(&self->unwritten)));
  self->unwritten.size = 0;
  return NULL;
}

status *spill_add(void *context, bytes cell) {
  spill *self = context;
  if (self->unwritten.size + cell.size > WRITE_BYTES) TRY(flush(self));
  if (cell.size > WRITE_BYTES) return write_all(self, cell);
  buffer_append(&self->unwritten, cell);
  return NULL;
}

status *spill_end_run(spill *self) {
  TRY(flush(self));
  if (self->written_bytes == self->run_start) return NULL;
  ARRAY_PUSH(&self->runs, (extent){self->run_start, self->written_bytes});
  self->run_start = self->written_bytes;
  return NULL;
}

// ---- Reading

typedef struct run_reader {
  extent rest;   // Starts at the current cell.
  extent loaded; // What `window` holds.
  uint8_t *window;
  load_cell current; // Its value may reach beyond the window.
} run_reader;

static status *damaged(const spill *self) {
  return status_new(STATUS_DATA_LOSS, "the file to sort in under %s is damaged", self->directory);
}

static status *read_all(const spill *self, extent wanted, uint8_t *into) {
  while (wanted.start < wanted.end) {
    ssize_t size = pread(self->descriptor, into, wanted.end - wanted.start, (off_t)wanted.start);
    if (size < 0 && errno == EINTR) continue;
    if (size < 0) {
      return status_from_errno(errno, "cannot read the file to sort in under %s", self->directory);
    }
    if (size == 0) return damaged(self);
    wanted.start += (uint64_t)size;
    into += size;
  }
  return NULL;
}

static const uint8_t *reader_position(const run_reader *reader) {
  return reader->window + (reader->rest.start - reader->loaded.start);
}

static bool reader_has_whole_cell(const run_reader *reader) {
  return reader->rest.start + LOAD_CELL_HEADER_BYTES <= reader->loaded.end &&
         reader->rest.start + load_cell_size_at(reader_position(reader)) <= reader->loaded.end;
}

static status *reader_settle(const spill *self, run_reader *reader) {
  extent rest = reader->rest;
  if (!reader_has_whole_cell(reader)) {
    if (rest.end - rest.start < LOAD_CELL_HEADER_BYTES) return damaged(self);
    reader->loaded = (extent){rest.start, MIN_OF(rest.end, rest.start + WINDOW_BYTES)};
    TRY(read_all(self, reader->loaded, reader->window));
  }
  reader->current = load_cell_at(reader_position(reader));
  size_t size = load_cell_size(&reader->current);
  bool fits = size <= rest.end - rest.start && size - reader->current.value.size <= MAX_KEY_BYTES;
  return fits ? NULL : damaged(self);
}

// ---- Merging

typedef struct merge {
  const spill *file;
  run_reader **heap; // The readers lie in one array, oldest run first.
  size_t count;
  buffer large_cell;
  buffer last_key; // The cell passed on last, without its value.
} merge;

static bool comes_first(const run_reader *a, const run_reader *b) {
  int order = load_cell_compare(&a->current, &b->current);
  return order ? order < 0 : a > b;
}

static void sift_down(merge *run, size_t at) {
  run_reader *moved = run->heap[at];
  for (size_t child; (child = 2 * at + 1) < run->count; at = child) {
    child += child + 1 < run->count && comes_first(run->heap[child + 1], run->heap[child]);
    if (comes_first(moved, run->heap[child])) break;
    run->heap[at] = run->heap[child];
  }
  run->heap[at] = moved;
}

static status *pass_on(merge *run, const run_reader *least, cell_consumer *consume, void *context) {
  if (run->last_key.size) {
    load_cell last = load_cell_at(run->last_key.data);
    if (load_cell_compare(&last, &least->current) == 0) return NULL;
  }
  bytes cell = {reader_position(least), load_cell_size(&least->current)};
  buffer_assign(&run->last_key, bytes_of(cell.data, cell.size - least->current.value.size));
  if (!reader_has_whole_cell(least)) {
    uint8_t *whole = buffer_reserve(&run->large_cell, cell.size);
    TRY(read_all(run->file, (extent){least->rest.start, least->rest.start + cell.size}, whole));
    cell.data = whole;
  }
  return consume(context, cell);
}

static status *drain(merge *run, cell_consumer *consume, void *context) {
  for (size_t i = 0; i < run->count; i++) TRY(reader_settle(run->file, run->heap[i]));
  for (size_t i = run->count / 2; i-- > 0;) sift_down(run, i);
  while (run->count > 0) {
    run_reader *least = run->heap[0];
    TRY(pass_on(run, least, consume, context));
    least->rest.start += load_cell_size(&least->current);
    if (least->rest.start < least->rest.end) {
      TRY(reader_settle(run->file, least));
    } else {
      run->heap[0] = run->heap[--run->count];
    }
    sift_down(run, 0);
  }
  return NULL;
}

static status *merge_runs(const spill *self, size_t first, size_t count, cell_consumer *consume,
                          void *context) {
  arena pool = {0};
  run_reader *readers = ARENA_NEW(&pool, run_reader, count);
  merge run = {.file = self, .heap = ARENA_NEW(&pool, run_reader *, count), .count = count};
  for (size_t i = 0; i < count; i++) {
    readers[i].rest = self->runs.items[first + i];
    readers[i].window = arena_allocate(&pool, WINDOW_BYTES);
    run.heap[i] = &readers[i];
  }
  status *failure = drain(&run, consume, context);
  buffer_free(&run.large_cell);
  buffer_free(&run.last_key);
  arena_free(&pool);
  return failure;
}

// Replaces neighbouring runs with one, in their place.
static status *join_runs(spill *self, size_t first, size_t count) {
  TRY(merge_runs(self, first, count, spill_add, self));
  TRY(spill_end_run(self));
  extent *runs = self->runs.items + first;
  for (size_t i = 0; i < count; i++) {
    // Only gives space back early, so a file system that cannot do it is no failure.
    (void)fallocate(self->descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                    (off_t)runs[i].start, (off_t)(runs[i].end - runs[i].start));
  }
  runs[0] = self->runs.items[--self->runs.count];
  memmove(runs + 1, runs + count, (self->runs.count - first - count) * sizeof *runs);
  self->runs.count -= count - 1;
  return NULL;
}

status *spill_merge(spill *self, cell_consumer *consume, cell_consumer *check, void *context) {
  for (size_t first = 0; self->runs.count > self->fan_in; first++) {
    TRY(check(context, NO_BYTES));
    if (first + 1 >= self->runs.count) first = 0;
    size_t needed = MIN_OF(self->runs.count - self->fan_in + 1, self->fan_in);
    TRY(join_runs(self, first, MIN_OF(needed, self->runs.count - first)));
  }
  return merge_runs(self, 0, self->runs.count, consume, context);
}
