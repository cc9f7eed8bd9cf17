// Random writes and reads against a model that knows nothing of files. Flushes, compactions of any
// subset, reopens, splits, merges and group settings come at random, and must change no answer.
#include "common/base/random.h"
#include "rig.h"

#include <stdio.h>

enum { FAMILIES = RIG_FAMILIES + 1, TIMESTAMPS = 12, MAX_TABLETS = 4, STEPS = 1500 };
// Timestamps are this far apart, from START_TIME_US on, and the clock passes them all in a run.
#define TICK_US (10 * SECOND_US)

#define KEY(text) {(const uint8_t *)(text), sizeof(text) - 1}
static const bytes rows[] = {KEY("\0"),
                             KEY("a"),
                             KEY("a\0"),
                             KEY("a\0\0"),
                             KEY("ab"),
                             KEY("long-shared-prefix-1"),
                             KEY("long-shared-prefix-1-and-a-tail-past-thirty-two"),
                             KEY("long-shared-prefix-2"),
                             KEY("\xff\xff\xff\xff\xff\xff\xff\xff\xff"),
                             KEY("\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff")};
static const bytes qualifiers[] = {KEY(""), KEY("\0"), KEY("q"), KEY("q\0"), KEY("\xff")};
enum { ROWS = COUNT_OF(rows), QUALIFIERS = COUNT_OF(qualifiers) };

// The value at each timestamp, by its number; 0 is none.
typedef struct model_column {
  uint32_t values[TIMESTAMPS];
} model_column;

typedef struct world {
  rig *test;
  rng source;
  model_column cells[ROWS][FAMILIES][QUALIFIERS];
  uint32_t last_value;
  // Runs differ in how widely they spread their writes.
  size_t row_spread, family_spread, qualifier_spread;
  rig_tree tablets[MAX_TABLETS];
  size_t tablet_count;
  schema *table;
  lsm_view *old_view;
  buffer old_cells;
} world;

static size_t pick(world *run, size_t bound) {
  return rng_below(&run->source, bound);
}

static int64_t timestamp_of(size_t index) {
  return index == 0 ? 0 : index == TIMESTAMPS - 1 ? INT64_MAX : START_TIME_US + index * TICK_US;
}

static bytes value_of(uint32_t number, char text[static 512]) {
  size_t size = (size_t)snprintf(text, 512, "%u", number);
  if (number % 3 == 0) size = (size_t)snprintf(text, 512, "%0*u", (int)(number % 499), number);
  return bytes_of(text, number % 17 == 0 ? 0 : size);
}

// The index of the newest condemned version, or -1.
static int first_condemned(const model_column *column, const gc_rule *rule) {
  uint64_t rank = 0;
  for (int i = TIMESTAMPS - 1; i >= 0; i--) {
    if (column->values[i] && gc_rule_condemns(rule, rank++, timestamp_of(i), rig_time_us)) return i;
  }
  return -1;
}

static time_range random_times(world *run) {
  size_t start = pick(run, TIMESTAMPS - 1), end = start + 1 + pick(run, 1 + pick(run, TIMESTAMPS));
  return (time_range){timestamp_of(start), end < TIMESTAMPS ? timestamp_of(end) : 0};
}

static rig_tree *tablet_of(world *run, bytes row) {
  rig_tree *tablet = run->tablets;
  while (!row_range_contains(tablet->range, row)) tablet++;
  return tablet;
}

// ---- Writes

static void erase(model_column *column, time_range times) {
  for (size_t i = 0; i < TIMESTAMPS; i++) {
    if (time_range_contains(times, timestamp_of(i))) column->values[i] = 0;
  }
}

static void write_entry(world *run, size_t row) {
  rig_tree *tablet = tablet_of(run, rows[row]);
  size_t family_id = (RIG_FAMILIES + pick(run, run->family_spread)) % FAMILIES;
  size_t qualifier = pick(run, run->qualifier_spread), choice = pick(run, 100);
  const family *held = schema_family(run->table, (uint32_t)family_id);
  model_column *column = &run->cells[row][family_id][qualifier];
  lsm_entry entry = {ENTRY_CELL, held->id, .qualifier = qualifiers[qualifier]};
  char text[512];
  if (choice < 78) {
    size_t at = pick(run, TIMESTAMPS);
    entry.timestamp_us = timestamp_of(at);
    entry.value = value_of(column->values[at] = ++run->last_value, text);
  } else if (choice < 98) {
    entry.kind = ENTRY_DELETE_COLUMN;
    int pushed_out = first_condemned(column, &held->gc);
    if (pushed_out >= 0 && gc_rule_mentions(&held->gc, GC_MAX_VERSIONS)) {
      entry.times.end_us = timestamp_of(pushed_out) + 1;
      erase(column, entry.times);
      rig_apply(tablet, rows[row], &entry, 1);
    }
    entry.times = choice < 95 ? random_times(run) : (time_range){0};
    erase(column, entry.times);
  } else {
    entry.kind = ENTRY_DELETE_FAMILY;
    memset(run->cells[row][family_id], 0, sizeof run->cells[row][family_id]);
  }
  rig_apply(tablet, rows[row], &entry, 1);
  lsm_tree_publish(tablet->tree, tablet->sequence);
}

// ---- Reads

static bool selects(const lsm_selection *selection, size_t family_id, bytes qualifier) {
  for (size_t i = 0; i < selection->column_count; i++) {
    const column_span *span = &selection->columns[i];
    if (span->family_id == family_id &&
        row_range_contains((row_range){span->start, span->end}, qualifier)) {
      return true;
    }
  }
  return false;
}

static void expect_column(world *run, const lsm_selection *selection, size_t row, size_t family_id,
                          size_t qualifier, buffer *out) {
  const model_column *column = &run->cells[row][family_id][qualifier];
  int condemned = first_condemned(column, &schema_family(run->table, (uint32_t)family_id)->gc);
  uint64_t left = selection->versions ? selection->versions : TIMESTAMPS;
  for (int i = TIMESTAMPS - 1; i > condemned && left > 0; i--) {
    if (!column->values[i] || !time_range_contains(selection->times, timestamp_of(i))) continue;
    char text[512];
    append_cell(out, rows[row], (uint32_t)family_id, qualifiers[qualifier], timestamp_of(i),
                value_of(column->values[i], text));
    left--;
  }
}

static void expect(world *run, const lsm_selection *selection, buffer *out) {
  for (size_t r = 0; r < ROWS; r++) {
    size_t row = selection->reversed_rows ? ROWS - 1 - r : r;
    if (!row_range_contains(selection->rows, rows[row])) continue;
    for (size_t family_id = 0; family_id < FAMILIES; family_id++) {
      for (size_t q = 0; q < QUALIFIERS; q++) {
        size_t qualifier = selection->reversed_columns ? QUALIFIERS - 1 - q : q;
        if (!selects(selection, family_id, qualifiers[qualifier])) continue;
        expect_column(run, selection, row, family_id, qualifier, out);
      }
    }
  }
}

static void assert_reads(lsm_view *view, const lsm_selection *selection, buffer *expected) {
  buffer actual = {0};
  ASSERT_OK(read_view(view, selection, &actual));
  const char *got = buffer_string(&actual), *wanted = buffer_string(expected);
  size_t same = 0;
  while (got[same] && got[same] == wanted[same]) same++;
  size_t from = same > 60 ? same - 60 : 0;
  ck_assert_msg(got[same] == wanted[same], "read\n%.200s\nexpected\n%.200s", got + from,
                wanted + from);
  buffer_free(&actual);
}

static size_t random_spans(world *run, column_span *spans) {
  size_t count = 0;
  for (uint32_t id = 0; id < FAMILIES; id++) {
    for (size_t start = pick(run, 2) * pick(run, 2 * QUALIFIERS); start < QUALIFIERS;) {
      size_t end = start + 1 + pick(run, 2) * pick(run, QUALIFIERS);
      spans[count++] =
          (column_span){id, qualifiers[start], end < QUALIFIERS ? qualifiers[end] : NO_BYTES};
      start = end + pick(run, QUALIFIERS);
    }
  }
  return count;
}

static void check_selection(world *run, const rig_tree *tablet, lsm_selection selection) {
  arena pool = {0};
  buffer expected = {0};
  lsm_selection clipped = selection;
  clipped.rows = row_range_intersect(selection.rows, tablet->range);
  expect(run, &clipped, &expected);
  lsm_view *view = lsm_view_open(tablet->tree, VIEW_PUBLISHED, &pool);
  assert_reads(view, &selection, &expected);
  lsm_view_close(view);
  buffer_free(&expected);
  arena_free(&pool);
}

static void check_random_read(world *run) {
  column_span spans[FAMILIES * QUALIFIERS];
  size_t first = pick(run, ROWS), end = first + pick(run, ROWS);
  lsm_selection selection = rig_everything(ALL_ROWS);
  if (pick(run, 3)) selection.rows = (row_range){rows[first], end < ROWS ? rows[end] : NO_BYTES};
  if (pick(run, 2)) selection.rows = row_range_single(&run->test->pool, rows[first]);
  if (pick(run, 2)) {
    selection.columns = spans;
    selection.column_count = random_spans(run, spans);
  }
  if (pick(run, 2)) selection.times = random_times(run);
  selection.versions = pick(run, 3);
  selection.reversed_rows = pick(run, 3) == 0;
  selection.reversed_columns = pick(run, 3) == 0;
  check_selection(run, tablet_of(run, rows[first]), selection);
}

static void check_old_view(world *run) {
  if (!run->old_view) return;
  lsm_selection everything = rig_everything(ALL_ROWS);
  assert_reads(run->old_view, &everything, &run->old_cells);
  lsm_view_close(run->old_view);
  run->old_view = NULL;
  buffer_free(&run->old_cells);
}

static void keep_view(world *run, const rig_tree *tablet) {
  check_old_view(run);
  run->old_view = lsm_view_open(tablet->tree, VIEW_PUBLISHED, &run->test->pool);
  lsm_selection its_rows = rig_everything(tablet->range);
  expect(run, &its_rows, &run->old_cells);
}

// ---- What must not show

// As the master does it: each file keeps its parts on either side of [start, end).
static manifest without_rows(world *run, manifest contents, row_range dropped) {
  file_ref *files = ARENA_NEW(&run->test->pool, file_ref, 2 * contents.file_count);
  size_t count = 0;
  for (size_t i = 0; i < 2 * contents.file_count; i++) {
    file_ref part = contents.files[i / 2];
    part.range = row_range_intersect(part.range, i % 2 ? (row_range){dropped.end, NO_BYTES}
                                                       : (row_range){.end = dropped.start});
    if (!row_range_is_empty(part.range)) files[count++] = part;
  }
  return (manifest){files, count, .last_sequence = contents.last_sequence};
}

static void reopen(world *run, rig_tree *tablet, bool drops_a_row) {
  manifest contents = rig_close(run->test, tablet);
  size_t row = pick(run, ROWS);
  if (drops_a_row && row_range_contains(tablet->range, rows[row])) {
    contents = without_rows(run, contents, row_range_single(&run->test->pool, rows[row]));
    memset(run->cells[row], 0, sizeof run->cells[row]);
  }
  ASSERT_OK(rig_open(run->test, tablet, tablet->range, &contents));
}

static void split(world *run) {
  bytes row = rows[pick(run, ROWS)];
  rig_tree *left = tablet_of(run, row);
  if (run->tablet_count == MAX_TABLETS || bytes_equal(row, left->range.start)) return;
  row_range range = left->range;
  manifest contents = rig_close(run->test, left);
  memmove(left + 1, left, (size_t)(run->tablets + run->tablet_count++ - left) * sizeof *left);
  ASSERT_OK(rig_open(run->test, left, (row_range){range.start, row}, &contents));
  ASSERT_OK(rig_open(run->test, left + 1, (row_range){row, range.end}, &contents));
}

static void merge(world *run) {
  if (run->tablet_count == 1) return;
  rig_tree *left = &run->tablets[pick(run, --run->tablet_count)];
  manifest a = rig_close(run->test, left), b = rig_close(run->test, left + 1);
  file_ref *files = ARENA_NEW(&run->test->pool, file_ref, a.file_count + b.file_count);
  for (size_t i = 0; i < a.file_count + b.file_count; i++) {
    files[i] = i < a.file_count ? a.files[i] : b.files[i - a.file_count];
  }
  manifest both = {files, a.file_count + b.file_count,
                   .last_sequence = MAX_OF(a.last_sequence, b.last_sequence)};
  ASSERT_OK(rig_open(run->test, left, (row_range){left->range.start, left[1].range.end}, &both));
  memmove(left + 1, left + 2, (size_t)(run->tablets + run->tablet_count - left - 1) * sizeof *left);
}

static void change_settings(world *run) {
  locality_group *group = &run->test->groups[pick(run, RIG_GROUPS)];
  group->compression = (compression)pick(run, 3);
  group->bloom = (bloom_kind)pick(run, 3);
  group->block_bytes = 1u << pick(run, 12);
  group->in_memory = pick(run, 4) == 0;
  run->test->families[pick(run, RIG_FAMILIES)].group_id = (uint32_t)pick(run, RIG_GROUPS);
  schema_release(run->table);
  run->table = rig_schema(run->test);
  for (size_t i = 0; i < run->tablet_count; i++) {
    lsm_tree_set_schema(run->tablets[i].tree, run->table);
  }
}

static void rearrange(world *run) {
  rig_tree *tablet = &run->tablets[pick(run, run->tablet_count)];
  size_t choice = pick(run, 100);
  if (choice < 45) {
    ASSERT_OK(lsm_tree_flush(tablet->tree));
  } else if (choice < 70) {
    ASSERT_OK(lsm_tree_compact_some(tablet->tree, rng_next(&run->source)));
  } else if (choice < 72) {
    ASSERT_OK(lsm_tree_compact(tablet->tree));
  } else if (choice < 76) {
    reopen(run, tablet, pick(run, 2));
  } else if (choice < 79) {
    split(run);
  } else if (choice < 83) {
    merge(run);
  } else if (choice < 90) {
    change_settings(run);
  } else if (choice < 95) {
    lsm_tree_request_flush(tablet->tree);
  } else {
    keep_view(run, tablet);
  }
}

static void choose_rules(world *run) {
  static gc_rule either[2], both[2], nested[2];
  either[0] = MAX_VERSIONS(3);
  either[1] = MAX_AGE(2 * TICK_US);
  both[0] = MAX_VERSIONS(1);
  both[1] = MAX_AGE(TICK_US);
  nested[0] = MAX_VERSIONS(4);
  nested[1] = (gc_rule){GC_INTERSECTION, .children = both, .child_count = 2};
  const gc_rule rules[] = {{0},
                           MAX_VERSIONS(1),
                           MAX_VERSIONS(2),
                           MAX_AGE(TICK_US),
                           {GC_UNION, .children = either, .child_count = 2},
                           nested[1],
                           {GC_UNION, .children = nested, .child_count = 2}};
  for (size_t i = 0; i < RIG_FAMILIES; i++) {
    run->test->families[i].gc = rules[pick(run, COUNT_OF(rules))];
  }
}

START_TEST(no_schedule_changes_an_answer) {
  world *run = NEW(world);
  run->source.state = test_seed() + (uint64_t)_i * UINT64_C(0x1234567);
  // One run in four also has the engine's own flushes and compactions, under a tiny budget.
  bool manual = _i % 4 != 0;
  run->test = rig_new(manual, pick(run, 2) ? 64 * KIB : 64 * MIB);
  run->row_spread = 1 + pick(run, ROWS);
  run->family_spread = 1 + pick(run, FAMILIES);
  run->qualifier_spread = 1 + pick(run, QUALIFIERS);
  run->tablets[run->tablet_count++] = run->test->main;
  run->test->main.tree = NULL;
  choose_rules(run);
  change_settings(run);

  size_t calm = 3 + pick(run, 30), first_row = pick(run, ROWS);
  for (size_t step = 0; step < STEPS; step++) {
    if (pick(run, 10) == 0) rig_time_us += 10 * TIMESTAMPS * TICK_US / STEPS;
    write_entry(run, (first_row + pick(run, run->row_spread)) % ROWS);
    if (pick(run, calm) == 0) rearrange(run);
    if (pick(run, 4) == 0) check_random_read(run);
  }
  check_old_view(run);
  for (size_t i = 0; i < run->tablet_count; i++) {
    check_selection(run, &run->tablets[i], rig_everything(ALL_ROWS));
    ASSERT_OK(lsm_tree_verify(run->tablets[i].tree));
    lsm_tree_close(run->tablets[i].tree);
  }
  schema_release(run->table);
  rig_free(run->test);
  free(run);
}

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, no_schedule_changes_an_answer, 0, 40);
}
