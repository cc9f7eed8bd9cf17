// CSV and JSON Lines, and the order and failures of an import.
#include "client/cli/transfer/import_clock.h"
#include "fixture.h"

#include <iconv.h>

static import_settings settings;
static buffer text;

static void use_key_id(void) {
  settings = test_settings("id");
}

static const char *from_csv(const char *contents) {
  return imported(&settings, read_csv, bytes_of_string(contents));
}

static const char *from_json(const char *contents) {
  return imported(&settings, read_json_lines, bytes_of_string(contents));
}

#define CLEAN_CSV "id,name,home_city\n1,Zoë,\"Paris, 5e\"\n2,Bo,\n"
#define CLEAN_CELLS "1 f:name=Zoë\n1 f:home_city=Paris, 5e\n2 f:name=Bo\n"

START_TEST(a_csv_as_people_save_it_imports_like_the_clean_one) {
  const char *const files[] = {
      CLEAN_CSV,
      "\xef\xbb\xbf" CLEAN_CSV,
      "id,name,home_city\r\n1,Zoë,\"Paris, 5e\"\r\n2,Bo,",
      "id,name,home_city\r1,Zoë,\"Paris, 5e\"\r2,Bo,\r",
      "sep=;\nid;name;home_city\n1;Zoë;Paris, 5e\n2;Bo;\n",
      "id\tname\thome_city\n1\tZoë\tParis, 5e\n2\tBo\t\n",
      "The \"best\" people,,\n,,\n# id\n" CLEAN_CSV,
      "id\n\n" CLEAN_CSV,
      " ID ,Name\xc2\xa0,\"HOME_CITY \"\n1, Zoë, \"Paris, 5e\"\n\n   \n2,Bo,\n,,\n",
      "id,name,,home_city,\n1,Zoë,,\"Paris, 5e\",\n2,Bo,,,\n",
      CLEAN_CSV "id,name,home_city\n",
  };
  for (size_t i = 0; i < COUNT_OF(files); i++) ck_assert_str_eq(from_csv(files[i]), CLEAN_CELLS);

  char wide[200] = "\xff\xfe", *to = wide + 2, *from = (char *)CLEAN_CSV;
  size_t room = sizeof wide - 2, left = strlen(from);
  iconv_t converter = iconv_open("UTF-16LE", "UTF-8");
  iconv(converter, &from, &left, &to, &room);
  iconv_close(converter);
  ck_assert_str_eq(imported(&settings, read_csv, bytes_of(wide, (size_t)(to - wide))), CLEAN_CELLS);
  settings.encoding = "windows-1252";
  ck_assert_str_eq(from_csv("id,name\n1,Zo\xeb\n"), "1 f:name=Zoë\n");
}

START_TEST(names_keep_their_case_unless_the_key_or_the_table_says_otherwise) {
  ck_assert_str_eq(from_csv("id,firstName\n1,5\" disk\n"), "1 f:firstName=5\" disk\n");
  settings.known_columns = (const char *[]){"first_name"};
  settings.known_column_count = 1;
  ck_assert_str_eq(from_csv("id,First Name\n1,a\n"), "1 f:first_name=a\n");
}

START_TEST(a_bad_csv_names_the_line_and_writes_nothing) {
  const char *const cases[][2] = {
      {"", "the file is empty"},
      {"key;name\n1;a\n", "with the column 'id'; the columns seem to be 'key', 'name'"},
      {"id,a\r\n1,\"x\r\ny\"\r\n\r\n,b\r\n", "line 5: the key 'id' is empty"},
      {"id,a\n1,x\n2,y,z\n", "line 3: field 3, 'z', has no name"},
      {"id,a,b\n1,x,y\n2,y", "line 3: it has 2 fields, and the header has 3"},
      {"id,a\n1,x\n2,\"open\n3,y\n", "line 3: a quote is never closed"},
      {"id,a\n1,\"open\n2,\"y\"\n", "line 2: a quoted field goes on"},
      {"id,a,a\n1,x,y\n", "line 1: two columns are called 'a'"},
      {"id,a\n1,x\n2,Zo\xeb\n", "line 3: 'Zo\\xeb' is not UTF-8"},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    const char *result = from_csv(cases[i][0]);
    ck_assert_ptr_eq(strstr(result, "! nothing was imported"), result);
    ASSERT_CONTAINS(result, cases[i][1]);
  }
  buffer_printf(&text, "id,a\n");
  append_repeated(&text, "k", 64 * KIB + 1);
  buffer_printf(&text, ",x\n");
  ASSERT_CONTAINS(from_csv(buffer_string(&text)), "line 2: the row key has 65537 bytes");
}

START_TEST(keys_join_and_times_come_from_a_column) {
  settings.keys = (const char *[]){"region", "truck"};
  settings.key_count = 2;
  settings.time_column = "at";
  ck_assert_str_eq(from_csv("truck,at,region,v\n7,1970-01-01T00:00:02Z,eu,a\n"
                            "7,1700000000,eu,b\n8,1700000000123,eu,c\n"),
                   "eu#7 f:v=a @2000000\neu#7 f:v=b @1700000000000000\n"
                   "eu#8 f:v=c @1700000000123000\n");
  ASSERT_CONTAINS(from_csv("region,truck,at,v\ne#u,7,1700000000,a\n"),
                  "two keys could be confused");
  ASSERT_CONTAINS(from_csv("region,truck,at,v\neu,7,45000,a\n"), "line 2: '45000' is not a time");
}

START_TEST(json_values_keep_their_spelling) {
  ck_assert_str_eq(
      from_json("\xef\xbb\xbf{\"id\":18446744073709551615,\"p\": 19.90 ,\"no\":null}\r\n"
                "\n { \"t\\u00e9\" : \"a\\n\\ud83d\\ude42\\u0000\", \"id\":\"é\","
                "\"n\":{\"x\": [1, \"}\"]},\"b\":true,\"s\":\"null\",\"z\":0}"),
      "18446744073709551615 f:p=19.90\né f:té=a\\n🙂\\x00\né f:n={\"x\": [1, \"}\"]}\n"
      "é f:b=true\né f:s=null\né f:z=0\n");
}

START_TEST(bad_json_names_the_line_and_writes_nothing) {
  const char *const cases[][2] = {
      {"[{\"id\":1}]", "a JSON array"},
      {"{", "each object takes one line"},
      {"{\"id\":1,}", "a name in double"},
      {"{\"id\":1} x", "the end of the line"},
      {"{\"id\":01}", "not JSON"},
      {"{\"id\":\"a\tb\"}", "not JSON"},
      {"{\"a\":1}", "the key 'id' is missing"},
      {"{\"id\":\"\xff\"}", "not UTF-8"},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    text.size = 0;
    buffer_printf(&text, "{\"id\":1,\"a\":2}\n\n%s\n", cases[i][0]);
    const char *result = from_json(buffer_string(&text));
    ck_assert_ptr_eq(strstr(result, "! nothing was imported: input: line 3: "), result);
    ASSERT_CONTAINS(result, cases[i][1]);
  }
  text.size = 0;
  buffer_printf(&text, "{\"id\":");
  append_repeated(&text, "[", MIB);
  ASSERT_CONTAINS(from_json(buffer_string(&text)), "maximum parsing depth");
}

START_TEST(exported_cells_are_read) {
  settings = test_settings(NULL);
  ck_assert_str_eq(from_json("{\"row_base64\":\"/wA=\",\"family\":\"f\",\"qualifier\":\"\","
                             "\"timestamp\":0,\"value\":\"v\"}"),
                   "\\xff\\x00 f:=v @0\n");
  ASSERT_CONTAINS(from_json("{\"id\":1}"), "needs --key and --family");
  ASSERT_CONTAINS(from_json("{\"row\":\"r\",\"family\":\"g\",\"qualifier\":\"\",\"value\":\"\"}"),
                  "no family 'g'");
}

// Every third parcel is far slower to parse than the others.
START_TEST(rows_keep_their_order_and_a_late_fault_says_how_far_it_got) {
  buffer expected = {0};
  int lines = 0;
  for (; text.size < 6 * MIB; lines++) {
    bool is_slow = text.size / PARCEL_BYTES % 3 == 0;
    buffer_printf(&text, "{\"id\":%d,\"v\":\"%s\"%*s}\n", lines + 1, is_slow ? "\\u0078" : "x",
                  is_slow ? 50 : 2000, "");
    buffer_printf(&expected, "%d f:v=x\n", lines + 1);
  }
  ck_assert(strcmp(from_json(buffer_string(&text)), buffer_string(&expected)) == 0);
  buffer_printf(&text, "oops\n");
  const char *message = strchr(from_json(buffer_string(&text)), '!');
  expected.size = 0;
  buffer_printf(&expected, "line %d: expected a JSON object", lines + 1);
  ASSERT_CONTAINS(message, "! stopped after ");
  ASSERT_CONTAINS(message, buffer_string(&expected));
  buffer_free(&expected);
}

static int64_t clock_for(const stele_schema *schema, uint64_t fingerprint, int64_t now_us) {
  int64_t timestamp_us = 0;
  ASSERT_OK(import_clock_read(schema, fingerprint, now_us, &timestamp_us));
  return timestamp_us;
}

START_TEST(the_same_input_keeps_its_timestamp_unless_that_has_expired) {
  setenv("XDG_STATE_HOME", test_path("state"), 1);
  stele_family family = {.gc = {.kind = STELE_GC_MAX_AGE, .max_age_us = STELE_HOUR}};
  stele_schema table = {.id = 1, .families = &family, .family_count = 1}, other = {.id = 2};
  int64_t start_us = stele_now(), soon_us = start_us + STELE_MINUTE,
          late_us = start_us + STELE_HOUR;
  ck_assert_int_eq(clock_for(&table, 7, start_us), start_us);
  ck_assert_int_eq(clock_for(&table, 8, soon_us), soon_us);
  ck_assert_int_eq(clock_for(&other, 7, soon_us), soon_us);
  ck_assert_int_eq(clock_for(&table, 7, soon_us), start_us);
  ck_assert_int_eq(clock_for(&table, 7, late_us), late_us);
}

void add_tests(TCase *tests) {
  tcase_add_checked_fixture(tests, use_key_id, NULL);
  tcase_add_test(tests, a_csv_as_people_save_it_imports_like_the_clean_one);
  tcase_add_test(tests, names_keep_their_case_unless_the_key_or_the_table_says_otherwise);
  tcase_add_test(tests, a_bad_csv_names_the_line_and_writes_nothing);
  tcase_add_test(tests, keys_join_and_times_come_from_a_column);
  tcase_add_test(tests, json_values_keep_their_spelling);
  tcase_add_test(tests, bad_json_names_the_line_and_writes_nothing);
  tcase_add_test(tests, exported_cells_are_read);
  tcase_add_test(tests, rows_keep_their_order_and_a_late_fault_says_how_far_it_got);
  tcase_add_test(tests, the_same_input_keeps_its_timestamp_unless_that_has_expired);
}
