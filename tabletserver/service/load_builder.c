#include "tabletserver/service/load_builder.h"

#include "common/base/escape.h"
#include "common/wire/load_wire.h"
#include "tabletserver/lsm/sstable_writer.h"

// So that the list of the files, with their keys, fits a message and a record of the catalog.
#define MAX_LIST_BYTES (64 * MIB)
#define LIST_ENTRY_BYTES 256

// One locality group's file of the open set.
typedef struct group_output {
  sstable_writer *writer;
  size_t file; // Its place in `files`.
  buffer last_row;
} group_output;

// A set is the files that cover one run of rows, one a group. The sets of a pass are disjoint.
struct load_builder {
  lsm_engine *engine;
  store *storage;
  schema *table;
  bool *used_families;   // By their places in the schema.
  group_output *outputs; // Likewise.

  uint64_t pass;
  uint64_t set_bytes; // Stored, so a set grows a section at a time.
  buffer last_key;    // The pass's last cell without its value, or empty.
  ARRAY(file_ref) files;
  ARRAY(lsm_file_hold *) holds;
  size_t list_bytes, charged_bytes;
  arena pool;
};

load_builder *load_builder_new(lsm_engine *engine, store *storage, schema *table) {
  load_builder *self = NEW(load_builder);
  *self = (load_builder){.engine = engine, .storage = storage, .table = schema_hold(table)};
  self->pass = 1;
  self->used_families = ARENA_NEW(&self->pool, bool, table->family_count);
  self->outputs = ARENA_NEW(&self->pool, group_output, table->group_count);
  return self;
}

void load_builder_free(load_builder *self, bool may_name_files) {
  if (!self) return;
  for (size_t i = 0; i < self->table->group_count; i++) {
    sstable_writer_abandon(self->outputs[i].writer);
    buffer_free(&self->outputs[i].last_row);
  }
  for (size_t i = 0; i < self->files.count; i++) {
    // What cannot be deleted now is left to the collector.
    if (!may_name_files) status_free(store_delete_blob(self->storage, self->files.items[i].name));
    lsm_engine_release_file(self->engine, self->holds.items[i]);
  }
  lsm_engine_charge(self->engine, -(int64_t)self->charged_bytes);
  schema_release(self->table);
  buffer_free(&self->last_key);
  ARRAY_FREE(&self->files);
  ARRAY_FREE(&self->holds);
  arena_free(&self->pool);
  free(self);
}

static void charge_writers(load_builder *self) {
  size_t total_bytes = 0;
  for (size_t i = 0; i < self->table->group_count; i++) {
    const sstable_writer *writer = self->outputs[i].writer;
    if (writer) total_bytes += sstable_writer_memory_bytes(writer);
  }
  lsm_engine_charge(self->engine, (int64_t)total_bytes - (int64_t)self->charged_bytes);
  self->charged_bytes = total_bytes;
}

// ---- Files

static status *start_file(load_builder *self, group_output *output, uint32_t group_id, bytes row) {
  self->list_bytes += LIST_ENTRY_BYTES + row.size;
  if (self->list_bytes > MAX_LIST_BYTES) {
    return status_new(STATUS_RESOURCE_EXHAUSTED,
                      "the load makes too many files; raise the table's split size, or divide it");
  }
  char *fresh = sstable_new_name();
  const char *name = arena_copy_string(&self->pool, fresh);
  free(fresh);
  // Held before it exists, so that the collector never takes it for an orphan.
  ARRAY_PUSH(&self->holds, lsm_engine_hold_file(self->engine, name));
  output->file = self->files.count;
  row_range rows = {arena_copy(&self->pool, row), NO_BYTES};
  ARRAY_PUSH(&self->files, (file_ref){.name = name, .range = rows, .sequence = self->pass});
  sstable_options options = {self->table, group_id, lsm_engine_time_us(self->engine), 0};
  return sstable_writer_open(self->storage, name, &options, &output->writer);
}

static status *finish_file(load_builder *self, group_output *output) {
  sstable_writer *writer = output->writer;
  output->writer = NULL;
  TRY(sstable_writer_finish(writer));
  file_ref *file = &self->files.items[output->file];
  file->range.end = row_successor(&self->pool, buffer_bytes(&output->last_row));
  self->list_bytes += file->range.end.size;
  blob *written;
  TRY(blob_open(self->storage, file->name, &written));
  file->bytes = blob_size(written);
  blob_close(written);
  return NULL;
}

static status *finish_set(load_builder *self) {
  self->set_bytes = 0;
  for (size_t i = 0; i < self->table->group_count; i++) {
    if (self->outputs[i].writer) TRY(finish_file(self, &self->outputs[i]));
  }
  return NULL;
}

// ---- Cells

static status *check_right(const schema *writable, const family *owner) {
  if (schema_family(writable, owner->id)) return NULL;
  return status_new(STATUS_PERMISSION_DENIED, "the load writes to a family without write access");
}

static status *find_family(load_builder *self, const schema *writable, uint32_t id,
                           const family **out) {
  *out = id == TOKEN_FAMILY_ID ? NULL : schema_family(self->table, id);
  if (!*out) return status_new(STATUS_NOT_FOUND, "the table has no family with the id %u", id);
  self->used_families[*out - self->table->families] = true;
  return check_right(writable, *out);
}

// Ends the set at a row's end, once it is large enough.
static status *follow_order(load_builder *self, const load_cell *next) {
  if (self->last_key.size) {
    load_cell last = load_cell_at(self->last_key.data);
    if (load_cell_compare(&last, next) >= 0) {
      return status_new(STATUS_INVALID_ARGUMENT, "a cell of row '%s' is out of order",
                        PRINTABLE(next->row));
    }
    bool is_full = self->set_bytes >= self->table->split_bytes / 2;
    if (is_full && !bytes_equal(last.row, next->row)) TRY(finish_set(self));
  }
  load_cell key = *next;
  key.value = NO_BYTES;
  self->last_key.size = 0;
  load_cell_encode(&self->last_key, &key);
  return NULL;
}

static status *add_cells(load_builder *self, bytes cells, const schema *writable) {
  const family *owner = NULL;
  group_output *output = NULL;
  decoder in = decoder_of(cells);
  for (load_cell next; load_cell_next(&in, &next);) {
    if (!owner || owner->id != next.family_id) {
      TRY(find_family(self, writable, next.family_id, &owner));
      INVARIANT(owner);
      output = &self->outputs[schema_group(self->table, owner->group_id) - self->table->groups];
    }
    TRY(load_cell_validate(self->table, owner, &next));
    TRY(follow_order(self, &next));
    if (!output->writer) TRY(start_file(self, output, owner->group_id, next.row));
    // The reference to the file gives the true sequence number.
    cell_key key = {owner->id, ENTRY_CELL, next.qualifier, next.timestamp_us};
    uint64_t before_bytes = sstable_writer_stored_bytes(output->writer);
    TRY(sstable_writer_add(output->writer, &(record){next.row, key, 1, next.value}));
    buffer_assign(&output->last_row, next.row);
    self->set_bytes += sstable_writer_stored_bytes(output->writer) - before_bytes;
  }
  return in.failed ? status_new(STATUS_INVALID_ARGUMENT, "a cell of the load is cut short") : NULL;
}

status *load_builder_add(load_builder *self, bytes cells, const table_rights *rights) {
  arena pool = {0};
  status *failure =
      add_cells(self, cells, rights_narrow_schema(rights, RIGHT_WRITE, self->table, &pool));
  arena_free(&pool);
  charge_writers(self);
  return failure;
}

status *load_builder_next_pass(load_builder *self) {
  if (self->pass++ == MAX_LOAD_PASSES) {
    return status_new(STATUS_INVALID_ARGUMENT, "a load may have %d passes", MAX_LOAD_PASSES);
  }
  self->last_key.size = 0;
  return finish_set(self);
}

status *load_builder_finish(load_builder *self, manifest *out) {
  TRY(finish_set(self));
  charge_writers(self);
  *out = (manifest){.files = self->files.items, .file_count = self->files.count};
  return NULL;
}

status *load_builder_confirm(const load_builder *self, const schema *latest,
                             const table_rights *rights) {
  arena pool = {0};
  const schema *writable = rights_narrow_schema(rights, RIGHT_WRITE, latest, &pool);
  status *failure = NULL;
  for (size_t i = 0; i < self->table->family_count && !failure; i++) {
    if (!self->used_families[i]) continue;
    const family *then = &self->table->families[i], *now = schema_family(latest, then->id);
    if (!now || now->aggregate != then->aggregate || now->holds_text > then->holds_text) {
      failure =
          status_new(STATUS_FAILED_PRECONDITION,
                     "family '%s' was dropped, or given another type, during the load", then->name);
    } else {
      failure = check_right(writable, now);
    }
  }
  arena_free(&pool);
  return failure;
}
