// The CPU that one cached operation takes between the client's call and the engine, on one thread:
// encoded, decoded, read or resolved, and its result encoded and decoded. Writes are not applied.
//
//   stele-row-bench EMPTY_DIRECTORY
#include "common/wire/operation_wire.h"
#include "tabletserver/row/reader.h"
#include "tabletserver/row/resolver.h"

#include <stdio.h>
#include <time.h>

enum { NARROW = 100, WIDE = 1000000, KEY_BYTES = 8, ROUNDS = 7 };

#define FAMILY(name) ((row_filter){FILTER_FAMILY_REGEX, .text = LITERAL(name)})
#define QUALIFIER(regex) ((row_filter){FILTER_QUALIFIER_REGEX, .text = LITERAL(regex)})
#define PARENT(kind, parts) (&(row_filter){FILTER_##kind, parts, .child_count = COUNT_OF(parts)})

typedef struct bench {
  lsm_tree *tree;
  schema *table;
  uint64_t sequence;
  buffer request, reply;
  cell_block_writer page;
  arena pool;
} bench;

static void require(status *failure) {
  if (!failure) return;
  fprintf(stderr, "%s\n", status_message(failure));
  exit(EXIT_FAILURE);
}

static void ignore_change(void *context) {
  (void)context;
}

static int64_t cpu_time_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void put(bench *run, bytes row, lsm_entry entry) {
  lsm_tree_apply(run->tree, &(lsm_write){row, ++run->sequence, &entry, 1}, NO_LOG_POSITION);
  lsm_tree_publish(run->tree, run->sequence);
}

// Family a gets `width` columns, and b:q as many versions.
static void fill_row(bench *run, bytes row, int width) {
  for (int i = 0; i < width; i++) {
    uint8_t key[KEY_BYTES];
    put_big_u64(key, (uint64_t)i);
    bytes number = bytes_of(key, sizeof key);
    put(run, row, (lsm_entry){ENTRY_CELL, 1, number, .value = number});
    put(run, row, (lsm_entry){ENTRY_CELL, 2, LITERAL("q"), number, .timestamp_us = i});
  }
}

static void execute(bench *run, const operation *request, arena *pool, operation_result *result) {
  bool reads = request->kind == OPERATION_READ;
  lsm_view *view = reads || write_needs_view(run->table, &request->write)
                       ? lsm_view_open(run->tree, VIEW_APPLIED, pool)
                       : NULL;
  if (reads) {
    row_reader *reader;
    cell_block_reset(&run->page);
    require(row_reader_open(view, &request->read, false, pool, &reader));
    require(row_reader_next_page(reader, &run->page, result));
    row_reader_close(reader);
  } else {
    resolved_write resolved;
    write_context context = {run->table, view, .server_time_us = WIDE};
    require(write_resolve(&context, &request->write, pool, &resolved));
    *result = (operation_result){resolved.cells, .matched = resolved.matched};
  }
  if (view) lsm_view_close(view);
}

// Returns the cells of the result.
static bytes round_trip(bench *run, const operation *sent) {
  uint64_t space[2048], tag;
  arena pool = arena_over(space, sizeof space);
  operation received;
  operation_result result;
  bytes element;
  run->request.size = run->reply.size = 0;
  operation_encode(&run->request, 1, sent);
  INVARIANT(stream_next_element(&(decoder){.rest = buffer_bytes(&run->request)}, &element));
  require(operation_decode(&pool, element, &tag, &received));
  execute(run, &received, &pool, &result);
  result_encode(&run->reply, tag, NULL, &result);
  INVARIANT(stream_next_element(&(decoder){.rest = buffer_bytes(&run->reply)}, &element));
  require(result_decode(&pool, element, &tag, &result));
  arena_free(&pool);
  return result.cells;
}

static void measure(bench *run, const char *name, const operation *request) {
  size_t cell_count = 0;
  cell_block_reader cells = cell_block_read(round_trip(run, request));
  while (cell_block_next(&cells)) cell_count++;
  double best_ns = 1e18;
  for (int round = 0; round < ROUNDS; round++) {
    int64_t start_ns = cpu_time_ns(), spent_ns = 0, count = 0;
    for (; spent_ns < 20000000; spent_ns = cpu_time_ns() - start_ns) {
      for (int64_t end = 2 * count + 1; count < end; count++) round_trip(run, request);
    }
    best_ns = MIN_OF(best_ns, (double)spent_ns / (double)count);
  }
  printf("%-50s %4zu cells %9.2f us\n", name, cell_count, best_ns / 1000);
}

static void measure_read(bench *run, const char *name, const char *row, const row_filter *filter,
                         bool reversed_columns) {
  row_range range = row_range_single(&run->pool, bytes_of_string(row));
  char *title = string_format("%s row: %s", row, name);
  read_request read = {{&range, 1}, filter, .reversed_columns = reversed_columns};
  measure(run, title, &(operation){OPERATION_READ, .read = read});
  free(title);
}

static void measure_slices(bench *run, const char *row, int width) {
  uint8_t middle[KEY_BYTES];
  put_big_u64(middle, (uint64_t)width / 2);
  row_filter versions = {FILTER_COLUMN_LIMIT, .count = 50}, cells = {FILTER_ROW_LIMIT, .count = 50};
  row_filter latest[] = {FAMILY("b"), QUALIFIER("q"), versions};
  row_filter earlier[] = {FAMILY("b"), {FILTER_TIME_RANGE, .times.end_us = width / 2}, versions};
  row_filter after[] = {{FILTER_COLUMN_RANGE, .text = LITERAL("a"),
                         .range = {BOUND_CLOSED, .start = {middle, KEY_BYTES}}},
                        cells};
  row_filter before[] = {{FILTER_COLUMN_RANGE, .text = LITERAL("a"),
                          .range = {.end_kind = BOUND_OPEN, .end = {middle, KEY_BYTES}}},
                         cells};
  row_filter both[] = {*PARENT(CHAIN, after), *PARENT(CHAIN, earlier)};
  measure_read(run, "latest 50 versions", row, PARENT(CHAIN, latest), false);
  measure_read(run, "50 versions before the middle", row, PARENT(CHAIN, earlier), false);
  measure_read(run, "50 columns after the middle", row, PARENT(CHAIN, after), false);
  measure_read(run, "50 columns before the middle", row, PARENT(CHAIN, before), true);
  measure_read(run, "two of those, interleaved", row, PARENT(INTERLEAVE, both), false);
}

static void measure_small_row(bench *run, bytes value) {
  row_filter usual[] = {FAMILY("a"), QUALIFIER("q"), {FILTER_COLUMN_LIMIT, .count = 1}};
  row_filter choice[] = {FAMILY("a"), {.kind = FILTER_PASS_ALL}, {.kind = FILTER_BLOCK_ALL}};
  measure_read(run, "no filter", "1 KB", NULL, false);
  measure_read(run, "family, qualifier, one version", "1 KB", PARENT(CHAIN, usual), false);
  measure_read(run, "condition", "1 KB", PARENT(CONDITION, choice), false);
  measure_read(run, "a regex that needs RE2", "1 KB", &QUALIFIER("[p-r]+"), false);

  mutation change = {MUTATION_SET, LITERAL("a"), LITERAL("q"), .value = value};
  operation write = {OPERATION_WRITE, .write = {LITERAL("1 KB"), .mutations = {&change, 1}}};
  measure(run, "set", &write);
  write.write.conditional = true;
  write.write.predicate = PARENT(CHAIN, usual);
  measure(run, "check and set", &write);
  change = (mutation){MUTATION_INCREMENT, LITERAL("b"), LITERAL("q"), .amount = 1};
  write.write = (write_request){LITERAL("wide"), .mutations = {&change, 1}};
  measure(run, "increment", &write);
}

int main(int argc, char **argv) {
  static const uint8_t value[1000];
  static const family families[] = {{1, .name = "a"}, {2, .name = "b"}};
  static const locality_group group = {.name = "default", .block_bytes = 4 * KIB};
  if (argc != 2) require(status_new(STATUS_INVALID_ARGUMENT, "usage: %s EMPTY_DIRECTORY", *argv));
  store *storage;
  require(store_open_directory(argv[1], STORE_EXCLUSIVE, &storage));
  lsm_engine *engine = lsm_engine_new(&(lsm_options){storage, 2 * GIB, .manual = true});
  bench run = {.table = schema_new(&(schema){.name = "t",
                                             .families = families,
                                             .family_count = 2,
                                             .groups = &group,
                                             .group_count = 1})};
  lsm_tree_options options = {run.table, .contents = &(manifest){0}, .on_change = ignore_change};
  require(lsm_tree_open(engine, &options, &run.tree));
  put(&run, LITERAL("1 KB"),
      (lsm_entry){ENTRY_CELL, 1, LITERAL("q"), .value = {value, sizeof value}});
  fill_row(&run, LITERAL("narrow"), NARROW);
  fill_row(&run, LITERAL("wide"), WIDE);
  require(lsm_tree_flush(run.tree));

  measure_small_row(&run, bytes_of(value, sizeof value));
  measure_slices(&run, "narrow", NARROW);
  measure_slices(&run, "wide", WIDE);

  lsm_tree_close(run.tree);
  lsm_engine_free(engine);
  store_close(storage);
  schema_release(run.table);
  buffer_free(&run.request);
  buffer_free(&run.reply);
  buffer_free(&run.page.out);
  arena_free(&run.pool);
  return EXIT_SUCCESS;
}
