#include "master/catalog_journal.h"

#include "common/base/log.h"
#include "master/catalog_record.h"

#include <inttypes.h>
#include <stdio.h>

#define NAME_PREFIX "catalog-"
// Replaying this much takes a few milliseconds.
#define MIN_CHANGE_BYTES MIB
#define FULL_STORE_RETRY_US (200 * MILLISECOND_US)

struct catalog_journal {
  store *storage;
  uint64_t generation;
  journal *current;
  journal *next; // Created, and empty for want of room for its snapshot; or NULL.
  size_t snapshot_bytes, change_bytes;
};

typedef struct generation_name {
  char text[32];
} generation_name;

// Padded, so that names sort as their numbers do.
static generation_name name_of(uint64_t generation) {
  generation_name name;
  snprintf(name.text, sizeof name.text, NAME_PREFIX "%020" PRIu64, generation);
  return name;
}

// 0 for a journal of another kind.
static uint64_t generation_of(const char *name) {
  if (!bytes_has_prefix(bytes_of_string(name), LITERAL(NAME_PREFIX))) return 0;
  uint64_t generation = strtoull(name + strlen(NAME_PREFIX), NULL, 10);
  return strcmp(name, name_of(generation).text) == 0 ? generation : 0;
}

static status *find_highest(store *storage, uint64_t *highest) {
  string_list names = {0};
  status *failure = store_list_journals(storage, &names);
  *highest = 0;
  for (size_t i = 0; i < names.count; i++) {
    *highest = MAX_OF(*highest, generation_of(names.items[i]));
  }
  string_list_free(&names);
  return failure;
}

static status *overtaken(void) {
  return status_new(STATUS_FENCED, "another master has taken the catalog over");
}

static status *claim_generation(catalog_journal *self, mandate_check *has_mandate, void *context) {
  for (;;) {
    uint64_t highest;
    TRY(find_highest(self->storage, &highest));
    if (!has_mandate(context)) return status_new(STATUS_UNAVAILABLE, "the lease is in doubt");
    self->generation = highest + 1;
    status *failure = journal_create(self->storage, name_of(highest + 1).text, &self->current);
    if (!status_is(failure, STATUS_ALREADY_EXISTS)) return failure;
    status_free(failure);
  }
}

static status *require_highest(const catalog_journal *self) {
  uint64_t highest;
  TRY(find_highest(self->storage, &highest));
  return highest > self->generation ? overtaken() : NULL;
}

static status *seal_and_replay(store *storage, const char *name, catalog *state) {
  status *failure = store_seal_journal(storage, name);
  if (status_is(failure, STATUS_NOT_FOUND)) return status_recode(failure, STATUS_DATA_LOSS);
  TRY(failure);
  journal_reader *reader;
  TRY(journal_reader_open(storage, name, 0, &reader));
  bytes record;
  while (!(failure = journal_reader_next(reader, &record)) && record.size > 0) {
    if ((failure = catalog_apply(state, record))) break;
  }
  journal_reader_close(reader);
  return failure;
}

// With an empty catalog, the collector would delete every file.
static status *require_no_data(store *storage) {
  string_list names = {0};
  status *failure = store_list_blobs(storage, &names);
  for (size_t i = 0; i < names.count && !failure; i++) {
    if (!strstr(names.items[i], SSTABLE_SUFFIX)) continue;
    failure =
        status_new(STATUS_DATA_LOSS, "the store holds data (%s) but no catalog", names.items[i]);
  }
  string_list_free(&names);
  return failure;
}

static status *read_predecessor(const catalog_journal *self, catalog *state) {
  for (uint64_t generation = self->generation - 1; generation > 0; generation--) {
    generation_name name = name_of(generation);
    TRY(status_wrap(seal_and_replay(self->storage, name.text, state), "reading %s", name.text));
    if (state->record_count > 0) return NULL;
  }
  return require_no_data(self->storage);
}

static status *write_snapshot(catalog_journal *self, journal *target, const catalog *state) {
  buffer snapshot = {0};
  record_snapshot(&snapshot, state);
  status *failure = journal_append(target, buffer_bytes(&snapshot));
  if (!failure) self->snapshot_bytes = snapshot.size;
  self->change_bytes = 0; // After a failure too, so that the next try is not at once.
  buffer_free(&snapshot);
  return failure;
}

static status *take_over(catalog_journal *self, mandate_check *has_mandate, void *context,
                         catalog *state) {
  TRY(claim_generation(self, has_mandate, context));
  // A successor may be deleting what is read here, so being overtaken explains any failure.
  status *unread = read_predecessor(self, state);
  TRY(status_first(require_highest(self), unread));

  for (bool warned = false;; warned = true) {
    status *failure = write_snapshot(self, self->current, state);
    if (!status_is(failure, STATUS_RESOURCE_EXHAUSTED) || !has_mandate(context)) return failure;
    if (!warned) log_warning("waiting for room in the store: %s", status_message(failure));
    status_free(failure);
    sleep_us(FULL_STORE_RETRY_US);
  }
}

status *catalog_journal_open(store *storage, mandate_check *has_mandate, void *context,
                             catalog_journal **out, catalog **state) {
  catalog_journal *self = NEW(catalog_journal);
  self->storage = storage;
  catalog *recovered = catalog_new();
  status *failure = take_over(self, has_mandate, context, recovered);
  if (failure) {
    catalog_journal_close(self);
    catalog_free(recovered);
    return failure;
  }
  *out = self;
  *state = recovered;
  return NULL;
}

void catalog_journal_close(catalog_journal *self) {
  if (!self) return;
  if (self->current) journal_close(self->current);
  if (self->next) journal_close(self->next);
  free(self);
}

status *catalog_journal_write(catalog_journal *self, catalog *state, bytes record) {
  TRY(journal_append(self->current, record));
  self->change_bytes += record.size;
  status *refusal = catalog_apply(state, record);
  if (refusal) log_warning("the catalog refused its own record: %s", status_message(refusal));
  INVARIANT(!refusal);
  return NULL;
}

bool catalog_journal_is_long(const catalog_journal *self) {
  return self->change_bytes > MAX_OF(MIN_CHANGE_BYTES, self->snapshot_bytes);
}

status *catalog_journal_roll(catalog_journal *self, const catalog *state) {
  if (!self->next) {
    self->change_bytes = 0;
    journal *created;
    TRY(journal_create(self->storage, name_of(self->generation + 1).text, &created));
    self->next = created;
  }
  // Unsealed now, so the name was not one that a successor had used and freed.
  TRY(journal_check(self->current));
  TRY(write_snapshot(self, self->next, state));
  journal_close(self->current);
  self->current = self->next;
  self->next = NULL;
  self->generation++;
  return NULL;
}

status *catalog_journal_check(catalog_journal *self) {
  return journal_check(self->current);
}

uint64_t catalog_journal_generation(const catalog_journal *self) {
  return self->generation;
}

status *catalog_journal_prune(store *storage, uint64_t generation) {
  string_list names = {0};
  status *failure = store_list_journals(storage, &names);
  for (size_t i = 0; i < names.count && !failure; i++) {
    uint64_t listed = generation_of(names.items[i]);
    if (listed > 0 && listed < generation) failure = store_delete_journal(storage, names.items[i]);
  }
  string_list_free(&names);
  return failure;
}
