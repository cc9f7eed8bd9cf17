#include "tabletserver/lsm/file_table.h"

#define LINGER_US (10 * SECOND_US)

held_file *file_table_hold(file_table *table, const char *name) {
  mutex_lock(&table->lock);
  held_file *file = map_get(&table->files, bytes_of_string(name));
  if (!file) {
    file = NEW(held_file);
    file->name = string_copy(name);
    map_put(&table->files, bytes_of_string(file->name), file);
  } else if (file->holders == 0) {
    table->unheld_count--;
  }
  file->holders++;
  mutex_unlock(&table->lock);
  return file;
}

status *file_table_open(file_table *table, held_file *file) {
  mutex_lock(&table->lock);
  bool is_open = file->reader != NULL;
  mutex_unlock(&table->lock);
  if (is_open) return NULL;

  sstable *opened;
  TRY(sstable_open(table->storage, file->name, table->budget->cache, &opened));
  mutex_lock(&table->lock);
  is_open = file->reader != NULL;
  if (!is_open) file->reader = opened;
  mutex_unlock(&table->lock);
  if (is_open) {
    sstable_close(opened);
  } else {
    budget_charge(table->budget, (int64_t)sstable_memory_bytes(opened));
  }
  return NULL;
}

void file_table_release(file_table *table, held_file *file, bool replaced) {
  mutex_lock(&table->lock);
  if (--file->holders == 0) {
    file->close_at_us = replaced ? 0 : deadline_after(LINGER_US);
    table->unheld_count++;
  }
  mutex_unlock(&table->lock);
}

void file_table_close_unheld(file_table *table, int64_t now_us) {
  ARRAY(held_file *) closing = {0};
  mutex_lock(&table->lock);
  if (table->unheld_count > 0) {
    MAP_FOREACH (held_file, file, &table->files) {
      if (file->holders == 0 && file->close_at_us <= now_us) ARRAY_PUSH(&closing, file);
    }
  }
  for (size_t i = 0; i < closing.count; i++) {
    map_remove(&table->files, bytes_of_string(closing.items[i]->name));
  }
  table->unheld_count -= closing.count;
  mutex_unlock(&table->lock);

  for (size_t i = 0; i < closing.count; i++) {
    held_file *file = closing.items[i];
    if (file->reader) budget_charge(table->budget, -(int64_t)sstable_memory_bytes(file->reader));
    sstable_close(file->reader);
    free(file->name);
    free(file);
  }
  ARRAY_FREE(&closing);
}

void file_table_list_held(file_table *table, string_list *names) {
  mutex_lock(&table->lock);
  MAP_FOREACH (held_file, file, &table->files) {
    if (file->holders > 0) ARRAY_PUSH(names, string_copy(file->name));
  }
  mutex_unlock(&table->lock);
}

void file_table_free(file_table *table) {
  file_table_close_unheld(table, NO_DEADLINE);
  INVARIANT(table->files.count == 0);
  map_free(&table->files);
}
