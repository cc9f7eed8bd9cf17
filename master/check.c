#include "master/check.h"

#include "common/base/escape.h"
#include "common/base/string_list.h"
#include "common/wire/backup_wire.h"
#include "master/garbage.h"
#include "master/methods.h"
#include "stele/v1/admin.pb-c.h"

enum { MAX_LISTED = 1000 };

typedef struct inspection {
  const catalog *state;
  // What was named before the store was listed must be in the listing.
  uint64_t record_count;
  string_list logs, blobs, journals;
  string_list faults;
} inspection;

// With neither a reply nor a next step, the call goes to the collector.
status *begin_check(leader *self, request *call) {
  (void)self, (void)call;
  return NULL;
}

static void add_fault(inspection *seen, const catalog_table *table, bytes row, const char *fault,
                      const char *detail) {
  ARRAY_PUSH(&seen->faults, string_format("%s at '%s': %s%s", table->definition->name,
                                          PRINTABLE(row), fault, detail));
}

static bool is_missing(const inspection *seen, const char *name) {
  const catalog_file *file = map_get(&seen->state->files, bytes_of_string(name));
  return file->named_since < seen->record_count && !sorted_strings_contain(&seen->blobs, name);
}

static void inspect_backup(inspection *seen, const Stele__V1__BackupImage *image) {
  if (image->about->incomplete) return;
  IMAGE_FOREACH_REFERENCE (file, image) {
    if (!is_missing(seen, file->name)) continue;
    ARRAY_PUSH(&seen->faults, string_format("%s: missing file %s", image->about->name, file->name));
  }
}

static void inspect_file(inspection *seen, const catalog_tablet *tablet, const char *name) {
  if (!is_missing(seen, name)) return;
  add_fault(seen, tablet->table, tablet->location.range.start, "missing file ", name);
}

static void inspect_tablet(inspection *seen, const catalog_tablet *tablet) {
  const manifest *contents = &tablet->contents;
  bytes start = tablet->location.range.start;
  for (size_t i = 0; i < contents->file_count; i++) {
    inspect_file(seen, tablet, contents->files[i].name);
  }
  for (size_t i = 0; i < contents->result_file_count; i++) {
    inspect_file(seen, tablet, contents->result_files[i]);
  }
  for (size_t i = 0; i < contents->log_count; i++) {
    const char *name = contents->logs[i].name;
    if (!sorted_strings_contain(&seen->journals, name) &&
        sorted_strings_contain(&seen->logs, name)) {
      add_fault(seen, tablet->table, start, "missing log ", name);
    }
  }
  if (tablet->activity.problem) {
    add_fault(seen, tablet->table, start, "cannot be served: ", tablet->activity.problem);
  }
}

static void inspect_table(inspection *seen, const catalog_table *table) {
  bytes covered = NO_BYTES;
  for (size_t i = 0; i < table->tablets.count; i++) {
    const catalog_tablet *tablet = table_tablet(table, i);
    if (!bytes_equal(tablet->location.range.start, covered)) {
      add_fault(seen, table, covered, "the tablets do not meet", "");
    }
    covered = tablet->location.range.end;
    inspect_tablet(seen, tablet);
  }
  if (table->tablets.count == 0 || covered.size > 0) {
    add_fault(seen, table, covered, "no tablet holds the rows from here on", "");
  }
}

static char **list_to_wire(arena *pool, const string_list *list, size_t *count) {
  *count = MIN_OF(list->count, MAX_LISTED);
  char **copies = ARENA_NEW(pool, char *, *count);
  for (size_t i = 0; i < *count; i++) copies[i] = arena_copy_string(pool, list->items[i]);
  return copies;
}

static status *inspect(leader *active, inspection *seen, Stele__V1__CheckResponse *reply) {
  mutex_lock(&active->lock);
  seen->record_count = active->state->record_count;
  MAP_FOREACH (catalog_server, server, &active->state->servers) {
    ARRAY_PUSH(&seen->logs, string_copy(server->name));
  }
  mutex_unlock(&active->lock);
  sort_strings(&seen->logs);
  TRY(store_list_blobs(active->options->storage, &seen->blobs));
  TRY(store_list_journals(active->options->storage, &seen->journals));

  mutex_lock(&active->lock);
  MAP_FOREACH (catalog_table, table, &active->state->tables) inspect_table(seen, table);
  MAP_FOREACH (catalog_backup, each, &active->state->backups) inspect_backup(seen, each->image);
  reply->backup_count = active->state->backups.count;
  reply->table_count = active->state->tables.count;
  reply->tablet_count = active->state->tablets.count;
  reply->file_count = active->state->files.count;
  status *failure = leader_check_fence(active);
  mutex_unlock(&active->lock);
  return failure;
}

status *check_run(leader *active, rpc_client *calls, request *call) {
  Stele__V1__CheckResponse *reply =
      message_new(&call->pool, &stele__v1__check_response__descriptor);
  call->reply = &reply->base;
  inspection seen = {.state = active->state};
  status *failure = inspect(active, &seen, reply);
  size_t held;
  if (!failure) {
    failure = garbage_narrow_blobs(active, calls, &seen.blobs, &held);
    failure = status_recode(failure, STATUS_UNAVAILABLE);
  }
  reply->faults = list_to_wire(&call->pool, &seen.faults, &reply->n_faults);
  reply->orphans = list_to_wire(&call->pool, &seen.blobs, &reply->n_orphans);
  string_list_free(&seen.logs);
  string_list_free(&seen.blobs);
  string_list_free(&seen.journals);
  string_list_free(&seen.faults);
  return failure;
}
