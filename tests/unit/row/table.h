// A table for tests: the resolver and the reader over a real tree, with a simulated disk and clock.
#pragma once

#include "tabletserver/row/reader.h"
#include "tabletserver/row/resolver.h"
#include "tests/support/simulated_disk.h"
#include "tests/support/testing.h"

typedef struct test_table {
  simulated_disk *disk;
  store *storage;
  lsm_engine *engine;
  lsm_tree *tree;
  schema *layout;
  uint64_t sequence;
  arena pool; // Freed with the table.

  // Of the last write.
  bool matched;
  size_t entry_count;
  // Of the last read.
  read_stats stats;
  size_t pages, empty_pages, split_pages, largest_page_bytes, blocked_pages;
  // The cells that the last read or write returned, as describe_cell gives them.
  buffer text;
} test_table;

// The engine's clock, and the server's. Tests move it forwards.
extern int64_t test_now_us;

// Gives the families ids from 1 on, and the table two locality groups.
test_table *table_open(const family *families, size_t count, granularity timestamps);
void table_close(test_table *table);
// Flushes, and opens the files anew with a cold cache.
void table_reopen(test_table *table);
// Takes `layout`.
void table_set_schema(test_table *table, schema *layout);

// Both go about it as a server does: first without blocking, and then with.
MUST_USE status *table_write(test_table *table, const write_request *request);
// Reads every page, and checks what each promises. `blocking` skips the first attempt.
MUST_USE status *table_read(test_table *table, read_request request, bool blocking);
// The text of a whole-table read.
const char *table_text(test_table *table, const row_filter *filter);

// Appends "row/family:qualifier@timestamp=value", then "[label]" if there is one, and a space.
void describe_cell(buffer *out, const cell *described);

// ---- Shorthand for requests

#define LIST_OF(type, ...) (const type[]){__VA_ARGS__}, COUNT_OF(((const type[]){__VA_ARGS__}))
#define MUTATIONS(...) ((mutation_list){LIST_OF(mutation, __VA_ARGS__)})
#define WRITE(row, ...) (&(write_request){LITERAL(row), .mutations = MUTATIONS(__VA_ARGS__)})
#define CHANGE(kind, family, qualifier, ...)                                                       \
  ((mutation){MUTATION_##kind, LITERAL(family), LITERAL(qualifier), __VA_ARGS__})
#define SET(family, qualifier, at, text)                                                           \
  CHANGE(SET, family, qualifier, LITERAL(text), .timestamp_us = (at))
#define DELETE(family, qualifier, start, end)                                                      \
  CHANGE(DELETE_COLUMN, family, qualifier, .times = {(start), (end)})
#define DELETE_FAMILY(family) CHANGE(DELETE_FAMILY, family, "", .amount = 0)
#define DELETE_ROW ((mutation){.kind = MUTATION_DELETE_ROW})
#define ADD(family, qualifier, at, added)                                                          \
  CHANGE(AGGREGATE, family, qualifier, .timestamp_us = (at), .amount = (added))
#define INCREMENT(family, qualifier, added) CHANGE(INCREMENT, family, qualifier, .amount = (added))
#define APPEND(family, qualifier, text) CHANGE(APPEND, family, qualifier, .value = LITERAL(text))

#define PLAIN(name) ((row_filter){.kind = FILTER_##name})
#define TEXT(kind, literal) ((row_filter){FILTER_##kind, .text = LITERAL(literal)})
#define COUNT(kind, limit) ((row_filter){FILTER_##kind, .count = (limit)})
#define TIMES(start, end) ((row_filter){FILTER_TIME_RANGE, .times = {(start), (end)}})
#define PARENT(kind, ...)                                                                          \
  ((row_filter){FILTER_##kind, .children = (const row_filter[]){__VA_ARGS__},                      \
                .child_count = COUNT_OF(((const row_filter[]){__VA_ARGS__}))})
#define CHAIN(...) PARENT(CHAIN, __VA_ARGS__)
#define INTERLEAVE(...) PARENT(INTERLEAVE, __VA_ARGS__)
#define CONDITION(...) PARENT(CONDITION, __VA_ARGS__)
