// SSTables as they are stored: their layout, their compression, and damage to them.
#include "common/base/random.h"
#include "rig.h"
#include "tabletserver/lsm/bloom.h"
#include "tabletserver/lsm/sstable_writer.h"

#include <stdio.h>

START_TEST(a_block_has_the_documented_layout) {
  block_builder builder = {0};
  record added = {LITERAL("r"), {7, ENTRY_CELL, LITERAL("q"), 0x0102}, 300, LITERAL("v")};
  block_builder_add(&builder, &added);
  added.key.timestamp_us = 1;
  block_builder_add(&builder, &added);
  ASSERT_BYTES(buffer_bytes(&builder.out), LITERAL("\x0d\1r\7\1q\2\1\0\0\0\0\0\0\xac\2\1v"
                                                   "\1\1\0\0\0\0\0\0\0\xac\2\1v"));
  block_shape shape = block_builder_finish(&builder);
  uint64_t tables[16];
  record_block parsed;
  ck_assert(block_parse(&parsed, builder.out.data, shape, BLOCK_OF_DATA, tables));
  while (shape.raw_bytes-- > 0)
    ck_assert(!block_parse(&parsed, builder.out.data, shape, BLOCK_OF_DATA, tables));
  buffer_free(&builder.out);
}

START_TEST(a_bloom_filter_passes_its_keys_and_few_others) {
  enum { KEYS = 20000 };
  static uint64_t hashes[KEYS];
  rng source = {test_seed()};
  for (size_t i = 0; i < KEYS; i++) hashes[i] = rng_next(&source);
  buffer filter = {0};
  bloom_build(hashes, KEYS, &filter);
  size_t present = 0, absent = 0;
  for (size_t i = 0; i < KEYS; i++) {
    present += bloom_may_hold(buffer_bytes(&filter), hashes[i]);
    absent += bloom_may_hold(buffer_bytes(&filter), rng_next(&source));
  }
  ck_assert_uint_eq(present, KEYS);
  ck_assert_uint_lt(absent, KEYS / 100);
  buffer_free(&filter);
}

// Rows that resemble one another, though none repeats itself: only a dictionary can shrink them.
START_TEST(zstd_trains_a_dictionary) {
  rig *test = rig_new(true, 64 * MIB);
  test->groups[0].compression = COMPRESSION_ZSTD;
  rig_set_schema(test);
  char row[16], value[1100] = {0};
  for (uint64_t i = 0; i < 1000; i++) {
    rng source = {i % 3};
    for (size_t at = 0; at + 1 < sizeof value; at++)
      value[at] = (char)(1 + rng_below(&source, 255));
    snprintf(row, sizeof row, "%03d", (int)i);
    rig_put(test, row, 1, "", 1, value);
  }
  const char *cells = rig_read(test, rig_everything(ALL_ROWS));
  rig_restart(test);
  ck_assert_uint_lt(rig_stored_bytes(test), 1000 * sizeof value / 5);
  ck_assert(strcmp(rig_read(test, rig_everything(ALL_ROWS)), cells) == 0);
  ASSERT_OK(lsm_tree_verify(test->main.tree));
  rig_free(test);
}

static manifest small_file(rig *test, compression method) {
  test->groups[0] = (locality_group){0, "g", method, .block_bytes = 100};
  rig_set_schema(test);
  for (int i = 0; i < 8; i++)
    rig_put(test, (char[]){(char)('a' + i), 0}, 1, "q", 1,
            "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa");
  return rig_close(test, &test->main);
}

static status *open_and_read(rig *test, const manifest *contents) {
  rig_restart_engine(test);
  TRY(rig_open(test, &test->main, ALL_ROWS, contents));
  status *failure = rig_try_read(test, rig_everything(ALL_ROWS), NULL);
  lsm_tree_close(test->main.tree);
  test->main.tree = NULL;
  return failure;
}

START_TEST(damage_to_any_byte_is_data_loss_that_names_the_file) {
  rig *test = rig_new(true, 64 * MIB);
  manifest contents = small_file(test, (compression)_i);
  const char *name = contents.files[0].name;
  for (uint64_t offset = 0; offset < contents.files[0].bytes; offset++) {
    simulated_disk_corrupt(test->disk, name, offset);
    ASSERT_FAILS(open_and_read(test, &contents), STATUS_DATA_LOSS, name);
    simulated_disk_corrupt(test->disk, name, offset);
  }
  ASSERT_OK(open_and_read(test, &contents));
  rig_free(test);
}

static status *open_as_file(rig *test, const char *name, bytes stored) {
  if (stored.data) ASSERT_OK(store_write_blob(test->storage, name, stored));
  return open_and_read(test, &(manifest){&(file_ref){.name = name}, .file_count = 1});
}

START_TEST(a_missing_cut_spliced_or_newer_file_is_refused) {
  rig *test = rig_new(true, 64 * MIB);
  buffer stored = {0}, twin = {0};
  manifest contents = small_file(test, COMPRESSION_NONE);
  ASSERT_OK(store_read_blob(test->storage, contents.files[0].name, &stored));
  ASSERT_OK(rig_open(test, &test->main, ALL_ROWS, &(manifest){0}));
  ASSERT_OK(
      store_read_blob(test->storage, small_file(test, COMPRESSION_NONE).files[0].name, &twin));

  ASSERT_FAILS(open_as_file(test, "missing", NO_BYTES), STATUS_DATA_LOSS, "missing");
  ASSERT_FAILS(open_as_file(test, "stub", bytes_of(stored.data, 9)), STATUS_DATA_LOSS, "stub");
  ASSERT_FAILS(open_as_file(test, "cut", bytes_of(stored.data, stored.size - 1)), STATUS_DATA_LOSS,
               "cut");
  memcpy(twin.data, stored.data, stored.size - SSTABLE_FOOTER_BYTES);
  ASSERT_FAILS(open_as_file(test, "spliced", buffer_bytes(&twin)), STATUS_DATA_LOSS, "checksum");

  sstable_footer footer;
  stored.size -= SSTABLE_FOOTER_BYTES;
  ck_assert(sstable_footer_decode(stored.data + stored.size, &footer));
  footer.version++;
  sstable_footer_encode(&footer, &stored);
  ASSERT_FAILS(open_as_file(test, "newer", buffer_bytes(&stored)), STATUS_FAILED_PRECONDITION,
               "format version 2");
  buffer_free(&stored);
  buffer_free(&twin);
  rig_free(test);
}

// Sound checksums do not make a file sound. Such a one would send a reverse scan in circles.
START_TEST(records_out_of_order_are_refused_within_a_block_and_across_blocks) {
  rig *test = rig_new(true, 64 * MIB);
  rig_close(test, &test->main);
  schema *table = rig_schema(test);
  sstable_writer *writer;
  ASSERT_OK(
      sstable_writer_open(test->storage, "unsorted", &(sstable_options){.table = table}, &writer));
  static const uint8_t value[2 * KIB];
  for (const char *name = "acbd"; *name; name++) {
    record added = {
        LITERAL("r"), {1, ENTRY_CELL, bytes_of(name, 1), 1}, 1, bytes_of(value, _i ? 600 : 1)};
    ASSERT_OK(sstable_writer_add(writer, &added));
  }
  ASSERT_OK(sstable_writer_finish(writer));
  ASSERT_FAILS(open_as_file(test, "unsorted", NO_BYTES), STATUS_DATA_LOSS, "malformed");
  schema_release(table);
  rig_free(test);
}

START_TEST(verifying_sees_damage_behind_the_cache) {
  rig *test = rig_new(true, 64 * MIB);
  rig_fill(test, 0, 50, 1, 100);
  rig_flush(test);
  rig_read(test, rig_everything(ALL_ROWS));
  ASSERT_OK(lsm_tree_verify(test->main.tree));
  simulated_disk_corrupt(test->disk, SSTABLE_SUFFIX, 3000);
  ASSERT_FAILS(lsm_tree_verify(test->main.tree), STATUS_DATA_LOSS, rig_file_name(test, 0));
  rig_free(test);
}

START_TEST(a_failure_at_any_step_of_a_rewrite_loses_nothing) {
  for (uint64_t skip = 0;; skip++) {
    rig *test = rig_new(true, 64 * MIB);
    test->families[1].group_id = 1;
    rig_set_schema(test);
    rig_put(test, "r", 1, "q", 1, "a");
    rig_flush(test);
    rig_put(test, "r", 2, "q", 1, "b");
    size_t fault = simulated_disk_arm(test->disk, (disk_fault){DISK_FAIL, .skip = skip});
    status_free(status_first(lsm_tree_flush(test->main.tree), lsm_tree_compact(test->main.tree)));
    bool struck = simulated_disk_struck(test->disk, fault);
    simulated_disk_resume(test->disk, fault);
    rig_restart(test);
    ASSERT_CELLS(test, "r/1:q@1=a r/2:q@1=b ");
    rig_free(test);
    if (struck) continue;
    ck_assert_uint_gt(skip, 10);
    return;
  }
}

void add_tests(TCase *tests) {
  tcase_add_test(tests, a_block_has_the_documented_layout);
  tcase_add_test(tests, a_bloom_filter_passes_its_keys_and_few_others);
  tcase_add_test(tests, zstd_trains_a_dictionary);
  tcase_add_loop_test(tests, damage_to_any_byte_is_data_loss_that_names_the_file, 0, 3);
  tcase_add_test(tests, a_missing_cut_spliced_or_newer_file_is_refused);
  tcase_add_loop_test(tests, records_out_of_order_are_refused_within_a_block_and_across_blocks, 0,
                      2);
  tcase_add_test(tests, verifying_sees_damage_behind_the_cache);
  tcase_add_test(tests, a_failure_at_any_step_of_a_rewrite_loses_nothing);
}
