#include "client/core/sorter.h"

#include "common/base/thread.h"

// Rows that are in order go out in batches of this size, which stay in the processor's cache.
#define ORDERED_BATCH_BYTES (512 * KIB)

typedef struct slot {
  uint64_t lead; // Eight bytes of the row, after what all the rows share.
  size_t offset;
} slot;

// A slot, and the copy of it that qsort may make.
#define OVERHEAD_BYTES (2 * sizeof(slot))

// Takes half of the memory, so that one can fill while the other is sorted and written.
typedef struct unsorted {
  buffer cells;
  ARRAY(slot) slots;
  size_t shared_bytes; // The rows in `cells` start with this many of the same.
} unsorted;

struct sorter {
  sorter_options options;
  unsorted filling;
  bool in_order; // No row has come after a greater one, or outgrown the memory.
  bool has_first_pass;

  bool is_spilling;
  pthread_t spiller; // Owns the rest until it is joined.
  unsorted full;
  spill *runs; // NULL until the memory has been full.
  status *spill_failure;
};

sorter *sorter_new(const sorter_options *options) {
  sorter *self = NEW(sorter);
  self->options = *options;
  self->in_order = true;
  return self;
}

static status *await_spill(sorter *self) {
  if (self->is_spilling) thread_join(self->spiller);
  self->is_spilling = false;
  status *failure = self->spill_failure;
  self->spill_failure = NULL;
  return failure;
}

static void unsorted_free(unsorted *half) {
  buffer_free(&half->cells);
  ARRAY_FREE(&half->slots);
}

static void free_memory(sorter *self) {
  unsorted_free(&self->filling);
  unsorted_free(&self->full);
}

void sorter_free(sorter *self) {
  if (!self) return;
  status_free(await_spill(self));
  free_memory(self);
  spill_close(self->runs);
  free(self);
}

static int compare_keys(const slot *a, const slot *b, const uint8_t *cells) {
  if (a->lead != b->lead) return a->lead < b->lead ? -1 : 1;
  load_cell left = load_cell_at(cells + a->offset), right = load_cell_at(cells + b->offset);
  return load_cell_compare(&left, &right);
}

// Of equal keys, the one added last comes first.
static int compare_slots(const void *left, const void *right, void *cells) {
  const slot *a = left, *b = right;
  int order = compare_keys(a, b, cells);
  return order ? order : (a->offset < b->offset) - (a->offset > b->offset);
}

static void sort_slots(unsorted *self) {
  for (size_t i = 0; i < self->slots.count; i++) {
    slot *each = &self->slots.items[i];
    bytes row = load_cell_at(self->cells.data + each->offset).row;
    uint8_t lead[sizeof each->lead] = {0};
    memcpy(lead, row.data + self->shared_bytes, MIN_OF(row.size - self->shared_bytes, sizeof lead));
    each->lead = load_big_u64(lead);
  }
  if (self->slots.count < 2) return;
  qsort_r(self->slots.items, self->slots.count, sizeof(slot), compare_slots, self->cells.data);
}

static status *empty_into(unsorted *self, cell_consumer *consume, void *context) {
  enum { LOOK_AHEAD = 8 };
  sort_slots(self);
  const slot *slots = self->slots.items;
  const uint8_t *cells = self->cells.data;
  for (size_t i = 0, count = self->slots.count; i < count; i++) {
    if (i + LOOK_AHEAD < count) __builtin_prefetch(cells + slots[i + LOOK_AHEAD].offset);
    if (i > 0 && compare_keys(&slots[i - 1], &slots[i], cells) == 0) continue;
    const uint8_t *cell = cells + slots[i].offset;
    TRY(consume(context, bytes_of(cell, load_cell_size_at(cell))));
  }
  self->cells.size = self->slots.count = 0;
  return NULL;
}

static void write_run(void *argument) {
  sorter *self = argument;
  self->spill_failure = empty_into(&self->full, spill_add, self->runs);
  if (!self->spill_failure) self->spill_failure = spill_end_run(self->runs);
}

static status *spill_run(sorter *self) {
  self->in_order = false;
  TRY(await_spill(self));
  if (!self->runs) {
    TRY(spill_open(self->options.directory, self->options.memory_bytes, &self->runs));
  }
  TRY(self->options.check(self->options.context, NO_BYTES));
  unsorted emptied = self->full;
  self->full = self->filling;
  self->filling = emptied;
  self->spiller = thread_start("stele-spill", write_run, self);
  self->is_spilling = true;
  return NULL;
}

static status *make_room(sorter *self, const load_cell *cell) {
  size_t count = self->filling.slots.count;
  if (count == 0) return NULL;
  size_t wanted_bytes =
      self->filling.cells.size + load_cell_size(cell) + (count + 1) * OVERHEAD_BYTES;
  if (self->in_order) {
    bytes last_row =
        load_cell_at(self->filling.cells.data + self->filling.slots.items[count - 1].offset).row;
    int order = bytes_compare(last_row, cell->row);
    self->in_order = order <= 0;
    if (order < 0 && wanted_bytes > MIN_OF(ORDERED_BATCH_BYTES, self->options.memory_bytes / 4)) {
      self->has_first_pass = true;
      return empty_into(&self->filling, self->options.consume, self->options.context);
    }
  }
  return wanted_bytes > self->options.memory_bytes / 2 ? spill_run(self) : NULL;
}

static void narrow_shared_bytes(unsorted *self, bytes row) {
  bytes first = load_cell_at(self->cells.data).row;
  size_t most = self->slots.count ? MIN_OF(self->shared_bytes, row.size) : row.size, shared = 0;
  while (shared < most && first.data[shared] == row.data[shared]) shared++;
  self->shared_bytes = shared;
}

status *sorter_add(sorter *self, const load_cell *cell) {
  TRY(make_room(self, cell));
  size_t offset = self->filling.cells.size;
  load_cell_encode(&self->filling.cells, cell);
  narrow_shared_bytes(&self->filling, cell->row);
  ARRAY_PUSH(&self->filling.slots, (slot){.offset = offset});
  return NULL;
}

status *sorter_finish(sorter *self) {
  const sorter_options *options = &self->options;
  if (self->has_first_pass && !self->in_order) TRY(options->next_pass(options->context));
  if (!self->runs) return empty_into(&self->filling, options->consume, options->context);
  TRY(spill_run(self));
  TRY(await_spill(self));
  free_memory(self);
  return spill_merge(self->runs, options->consume, options->check, options->context);
}
