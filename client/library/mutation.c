// Builds write requests.
#include "client/library/library.h"

#include "common/base/buffer.h"

#define FIRST_SPACE_BYTES (2 * KIB)
#define MAX_SPACE_BYTES MIB

struct stele_mutation {
  write_request request; // But for its lists of mutations.
  ARRAY(mutation) changes;
  size_t else_at; // In `changes`, or SIZE_MAX.
  stele_filter *predicate;
  arena pool;
  buffer space; // The pool's first chunk, which a reset keeps.
};

stele_mutation *stele_mutation_new(stele_bytes row) {
  stele_mutation *changes = NEW(stele_mutation);
  stele_mutation_reset(changes, row);
  return changes;
}

void stele_mutation_reset(stele_mutation *changes, stele_bytes row) {
  size_t needed = changes->space.size + changes->pool.heap_bytes;
  arena_free(&changes->pool);
  changes->space.size = 0;
  buffer_extend(&changes->space, MIN_OF(MAX_OF(needed, FIRST_SPACE_BYTES), MAX_SPACE_BYTES));
  changes->pool = arena_over(changes->space.data, changes->space.size);

  changes->request = (write_request){.row = arena_copy(&changes->pool, from_public(row))};
  changes->changes.count = 0;
  changes->else_at = SIZE_MAX;
  stele_filter_free(changes->predicate);
  changes->predicate = NULL;
}

void stele_mutation_free(stele_mutation *changes) {
  if (!changes) return;
  ARRAY_FREE(&changes->changes);
  stele_filter_free(changes->predicate);
  arena_free(&changes->pool);
  buffer_free(&changes->space);
  free(changes);
}

bytes mutation_row(const stele_mutation *changes) {
  return changes->request.row;
}

status *mutation_to_write(const stele_mutation *changes, operation_done *done, void *context,
                          routed_write **out) {
  write_request request = changes->request;
  *out = NULL;
  if (changes->else_at != SIZE_MAX && !request.conditional) {
    return status_new(STATUS_INVALID_ARGUMENT, "stele_mutation_else needs stele_mutation_if");
  }
  const mutation *items = changes->changes.items;
  size_t count = changes->changes.count, first = MIN_OF(changes->else_at, count);
  request.mutations = (mutation_list){items, first};
  if (first < count) request.otherwise = (mutation_list){items + first, count - first};
  return routed_write_new(&request, done, context, out);
}

static void add(stele_mutation *changes, const char *family, stele_bytes qualifier,
                mutation change) {
  change.family = arena_copy(&changes->pool, bytes_of_string(family));
  change.qualifier = arena_copy(&changes->pool, from_public(qualifier));
  change.value = arena_copy(&changes->pool, change.value);
  ARRAY_PUSH(&changes->changes, change);
}

void stele_mutation_set(stele_mutation *changes, const char *family, stele_bytes qualifier,
                        stele_bytes value) {
  stele_mutation_set_at(changes, family, qualifier, SERVER_TIMESTAMP, value);
}

void stele_mutation_set_at(stele_mutation *changes, const char *family, stele_bytes qualifier,
                           int64_t timestamp_us, stele_bytes value) {
  add(changes, family, qualifier,
      (mutation){.kind = MUTATION_SET, .timestamp_us = timestamp_us, .value = from_public(value)});
}

void stele_mutation_delete_versions(stele_mutation *changes, const char *family,
                                    stele_bytes qualifier, int64_t start_us, int64_t end_us) {
  add(changes, family, qualifier,
      (mutation){.kind = MUTATION_DELETE_COLUMN, .times = {start_us, end_us}});
}

void stele_mutation_delete_column(stele_mutation *changes, const char *family,
                                  stele_bytes qualifier) {
  stele_mutation_delete_versions(changes, family, qualifier, 0, 0);
}

void stele_mutation_delete_family(stele_mutation *changes, const char *family) {
  add(changes, family, (stele_bytes){0}, (mutation){.kind = MUTATION_DELETE_FAMILY});
}

void stele_mutation_delete_row(stele_mutation *changes) {
  add(changes, "", (stele_bytes){0}, (mutation){.kind = MUTATION_DELETE_ROW});
}

void stele_mutation_aggregate(stele_mutation *changes, const char *family, stele_bytes qualifier,
                              int64_t timestamp_us, int64_t amount) {
  add(changes, family, qualifier,
      (mutation){.kind = MUTATION_AGGREGATE, .timestamp_us = timestamp_us, .amount = amount});
}

void stele_mutation_increment(stele_mutation *changes, const char *family, stele_bytes qualifier,
                              int64_t amount) {
  add(changes, family, qualifier, (mutation){.kind = MUTATION_INCREMENT, .amount = amount});
}

void stele_mutation_append(stele_mutation *changes, const char *family, stele_bytes qualifier,
                           stele_bytes suffix) {
  add(changes, family, qualifier,
      (mutation){.kind = MUTATION_APPEND, .value = from_public(suffix)});
}

void stele_mutation_if(stele_mutation *changes, stele_filter *predicate) {
  stele_filter_free(changes->predicate);
  changes->predicate = predicate;
  changes->request.conditional = true;
  changes->request.predicate = filter_tree(predicate);
}

void stele_mutation_else(stele_mutation *changes) {
  changes->else_at = MIN_OF(changes->else_at, changes->changes.count);
}

void stele_mutation_durability(stele_mutation *changes, stele_durability durability) {
  changes->request.skip_sync = durability == STELE_UNSYNCED;
}
