// A journal is some segments, each a run of stripes (nearly always one), and keys in the index:
//
//   fence/NAME         "open ID" or "sealed ID", where ID is random and the journal's alone
//   label/NAME         the label
//   segment/ID/INDEX   how many stripes it may have
//   trash/ID           while it is being deleted
//
// An append is one operation, which the OSD refuses unless the stripe exists and its attribute
// `state` is "open". A sealer changes the fence key, and then the attribute of every stripe that
// the index names. A writer names a stripe in the index, creates it, and then finds the fence key
// unchanged, all before it uses the stripe. So no sealer misses a stripe that is in use.
#include "common/store/rados/ceph.h"

#include "common/base/random.h"

#include <inttypes.h>

#define LABEL_PREFIX "label/"
#define TRASH_PREFIX "trash/"
#define STATE_ATTRIBUTE "state"
#define OPEN "open"
#define SEALED "sealed"
#define STRIPE_BYTES (16 * MIB)

typedef struct journal_place {
  pool *objects;
  size_t shard;
  uint64_t id;
  index_entry fence; // As last seen.
} journal_place;

typedef struct ceph_claim {
  journal_claim base;
  journal_place place;
} ceph_claim;

typedef struct ceph_segment {
  segment_writer base;
  const journal_place *place;
  uint64_t index, stripes_created, stripes_named;
} ceph_segment;

static const journal_place *place_of(journal_claim *base) {
  return &CONTAINER_OF(base, ceph_claim, base)->place;
}

static index_entry fence_entry(const char *name, const char *state, uint64_t id) {
  return (index_entry){pool_name_format("fence/%s", name),
                       pool_name_format("%s %016" PRIx64, state, id)};
}

static pool_name label_key(const char *name) {
  return pool_name_format(LABEL_PREFIX "%s", name);
}

static pool_name segment_prefix(uint64_t id) {
  return pool_name_format("segment/%016" PRIx64 "/", id);
}

static index_entry segment_entry(uint64_t id, uint64_t index, uint64_t stripe_total) {
  return (index_entry){pool_name_format("%s%" PRIu64, segment_prefix(id).text, index),
                       pool_name_format("%" PRIu64, stripe_total)};
}

static stripes layout_of(uint64_t id, uint64_t index) {
  return (stripes){pool_name_format("segment.%016" PRIx64 ".%" PRIu64, id, index), STRIPE_BYTES};
}

static uint64_t number_in(const pool_name *text) {
  return strtoull(text->text, NULL, 10);
}

static status *fenced(void) {
  return status_new(STATUS_FENCED, "it has been sealed");
}

// ---- The writer's side

static status *check_fence(const journal_place *place) {
  pool_name value;
  TRY(index_get(place->objects, place->shard, place->fence.key, &value));
  return strcmp(value.text, place->fence.value.text) == 0 ? NULL : fenced();
}

static status *check_journal(journal_claim *base) {
  return check_fence(place_of(base));
}

static status *change_unless_fenced(const journal_place *place, index_entry change) {
  status *failure = index_change(place->objects, place->shard, &place->fence, &change, 1);
  if (!status_is(failure, STATUS_ABORTED)) return failure;
  status_free(failure);
  return fenced();
}

static status *create_stripe(pool *objects, const stripes *layout, uint64_t stripe) {
  rados_write_op_t operation = rados_create_write_op();
  // Exclusive, so that a second attempt cannot reopen what was sealed after the first.
  rados_write_op_create(operation, LIBRADOS_CREATE_EXCLUSIVE, NULL);
  rados_write_op_setxattr(operation, STATE_ATTRIBUTE, OPEN, strlen(OPEN));
  return status_unless(pool_write(objects, stripe_name(layout, stripe).text, operation),
                       STATUS_ALREADY_EXISTS);
}

static status *add_stripes(ceph_segment *segment, uint64_t total) {
  const journal_place *place = segment->place;
  stripes layout = layout_of(place->id, segment->index);
  segment->stripes_named = MAX_OF(segment->stripes_named, total);
  TRY(change_unless_fenced(place,
                           segment_entry(place->id, segment->index, segment->stripes_named)));
  for (uint64_t i = segment->stripes_created; i < total; i++) {
    TRY(create_stripe(place->objects, &layout, i));
  }
  status *failure = check_fence(place);
  if (!failure) segment->stripes_created = total;
  if (!status_is(failure, STATUS_FENCED)) return failure;
  // The journal may be deleted already. These stripes were never used.
  batch removals = {.objects = place->objects, .gaps = GAPS_ALLOWED};
  for (uint64_t i = segment->stripes_created; i < total; i++) {
    batch_remove(&removals, stripe_name(&layout, i));
  }
  return status_first(failure, batch_finish(&removals));
}

static status *grow_segment(segment_writer *base, uint64_t capacity) {
  ceph_segment *segment = CONTAINER_OF(base, ceph_segment, base);
  uint64_t total = (capacity + STRIPE_BYTES - 1) / STRIPE_BYTES;
  if (total > segment->stripes_created) TRY(add_stripes(segment, total));
  base->capacity = capacity;
  return NULL;
}

static void close_segment(segment_writer *base) {
  free(CONTAINER_OF(base, ceph_segment, base));
}

static status *create_segment(journal_claim *base, segment_plan plan, segment_writer **out) {
  ceph_segment *segment = NEW(ceph_segment);
  *segment = (ceph_segment){.place = place_of(base), .index = plan.index};
  status *failure = grow_segment(&segment->base, plan.capacity);
  if (failure) {
    free(segment);
    return failure;
  }
  *out = &segment->base;
  return NULL;
}

static status *delete_segment(journal_claim *base, uint64_t index) {
  const journal_place *place = place_of(base);
  index_entry entry = segment_entry(place->id, index, 0);
  TRY(check_fence(place));
  TRY(index_get(place->objects, place->shard, entry.key, &entry.value));
  stripes layout = layout_of(place->id, index);
  TRY(stripes_remove(place->objects, &layout, number_in(&entry.value)));
  return change_unless_fenced(place, (index_entry){.key = entry.key});
}

// Adds to `operation` the part of `data`, which belongs at `offset`, that falls in `stripe`.
static void write_overlap(rados_write_op_t operation, uint64_t stripe, uint64_t offset,
                          bytes data) {
  uint64_t start = MAX_OF(offset, stripe * STRIPE_BYTES);
  uint64_t end = MIN_OF(offset + data.size, (stripe + 1) * STRIPE_BYTES);
  if (start >= end) return;
  rados_write_op_write(operation, (const char *)data.data + (start - offset), end - start,
                       start % STRIPE_BYTES);
}

static rados_write_op_t guarded_write(uint64_t stripe, uint64_t offset, bytes head, bytes body) {
  rados_write_op_t operation = rados_create_write_op();
  rados_write_op_assert_exists(operation);
  rados_write_op_cmpxattr(operation, STATE_ATTRIBUTE, LIBRADOS_CMPXATTR_OP_EQ, OPEN, strlen(OPEN));
  write_overlap(operation, stripe, offset, head);
  write_overlap(operation, stripe, offset + head.size, body);
  return operation;
}

static status *write_segment(segment_writer *base, uint64_t offset, bytes head, bytes body) {
  ceph_segment *segment = CONTAINER_OF(base, ceph_segment, base);
  pool *objects = segment->place->objects;
  stripes layout = layout_of(segment->place->id, segment->index);
  uint64_t first = offset / STRIPE_BYTES,
           end = stripe_count(&layout, offset + head.size + body.size);
  // The head goes last, so that a full pool leaves no frame behind.
  batch rest = {.objects = objects};
  for (uint64_t stripe = first + 1; stripe < end; stripe++) {
    batch_write(&rest, stripe_name(&layout, stripe), guarded_write(stripe, offset, head, body));
  }
  status *failure = batch_finish(&rest);
  if (!failure) {
    failure = pool_write(objects, stripe_name(&layout, first).text,
                         guarded_write(first, offset, head, body));
  }
  if (!status_is(failure, STATUS_ABORTED) && !status_is(failure, STATUS_NOT_FOUND)) return failure;
  return status_first(check_fence(segment->place), failure);
}

static status *create_journal(store *storage, const char *name, const char *label,
                              segment_plan first, journal_claim **claim_out,
                              segment_writer **segment_out) {
  INVARIANT(first.capacity <= STRIPE_BYTES);
  uint64_t id = random_id();
  journal_place place = {pool_of(storage), index_shard_of(name), id, fence_entry(name, OPEN, id)};
  stripes layout = layout_of(id, first.index);
  TRY(create_stripe(place.objects, &layout, 0));
  index_entry absent = {.key = place.fence.key};
  index_entry entries[] = {
      place.fence,
      {label_key(name), pool_name_format("%s", label)},
      segment_entry(id, first.index, 1),
  };
  status *failure = index_change(place.objects, place.shard, &absent, entries, COUNT_OF(entries));
  if (status_is(failure, STATUS_ABORTED)) {
    status_free(status_first(failure, stripes_remove(place.objects, &layout, 1)));
    return status_new(STATUS_ALREADY_EXISTS, "it exists already in %s", place.objects->location);
  }
  if (failure) return failure;

  ceph_claim *claim = NEW(ceph_claim);
  *claim = (ceph_claim){{storage}, place};
  ceph_segment *segment = NEW(ceph_segment);
  *segment = (ceph_segment){{first.capacity}, &claim->place, first.index, 1, 1};
  *claim_out = &claim->base;
  *segment_out = &segment->base;
  return NULL;
}

static void release_journal(journal_claim *base) {
  free(CONTAINER_OF(base, ceph_claim, base));
}

// ---- Everybody else's side

static status *no_such_journal(store *storage, const char *name) {
  return status_new(STATUS_NOT_FOUND, "there is no journal %s in %s", name,
                    pool_of(storage)->location);
}

static status *find_journal(store *storage, const char *name, journal_place *place) {
  *place = (journal_place){pool_of(storage), index_shard_of(name), 0, fence_entry(name, "", 0)};
  TRY(index_get(place->objects, place->shard, place->fence.key, &place->fence.value));
  const char *id = strchr(place->fence.value.text, ' ');
  if (!id) return no_such_journal(storage, name);
  place->id = strtoull(id, NULL, 16);
  return NULL;
}

static void seal_stripe(batch *running, pool_name stripe) {
  rados_write_op_t operation = rados_create_write_op();
  rados_write_op_assert_exists(operation);
  rados_write_op_setxattr(operation, STATE_ATTRIBUTE, SEALED, strlen(SEALED));
  batch_write(running, stripe, operation);
}

// Leaves the index's entries for the segments in `segments`.
static status *for_each_stripe(const journal_place *place, void (*act)(batch *, pool_name),
                               index_entries *segments) {
  TRY(index_scan(place->objects, place->shard, segment_prefix(place->id).text, segments));
  batch running = {.objects = place->objects, .gaps = GAPS_ALLOWED};
  for (size_t i = 0; i < segments->count; i++) {
    stripes layout = layout_of(place->id, number_in(&segments->items[i].key));
    uint64_t total = number_in(&segments->items[i].value);
    for (uint64_t stripe = 0; stripe < total; stripe++) act(&running, stripe_name(&layout, stripe));
  }
  return batch_finish(&running);
}

static status *fence_at(store *storage, const char *name, journal_place *place) {
  TRY(find_journal(storage, name, place));
  index_entry open = fence_entry(name, OPEN, place->id);
  place->fence = fence_entry(name, SEALED, place->id);
  TRY(status_unless(index_change(place->objects, place->shard, &open, &place->fence, 1),
                    STATUS_ABORTED));
  // Even if another sealer changed the key: that one may not have got this far.
  index_entries segments = {0};
  status *failure = for_each_stripe(place, seal_stripe, &segments);
  ARRAY_FREE(&segments);
  return failure;
}

static status *fence_journal(store *storage, const char *name) {
  journal_place place;
  return fence_at(storage, name, &place);
}

static status *read_label(store *storage, const char *name, char **label) {
  pool_name value;
  TRY(index_get(pool_of(storage), index_shard_of(name), label_key(name), &value));
  if (!value.text[0]) return no_such_journal(storage, name);
  *label = string_copy(value.text);
  return NULL;
}

static status *swap_label(store *storage, const char *name, const char *expected,
                          const char *label) {
  index_entry before = {label_key(name), pool_name_format("%s", expected)};
  index_entry after = {before.key, pool_name_format("%s", label)};
  return status_unless(index_change(pool_of(storage), index_shard_of(name), &before, &after, 1),
                       STATUS_ABORTED);
}

static status *list_segments(store *storage, const char *name, segment_list *indexes) {
  journal_place place;
  TRY(find_journal(storage, name, &place));
  index_entries segments = {0};
  status *failure =
      index_scan(place.objects, place.shard, segment_prefix(place.id).text, &segments);
  for (size_t i = 0; i < segments.count && !failure; i++) {
    // The index also names segments that are about to be created, or have just been trimmed.
    uint64_t index = number_in(&segments.items[i].key), size;
    stripes layout = layout_of(place.id, index);
    failure = pool_measure(place.objects, stripe_name(&layout, 0).text, &size);
    if (!failure) ARRAY_PUSH(indexes, index);
    failure = status_unless(failure, STATUS_NOT_FOUND);
  }
  ARRAY_FREE(&segments);
  return failure;
}

static status *open_segment(store *storage, const char *name, uint64_t index, blob **out) {
  journal_place place;
  TRY(find_journal(storage, name, &place));
  index_entry entry = segment_entry(place.id, index, 0);
  TRY(index_get(place.objects, place.shard, entry.key, &entry.value));
  stripes layout = layout_of(place.id, index);
  uint64_t size = 0;
  for (uint64_t stripe = number_in(&entry.value); !size && stripe-- > 0;) {
    TRY(status_unless(pool_measure(place.objects, stripe_name(&layout, stripe).text, &size),
                      STATUS_NOT_FOUND));
    if (size) size += stripe * STRIPE_BYTES;
  }
  *out = ceph_open_stripes(storage, &layout, GAPS_ALLOWED, size);
  return NULL;
}

static status *list_journals(store *storage, string_list *names) {
  return index_list(pool_of(storage), LABEL_PREFIX, names);
}

static pool_name trash_key(uint64_t id) {
  return pool_name_format(TRASH_PREFIX "%016" PRIx64, id);
}

static status *purge(const journal_place *place) {
  index_entries keys = {0};
  status *failure = for_each_stripe(place, batch_remove, &keys);
  for (size_t i = 0; i < keys.count; i++) {
    keys.items[i] =
        (index_entry){segment_entry(place->id, number_in(&keys.items[i].key), 0).key, {""}};
  }
  ARRAY_PUSH(&keys, (index_entry){.key = trash_key(place->id)});
  if (!failure) failure = index_change(place->objects, place->shard, NULL, keys.items, keys.count);
  ARRAY_FREE(&keys);
  return failure;
}

static status *move_to_trash(store *storage, const char *name) {
  journal_place place;
  TRY(fence_at(storage, name, &place));
  index_entry changes[] = {
      {.key = place.fence.key},
      {.key = label_key(name)},
      {trash_key(place.id), pool_name_format("%s", name)},
  };
  return status_unless(
      index_change(place.objects, place.shard, &place.fence, changes, COUNT_OF(changes)),
      STATUS_ABORTED);
}

static status *delete_journal(store *storage, const char *name) {
  TRY(status_unless(move_to_trash(storage, name), STATUS_NOT_FOUND));
  // This also finishes what other deleters left undone in the shard.
  journal_place place = {.objects = pool_of(storage), .shard = index_shard_of(name)};
  index_entries trash = {0};
  status *failure = index_scan(place.objects, place.shard, TRASH_PREFIX, &trash);
  for (size_t i = 0; i < trash.count && !failure; i++) {
    place.id = strtoull(trash.items[i].key.text, NULL, 16);
    failure = purge(&place);
  }
  ARRAY_FREE(&trash);
  return failure;
}

const journal_backend ceph_journals = {
    .create = create_journal,
    .check = check_journal,
    .release = release_journal,
    .create_segment = create_segment,
    .delete_segment = delete_segment,
    .grow_segment = grow_segment,
    .write_segment = write_segment,
    .close_segment = close_segment,
    .fence = fence_journal,
    .read_label = read_label,
    .swap_label = swap_label,
    .list_segments = list_segments,
    .open_segment = open_segment,
    .list = list_journals,
    .remove = delete_journal,
};
