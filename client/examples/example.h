// What the examples share. Each finds its server in $STELE_SERVER, or at 127.0.0.1:8086.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <stele.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
// For printf's "%.*s".
#define TEXT(bytes) (int)(bytes).size, (const char *)(bytes).data

static inline void check(stele_error *error) {
  if (!error) return;
  fprintf(stderr, "%s: %s\n", stele_code_name(stele_error_code(error)), stele_error_message(error));
  stele_error_free(error);
  _Exit(EXIT_FAILURE);
}

// Replaces the table that an earlier run of the example left.
static inline stele_table *fresh_table(stele_client *client, const char *name,
                                       const stele_change *changes, size_t count) {
  stele_table *table = stele_client_table(client, name);
  stele_error *error = stele_table_delete(table, NULL);
  if (stele_error_code(error) == STELE_NOT_FOUND) {
    stele_error_free(error);
  } else {
    check(error);
  }
  check(stele_table_create(table, &(stele_table_options){.changes = changes, .change_count = count},
                           NULL));
  return table;
}
