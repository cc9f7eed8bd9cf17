// Appends to a journal. An append is one write to a segment whose space is already there; the next
// segment is made in the background, from a trimmed one if there is one.
#include "common/store/journal/format.h"

#include "common/base/hash.h"
#include "common/base/random.h"
#include "common/base/thread.h"

// Above this mean record size, writing a segment twice costs more than its cheaper syncs save.
#define PREWRITE_BELOW_BYTES (32 * KIB)
enum {
  SEGMENT_GROWTH = 4,
  MAX_SPARE_SEGMENTS = 16,
  PLENTY_SEGMENTS = 128, // With room for fewer than this, a store cannot afford spares.
};

typedef struct past_segment {
  uint64_t index, end; // It holds no record from `end` on.
  bool worth_recycling;
} past_segment;

struct journal {
  store *storage;
  const journal_backend *backend;
  journal_claim *claim;
  char *name;
  uint64_t salt;

  // The appending thread's.
  segment_writer *segment;
  uint64_t index, offset, first_in_segment, next_number;
  bool next_requested;
  status *failure;

  // The preparing job's while `preparing`, otherwise the appending thread's.
  segment_plan next_plan;
  segment_writer *next;
  status *next_failure;

  mutex lock; // Guards the rest.
  condition prepared;
  bool preparing;
  ARRAY(past_segment) past; // Oldest first.
  uint64_t trimmable_below; // The last segment that holds a record; a sealer has to find it.
  segment_list spares;      // Trimmed, and waiting to be recycled.
};

status *journal_create(store *storage, const char *name, journal **out) {
  TRY(store_check_name(name));
  journal *writer = NEW(journal);
  writer->storage = storage;
  writer->backend = storage->backend->journals;
  writer->salt = random_id();
  char *label = journal_label_encode((journal_label){writer->salt, NOT_SEALED});
  segment_plan first = {
      .index = 0, .capacity = writer->storage->first_segment_bytes, .prewrite = true};
  status *failure =
      writer->backend->create(storage, name, label, first, &writer->claim, &writer->segment);
  free(label);
  if (failure) {
    free(writer);
    return status_wrap(failure, "cannot create journal %s", name);
  }
  writer->name = string_copy(name);
  *out = writer;
  return NULL;
}

// ---- The next segment

static status *make_next_segment(journal *writer) {
  mutex_lock(&writer->lock);
  bool recycle = writer->spares.count > 0;
  uint64_t spare = recycle ? writer->spares.items[--writer->spares.count] : 0;
  mutex_unlock(&writer->lock);
  if (!recycle)
    return writer->backend->create_segment(writer->claim, writer->next_plan, &writer->next);
  return writer->backend->recycle_segment(writer->claim, spare, writer->next_plan.index,
                                          &writer->next);
}

static void prepare_in_background(void *argument) {
  journal *writer = argument;
  // The roll tries again after a lack of space, but not after what may be a failed sync.
  writer->next_failure = status_unless(make_next_segment(writer), STATUS_RESOURCE_EXHAUSTED);
  mutex_lock(&writer->lock);
  writer->preparing = false;
  condition_signal(&writer->prepared);
  mutex_unlock(&writer->lock);
}

static void request_next_segment(journal *writer) {
  uint64_t mean_bytes = writer->offset / (writer->next_number - writer->first_in_segment);
  writer->next_plan = (segment_plan){
      .index = writer->index + 1,
      .capacity =
          MIN_OF(writer->segment->capacity * SEGMENT_GROWTH, writer->storage->full_segment_bytes),
      .prewrite = mean_bytes < PREWRITE_BELOW_BYTES,
  };
  writer->next_requested = true;
  mutex_lock(&writer->lock);
  writer->preparing = true;
  mutex_unlock(&writer->lock);
  worker_pool_submit(writer->storage->background, prepare_in_background, writer);
}

static void wait_for_preparation(journal *writer) {
  mutex_lock(&writer->lock);
  while (writer->preparing) condition_wait(&writer->prepared, &writer->lock);
  mutex_unlock(&writer->lock);
}

// ---- Appending

static status *write_frame(journal *writer, frame_kind kind, bytes body) {
  frame header = {kind, writer->next_number, writer->offset, body.size, hash_bytes(body)};
  uint8_t head[FRAME_HEADER_BYTES];
  frame_encode(&header, segment_key(writer->salt, writer->index), head);
  TRY(writer->backend->write_segment(writer->segment, writer->offset, bytes_of(head, sizeof head),
                                     body));
  writer->offset += frame_bytes(body.size);
  return NULL;
}

static status *roll(journal *writer, uint64_t needed) {
  wait_for_preparation(writer);
  TRY(status_copy(writer->next_failure));
  if (!writer->next) {
    // Space is probably short, so ask for little.
    writer->next_plan =
        (segment_plan){.index = writer->index + 1,
                       .capacity = MAX_OF(needed, writer->storage->first_segment_bytes)};
    TRY(make_next_segment(writer));
    writer->next_requested = true; // The roll may yet fail, and must not be given a second one.
  }
  if (writer->next->capacity < needed) TRY(writer->backend->grow_segment(writer->next, needed));
  TRY(write_frame(writer, FRAME_ROLL, NO_BYTES));

  uint64_t capacity = writer->segment->capacity;
  uint64_t full = writer->storage->full_segment_bytes;
  bool usual_size = capacity >= full && capacity <= 2 * full;
  past_segment left = {writer->index, writer->next_number,
                       usual_size && writer->backend->recycle_segment};
  mutex_lock(&writer->lock);
  ARRAY_PUSH(&writer->past, left);
  mutex_unlock(&writer->lock);
  writer->backend->close_segment(writer->segment);
  writer->segment = writer->next;
  writer->next = NULL;
  writer->next_requested = false;
  writer->index++;
  writer->offset = 0;
  writer->first_in_segment = writer->next_number;
  return NULL;
}

static status *append(journal *writer, bytes record) {
  // Room is always left for the frame that ends the segment.
  uint64_t needed = frame_bytes(record.size) + frame_bytes(0);
  if (writer->offset + needed > writer->segment->capacity) {
    TRY(writer->offset ? roll(writer, needed)
                       : writer->backend->grow_segment(writer->segment, needed));
  }
  TRY(write_frame(writer, FRAME_RECORD, record));
  writer->next_number++;
  if (writer->offset == frame_bytes(record.size)) {
    mutex_lock(&writer->lock);
    writer->trimmable_below = writer->index;
    mutex_unlock(&writer->lock);
  }
  if (!writer->next_requested && writer->offset >= writer->segment->capacity / 4) {
    request_next_segment(writer);
  }
  return NULL;
}

status *journal_append(journal *writer, bytes record) {
  if (writer->failure) return status_copy(writer->failure);
  if (record.size == 0 || record.size > MAX_RECORD_BYTES) {
    return status_new(STATUS_INVALID_ARGUMENT,
                      "a journal record must have between 1 byte and 1 GiB, not %zu bytes",
                      record.size);
  }
  status *failure = append(writer, record);
  if (!failure) return NULL;
  failure = status_wrap(failure, "cannot append to journal %s", writer->name);
  if (status_is(failure, STATUS_RESOURCE_EXHAUSTED)) return failure;
  if (!status_is(failure, STATUS_FENCED)) failure = status_recode(failure, STATUS_OUTCOME_UNKNOWN);
  writer->failure = status_copy(failure);
  return failure;
}

status *journal_check(journal *writer) {
  return status_wrap(writer->backend->check(writer->claim), "journal %s", writer->name);
}

// ---- Trimming and closing

// Takes the next segment that must be deleted, keeping some as spares on the way.
static bool take_trimmed(journal *writer, uint64_t first_needed, size_t max_spares,
                         uint64_t *index) {
  mutex_lock(&writer->lock);
  bool found = writer->spares.count > max_spares;
  if (found) *index = writer->spares.items[--writer->spares.count];
  while (!found && writer->past.count > 0) {
    past_segment oldest = writer->past.items[0];
    if (oldest.end > first_needed || oldest.index >= writer->trimmable_below) break;
    memmove(writer->past.items, writer->past.items + 1, --writer->past.count * sizeof oldest);
    *index = oldest.index;
    found = !oldest.worth_recycling || writer->spares.count == max_spares;
    if (!found) ARRAY_PUSH(&writer->spares, oldest.index);
  }
  mutex_unlock(&writer->lock);
  return found;
}

status *journal_trim(journal *writer, uint64_t first_needed) {
  store *storage = writer->storage;
  bool plenty = store_free_bytes(storage) >= PLENTY_SEGMENTS * storage->full_segment_bytes;
  size_t max_spares = plenty ? MAX_SPARE_SEGMENTS : 0;
  for (uint64_t index; take_trimmed(writer, first_needed, max_spares, &index);) {
    TRY(status_wrap(writer->backend->delete_segment(writer->claim, index), "cannot trim journal %s",
                    writer->name));
  }
  return NULL;
}

void journal_close(journal *writer) {
  if (!writer) return;
  wait_for_preparation(writer);
  // Without this frame, damage to the last record would pass for a torn append.
  if (!writer->failure && writer->offset) status_free(write_frame(writer, FRAME_CLOSE, NO_BYTES));
  writer->backend->close_segment(writer->segment);
  if (writer->next) writer->backend->close_segment(writer->next);
  writer->backend->release(writer->claim);
  status_free(writer->failure);
  status_free(writer->next_failure);
  ARRAY_FREE(&writer->past);
  ARRAY_FREE(&writer->spares);
  free(writer->name);
  free(writer);
}
