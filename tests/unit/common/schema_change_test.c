// Schema changes, and schemas and locations on the wire.
#include "common/model/names.h"
#include "common/wire/catalog_wire.h"
#include "tests/support/testing.h"

#define PREFIX "projects/p/instances/i/tables/"

static schema *table;
static arena pool;

static void set_up(void) {
  ASSERT_OK(schema_create(PREFIX "t", 7, GRANULARITY_MILLIS, &table));
}

static void tear_down(void) {
  schema_release(table);
  arena_free(&pool);
}

// Sends the changes, and then the result, over the wire.
static status *apply_all(const schema_change *changes, size_t count) {
  schema_change *received;
  TRY(schema_changes_from_wire(&pool, schema_changes_to_wire(&pool, changes, count), count,
                               &received));
  schema *changed;
  TRY(schema_apply(table, received, count, &changed));
  schema_release(table);
  ASSERT_OK(schema_from_wire(schema_to_wire(&pool, changed), &table));
  schema_release(changed);
  return NULL;
}

#define APPLY(...) apply_all(&(schema_change){__VA_ARGS__}, 1)

START_TEST(table_names_follow_googles_rules) {
  ASSERT_OK(table_name_validate(PREFIX "_a-b.C9"));
  ASSERT_OK(table_name_validate("projects/example.com:p/instances/i/tables/t"));
  const char *bad_forms[] = {"", "t", "projects//instances/i/tables/t", "projects/p/instances/i",
                             "projects/p\n/instances/i/tables/t"};
  for (size_t i = 0; i < COUNT_OF(bad_forms); i++) {
    ASSERT_FAILS(table_name_validate(bad_forms[i]), STATUS_INVALID_ARGUMENT, "the form is");
  }
  const char *bad_ids[] = {PREFIX, PREFIX "-t", PREFIX "a/b", PREFIX "a b",
                           PREFIX "123456789012345678901234567890123456789012345678901"};
  for (size_t i = 0; i < COUNT_OF(bad_ids); i++) {
    ASSERT_FAILS(table_name_validate(bad_ids[i]), STATUS_INVALID_ARGUMENT, "1 to 50 letters");
  }
}

START_TEST(a_change_sets_only_what_it_names) {
  gc_rule parts[] = {{GC_MAX_VERSIONS, .max_versions = 3}, {GC_MAX_AGE, .max_age_us = SECOND_US}};
  ASSERT_OK(APPLY(CHANGE_CREATE_FAMILY, "f", SETS_GC | SETS_GROUP, .group = "g",
                  .gc = {GC_UNION, .children = parts, .child_count = 2}));
  ASSERT_OK(APPLY(CHANGE_UPDATE_FAMILY, "f", SETS_HOLDS_TEXT, .holds_text = true));
  ASSERT_OK(APPLY(CHANGE_SET_GROUP, "g", SETS_IN_MEMORY, .in_memory = true, .block_bytes = 1));
  const family *f = schema_family_named(table, LITERAL("f"));
  const locality_group *g = schema_group(table, f->group_id);
  ck_assert(f->holds_text && f->gc.child_count == 2 && f->gc.children[1].max_age_us == SECOND_US);
  ck_assert_str_eq(g->name, "g");
  ck_assert(g->in_memory && g->compression == COMPRESSION_SNAPPY && g->bloom == BLOOM_ROW);
  ck_assert_uint_eq(g->block_bytes, 8 * KIB);
  ck_assert_uint_eq(table->split_bytes, 512 * MIB);
  ck_assert(table->version == 4 && table->granularity == GRANULARITY_MILLIS);
}

START_TEST(a_list_applies_in_order_or_not_at_all_and_ids_are_not_reused) {
  schema_change changes[] = {{.kind = CHANGE_CREATE_FAMILY, .name = "f"},
                             {.kind = CHANGE_DROP_FAMILY, .name = "f"},
                             {.kind = CHANGE_CREATE_FAMILY, .name = "f"},
                             {.kind = CHANGE_CREATE_FAMILY, .name = "f"}};
  ASSERT_FAILS(apply_all(changes, 4), STATUS_ALREADY_EXISTS, "family 'f'");
  ck_assert_uint_eq(table->family_count, 0);
  ASSERT_OK(apply_all(changes, 3));
  ck_assert(table->family_count == 1 && table->families[0].id == 2);
}

START_TEST(bad_changes_name_their_cause) {
  ASSERT_OK(APPLY(CHANGE_CREATE_FAMILY, "sum", SETS_AGGREGATE | SETS_GROUP, .group = "g",
                  .aggregate = AGGREGATE_SUM));
  ASSERT_OK(APPLY(CHANGE_SET_TABLE, .sets = SETS_DELETION_PROTECTION, .deletion_protection = true));
  static const struct {
    schema_change change;
    status_code code;
    const char *text;
  } cases[] = {
      {{CHANGE_CREATE_FAMILY, .name = "a:b"}, STATUS_INVALID_ARGUMENT, "family name"},
      {{CHANGE_CREATE_FAMILY, "f", SETS_GROUP, .group = ""}, STATUS_INVALID_ARGUMENT, "group name"},
      {{CHANGE_CREATE_FAMILY, "f", SETS_GC, .gc.kind = GC_MAX_VERSIONS},
       STATUS_INVALID_ARGUMENT,
       "max versions"},
      {{CHANGE_CREATE_FAMILY, "f", SETS_GC, .gc.kind = 9}, STATUS_INVALID_ARGUMENT, "GC rule"},
      {{CHANGE_CREATE_FAMILY, "f", .sets = SETS_BLOOM}, STATUS_INVALID_ARGUMENT, "does not belong"},
      {{CHANGE_UPDATE_FAMILY, .name = "f"}, STATUS_NOT_FOUND, "'f'"},
      {{CHANGE_UPDATE_FAMILY, "sum", .sets = SETS_AGGREGATE}, STATUS_INVALID_ARGUMENT, "Immutable"},
      {{CHANGE_UPDATE_FAMILY, "sum", SETS_HOLDS_TEXT, .holds_text = true},
       STATUS_INVALID_ARGUMENT,
       "text"},
      {{CHANGE_DROP_FAMILY, .name = "f"}, STATUS_NOT_FOUND, "'f'"},
      {{CHANGE_DROP_FAMILY, .name = "sum"}, STATUS_FAILED_PRECONDITION, "deletion protection"},
      {{CHANGE_DROP_GROUP, .name = "g"}, STATUS_FAILED_PRECONDITION, "holds family 'sum'"},
      {{CHANGE_DROP_GROUP, .name = "default"}, STATUS_FAILED_PRECONDITION, "default"},
      {{CHANGE_SET_GROUP, "g", SETS_BLOCK_BYTES, .block_bytes = 64},
       STATUS_INVALID_ARGUMENT,
       "1KiB"},
      {{CHANGE_SET_GROUP, "g", SETS_COMPRESSION, .compression = 3},
       STATUS_INVALID_ARGUMENT,
       "compression"},
      {{CHANGE_SET_TABLE, .sets = SETS_SPLIT_BYTES}, STATUS_INVALID_ARGUMENT, "split size"},
      {{.kind = 99}, STATUS_INVALID_ARGUMENT, "unknown kind"},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    ASSERT_FAILS(apply_all(&cases[i].change, 1), cases[i].code, cases[i].text);
  }
}

START_TEST(locate_answers_from_a_row_in_either_direction) {
  tablet_location tablets[] = {{1, {NO_BYTES, LITERAL("g")}, "a:1"},
                               {2, {LITERAL("g"), LITERAL("p")}, ""},
                               {3, {LITERAL("p"), NO_BYTES}, "b:1"}};
  tablet_index index = {0};
  for (size_t i = 0; i < COUNT_OF(tablets); i++) tablet_index_insert(&index, &tablets[i]);
  static const struct {
    const char *row;
    bool backwards;
    uint64_t first, last;
  } cases[] = {{"", false, 1, 3}, {"g", false, 2, 3}, {"z", false, 3, 3}, {"", true, 1, 3},
               {"g", true, 1, 1}, {"h", true, 1, 2},  {"a", true, 1, 1},  {"z", true, 1, 3}};
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    Stele__V1__LocateRequest request = STELE__V1__LOCATE_REQUEST__INIT;
    request.row = bytes_to_wire(bytes_of_string(cases[i].row));
    request.backwards = cases[i].backwards;
    Stele__V1__LocateResponse response = STELE__V1__LOCATE_RESPONSE__INIT;
    locate_answer(&pool, &index, &request, &response);
    ck_assert_uint_eq(response.tablets[0]->id, cases[i].first);
    ck_assert_uint_eq(response.tablets[response.n_tablets - 1]->id, cases[i].last);
  }
  ARRAY_FREE(&index);
}

void add_tests(TCase *tests) {
  tcase_add_checked_fixture(tests, set_up, tear_down);
  tcase_add_test(tests, table_names_follow_googles_rules);
  tcase_add_test(tests, a_change_sets_only_what_it_names);
  tcase_add_test(tests, a_list_applies_in_order_or_not_at_all_and_ids_are_not_reused);
  tcase_add_test(tests, bad_changes_name_their_cause);
  tcase_add_test(tests, locate_answers_from_a_row_in_either_direction);
}
