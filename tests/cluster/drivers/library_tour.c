// Calls everything in stele.h once against the server in $STELE_SERVER, and checks the answers.
#include "client/examples/example.h"
#include "common/base/buffer.h"

#define T stele_text

static stele_client *client;
static stele_table *table;

static void expect_error(stele_error *error, stele_code code) {
  if (stele_error_code(error) != code) check(error);
  INVARIANT(error);
  stele_error_free(error);
}

static void write_and_free(stele_mutation *changes, stele_write_result **result) {
  check(stele_write(table, changes, NULL, result));
  stele_mutation_free(changes);
}

// The rows, as "key=value,value key=value#label".
static void expect_scan(stele_scan_options options, const char *expected) {
  buffer text = {0};
  stele_scan *scan = stele_scan_open(table, &options, NULL);
  for (const stele_row *row; (row = stele_scan_next(scan));) {
    buffer_printf(&text, "%s%.*s", text.size ? " " : "", TEXT(row->key));
    for (size_t i = 0; i < row->cell_count; i++) {
      const stele_cell *one = &row->cells[i];
      buffer_printf(&text, "%c%.*s", i ? ',' : '=', TEXT(one->value));
      if (one->label.size) buffer_printf(&text, "#%.*s", TEXT(one->label));
    }
  }
  check(stele_scan_close(scan));
  if (strcmp(buffer_string(&text), expected) != 0) {
    fprintf(stderr, "expected \"%s\", got \"%s\"\n", expected, buffer_string(&text));
    _Exit(EXIT_FAILURE);
  }
  buffer_free(&text);
}

// Takes `filter`.
static void expect_row(const char *key, stele_filter *filter, const char *expected) {
  expect_scan((stele_scan_options){.prefix = T(key), .filter = filter}, expected);
  stele_filter_free(filter);
}

static void schemas(void) {
  const stele_gc_rule limits[] = {{STELE_GC_MAX_VERSIONS, .max_versions = 2},
                                  {STELE_GC_MAX_AGE, .max_age_us = STELE_DAY}};
  const stele_change changes[] = {
      {.kind = STELE_CREATE_FAMILY, .name = "f"},
      {STELE_CREATE_FAMILY, "g", .gc = {STELE_GC_UNION, .children = limits, .child_count = 2},
       .group = "hot"},
      {STELE_CREATE_FAMILY, "sum", .aggregate = STELE_AGGREGATE_SUM},
      {STELE_SET_GROUP, "hot", .compression = STELE_COMPRESSION_ZSTD, .in_memory = true},
      {STELE_SET_TABLE, .deletion_protection = true}};
  stele_table_options options = {changes, COUNT_OF(changes), (stele_bytes[]){T("b"), T("m")}, 2,
                                 false};
  check(stele_table_create(table, &options, NULL));
  expect_error(stele_table_create(table, &options, NULL), STELE_ALREADY_EXISTS);
  expect_error(stele_table_delete(table, NULL), STELE_FAILED_PRECONDITION);

  stele_schema *found;
  check(stele_table_describe(table, NULL, &found));
  INVARIANT(strcmp(found->name, "tour") == 0 && found->family_count == 3);
  INVARIANT(found->families[1].gc.children[1].max_age_us == STELE_DAY);
  INVARIANT(strcmp(found->families[1].group, "hot") == 0 && found->groups[1].in_memory);
  stele_free(found);

  const stele_change back_to_zero[] = {
      {STELE_UPDATE_FAMILY, "g", .sets = STELE_SETS_GC, .holds_text = true},
      {STELE_SET_GROUP, "hot", .sets = STELE_SETS_IN_MEMORY},
      {STELE_SET_TABLE, .sets = STELE_SETS_DELETION_PROTECTION}};
  check(stele_table_change(table, back_to_zero, COUNT_OF(back_to_zero), NULL));
  size_t count;
  check(stele_list_tables(client, NULL, &found, &count));
  INVARIANT(count == 1 && found->families[1].gc.kind == STELE_GC_KEEP_ALL);
  INVARIANT(found->families[1].holds_text && !found->families[0].holds_text);
  INVARIANT(!found->groups[1].in_memory && found->groups[1].compression == STELE_COMPRESSION_ZSTD);
  stele_free(found);
}

static void fill(const char *key) {
  stele_mutation *changes = stele_mutation_new(T(key));
  stele_mutation_set_at(changes, "f", T("a"), 10, T("old"));
  stele_mutation_set_at(changes, "f", T("a"), 20, T("new"));
  stele_mutation_set_at(changes, "f", T("ab"), 30, T("1"));
  stele_mutation_set_at(changes, "f", T("b"), 40, T("2"));
  stele_mutation_set_at(changes, "g", T("a"), 50, T("g"));
  write_and_free(changes, NULL);
}

static void filters(void) {
  fill("a");
  stele_interval after_a = {.start_bound = STELE_EXCLUSIVE, .start = T("a")};
  expect_row("a", stele_filter_pass_all(), "a=new,old,1,2,g");
  expect_row("a", stele_filter_block_all(), "");
  expect_row("a", stele_filter_family("g"), "a=g");
  expect_row("a", stele_filter_column("f", T("a")), "a=new,old");
  expect_row("a", stele_filter_column_prefix("f", T("a")), "a=new,old,1");
  expect_row("a", stele_filter_column_prefix("f", T("")), "a=new,old,1,2");
  expect_row("a", stele_filter_column_range("f", after_a), "a=1,2");
  expect_row("a", stele_filter_time_range(20, 40), "a=new,1");
  expect_row("a", stele_filter_value(T("old")), "a=old");
  expect_row("a", stele_filter_value_range(after_a), "a=new,old,g");
  expect_row("a", stele_filter_value_bitmask(T("\x02")), "a=2,g");
  expect_row("a", stele_filter_row_regex(T("b")), "");
  expect_row("a", stele_filter_family_regex("[g-z]"), "a=g");
  expect_row("a", stele_filter_qualifier_regex(T("a?b")), "a=1,2");
  expect_row("a", stele_filter_value_regex(T("...")), "a=new,old");
  expect_row("a", stele_filter_latest(1), "a=new,1,2,g");
  expect_row("a", stele_filter_sample_rows(1e-12), "");
  expect_row("a", STELE_CHAIN(stele_filter_skip_cells(1), stele_filter_first_cells(2)), "a=old,1");
  expect_row("a", STELE_CHAIN(stele_filter_family("g"), stele_filter_strip_values()), "a=");
  expect_row("a", STELE_INTERLEAVE(stele_filter_family("g"), stele_filter_value(T("1"))), "a=1,g");
  expect_row("a",
             STELE_CHAIN(stele_filter_family("g"), stele_filter_label("x"), stele_filter_sink(),
                         stele_filter_block_all()),
             "a=g#x");
  expect_row("a",
             stele_filter_condition(stele_filter_value(T("?")), NULL, stele_filter_family("g")),
             "a=g");

  stele_filter *typo = stele_filter_family("typo"), *broken = stele_filter_value_regex(T("("));
  stele_row *row;
  expect_error(stele_get(table, T("a"), typo, NULL, &row), STELE_NOT_FOUND);
  expect_error(stele_get(table, T("a"), broken, NULL, &row), STELE_INVALID_ARGUMENT);
  stele_filter_free(typo);
  stele_filter_free(broken);
}

static void deletes(void) {
  fill("d");
  stele_mutation *changes = stele_mutation_new(T("d"));
  stele_mutation_delete_versions(changes, "f", T("a"), 20, 21);
  stele_mutation_delete_column(changes, "f", T("ab"));
  stele_mutation_delete_family(changes, "g");
  stele_mutation_durability(changes, STELE_UNSYNCED);
  check(stele_write(table, changes, NULL, NULL));
  expect_row("d", NULL, "d=old,2");

  stele_mutation_reset(changes, T("d"));
  stele_mutation_delete_row(changes);
  stele_mutation_set(changes, "typo", T("a"), T("x"));
  expect_error(stele_write(table, changes, NULL, NULL), STELE_NOT_FOUND);
  expect_row("d", NULL, "d=old,2");

  stele_mutation_reset(changes, T("d"));
  stele_mutation_delete_row(changes);
  write_and_free(changes, NULL);
  expect_row("d", NULL, "");
}

static void read_modify_writes(void) {
  stele_write_result *result;
  for (int round = 0; round < 2; round++) {
    stele_mutation *changes = stele_mutation_new(T("c"));
    stele_mutation_if(changes, NULL);
    stele_mutation_set_at(changes, "f", T("q"), 2, T("existed"));
    stele_mutation_else(changes);
    stele_mutation_set_at(changes, "f", T("q"), 1, T("made"));
    write_and_free(changes, &result);
    INVARIANT(result->matched == (round == 1));
    stele_free(result);
  }
  expect_row("c", NULL, "c=existed,made");

  int64_t total;
  check(stele_increment(table, T("n"), "f", T("count"), -5, NULL, &total));
  INVARIANT(total == -5);
  stele_mutation *changes = stele_mutation_new(T("n"));
  stele_mutation_append(changes, "f", T("log"), T("ab"));
  stele_mutation_increment(changes, "f", T("count"), 12);
  write_and_free(changes, &result);
  INVARIANT(stele_cell_int64(stele_row_find(&result->row, "f", T("count")), &total) && total == 7);
  INVARIANT(stele_row_find(&result->row, "f", T("log"))->value.size == 2);
  stele_free(result);

  changes = stele_mutation_new(T("n"));
  stele_mutation_aggregate(changes, "sum", T("hits"), 0, 40);
  stele_mutation_aggregate(changes, "sum", T("hits"), 0, 2);
  write_and_free(changes, NULL);
  stele_row *rows;
  check(stele_get_many(table, (stele_bytes[]){T("n"), T("absent")}, 2, NULL, NULL, &rows));
  INVARIANT(stele_cell_int64(stele_row_find(&rows[0], "sum", T("hits")), &total) && total == 42);
  INVARIANT(rows[1].cell_count == 0);
  stele_free(rows);
}

static void scans(void) {
  check(stele_table_drop_rows(table, (stele_range){.start = T("b")}, NULL));
  check(stele_set(table, T("l"), "f", T(""), T("L"), NULL));
  check(stele_set(table, T("m"), "f", T(""), T("M"), NULL));
  check(stele_set(table, T("z"), "f", T(""), T("Z"), NULL));
  expect_scan((stele_scan_options){.after = T("a"), .page_bytes = 1}, "l=L m=M z=Z");
  expect_scan((stele_scan_options){.reversed = true, .row_limit = 3}, "z=Z m=M l=L");
  expect_scan((stele_scan_options){.reversed = true, .after = T("m"), .reversed_columns = true},
              "l=L a=2,1,new,old,g");
}

static void large_row(void) {
  enum { CELLS = 600, VALUE_BYTES = 10000 };
  static const char value[VALUE_BYTES];
  stele_mutation *changes = stele_mutation_new(T("wide"));
  for (int i = 0; i < CELLS; i++) {
    stele_mutation_set_at(changes, "f", T("q"), i, (stele_bytes){value, sizeof value});
  }
  write_and_free(changes, NULL);
  check(stele_set(table, T("wide2"), "f", T(""), T("next"), NULL));
  stele_row *whole;
  check(stele_get(table, T("wide"), NULL, NULL, &whole));
  INVARIANT(whole->cell_count == CELLS && whole->cells[CELLS - 1].timestamp_us == 0);
  stele_free(whole);

  for (int reversed = 0; reversed < 2; reversed++) {
    stele_scan_options options = {
        .prefix = T("wide"), .reversed = reversed, .in_parts = true, .page_bytes = 100000};
    stele_scan *scan = stele_scan_open(table, &options, NULL);
    size_t cells = 0, rows = 0;
    for (const stele_row *part; (part = stele_scan_next(scan)); rows += !part->continues) {
      INVARIANT(part->cell_count < CELLS / 10);
      cells += part->cell_count;
    }
    INVARIANT(stele_scan_get_stats(scan).cells_seen > CELLS);
    check(stele_scan_close(scan));
    INVARIANT(cells == CELLS + 1 && rows == 2);
  }
}

static void tablets(void) {
  check(stele_table_split(table, T("w"), NULL));
  check(stele_table_merge(table, T("b"), NULL));
  check(stele_table_flush(table, NULL));
  check(stele_table_compact(table, NULL));
  stele_tablet *found;
  size_t count;
  check(stele_table_tablets(table, NULL, &found, &count));
  INVARIANT(count == 3 && memcmp(found[2].range.start.data, "w", 1) == 0 && found[2].file_count);

  stele_cluster *cluster;
  check(stele_list_servers(client, NULL, &cluster));
  const char *last = cluster->servers[cluster->server_count - 1].address;
  check(stele_table_move(table, T("a"), last, NULL));
  if (cluster->server_count > 1) check(stele_drain(client, last, NULL));
  stele_free(found);
  check(stele_table_tablets(table, NULL, &found, &count));
  INVARIANT(cluster->server_count == 1 || strcmp(found[0].server, last) != 0);
  stele_free(found);
  stele_free(cluster);

  stele_sample *samples;
  check(stele_table_sample(table, (stele_range){0}, 1 << 30, NULL, &samples, &count));
  INVARIANT(count == 3 && samples[2].row.size == 0 && samples[2].offset_bytes > 0);
  stele_free(samples);
  stele_check_report *report;
  check(stele_check(client, NULL, &report));
  INVARIANT(report->fault_count == 0 && report->tablet_count == 3 && report->file_count >= 3);
  stele_free(report);
}

static void recreation(void) {
  check(stele_table_delete(table, NULL));
  expect_error(stele_set(table, T("a"), "f", T(""), T("x"), NULL), STELE_NOT_FOUND);
  fresh_table(client, "tour", &(stele_change){.kind = STELE_CREATE_FAMILY, .name = "f"}, 1);
  check(stele_set(table, T("a"), "f", T(""), T("x"), NULL));
  expect_scan((stele_scan_options){0}, "a=x");
}

int main(void) {
  check(stele_client_open(NULL, &client));
  table = stele_client_table(client, "tour");
  schemas();
  filters();
  deletes();
  read_modify_writes();
  scans();
  large_row();
  tablets();
  recreation();
  stele_client_close(client);
  printf("toured\n");
}
