// The stored catalog, under crashes, rivals and a full disk.
#include "common/base/thread.h"
#include "master/catalog_journal.h"
#include "master/catalog_record.h"
#include "tests/support/simulated_disk.h"
#include "tests/support/testing.h"

// One master's hold on the catalog. Its changes are the request ids 1, 2, 3 and so on.
typedef struct term {
  simulated_process *process;
  store *storage;
  catalog_journal *journal;
  catalog *state;
  atomic_bool deposed;
  status *outcome; // Of what ran on a thread.
  event done;
} term;

static simulated_disk *disk;

static void set_up(void) {
  disk = simulated_disk_new(test_seed());
}

static void tear_down(void) {
  simulated_disk_free(disk);
}

static bool has_mandate(void *self) {
  return !((term *)self)->deposed;
}

static term *term_new(void) {
  term *self = NEW(term);
  self->process = simulated_process_new(disk);
  ASSERT_OK(simulated_store_open(self->process, &self->storage));
  return self;
}

static status *take_over(term *self) {
  return catalog_journal_open(self->storage, has_mandate, self, &self->journal, &self->state);
}

static term *term_begin(void) {
  term *self = term_new();
  ASSERT_OK(take_over(self));
  return self;
}

static void term_end(term *self) {
  catalog_journal_close(self->journal);
  catalog_free(self->state);
  store_close(self->storage);
  status_free(self->outcome);
  free(self);
}

static status *change(term *self) {
  buffer record = {0};
  record_request(&record, self->state->request_count + 1);
  status *failure = catalog_journal_write(self->journal, self->state, buffer_bytes(&record));
  buffer_free(&record);
  return failure;
}

static status *prune(term *self) {
  return catalog_journal_prune(self->storage, catalog_journal_generation(self->journal));
}

static status *roll_and_prune(term *self) {
  TRY(catalog_journal_roll(self->journal, self->state));
  return prune(self);
}

// Returns how many changes the next master finds.
static uint64_t recover(void) {
  term *next = term_begin();
  uint64_t count = next->state->request_count;
  for (uint64_t id = 1; id <= count; id++) ck_assert(catalog_remembers_request(next->state, id));
  term_end(next);
  return count;
}

static size_t count_journals(const term *self) {
  string_list names = {0};
  ASSERT_OK(store_list_journals(self->storage, &names));
  size_t count = names.count;
  string_list_free(&names);
  return count;
}

static status *live_a_term(term *self) {
  TRY(take_over(self));
  TRY(change(self));
  TRY(prune(self));
  TRY(change(self));
  TRY(roll_and_prune(self));
  return change(self);
}

static const disk_fault_effect effects[] = {DISK_FAIL, DISK_CRASH, DISK_POWER_CUT};

START_TEST(a_fault_at_any_step_loses_no_acknowledged_change) {
  bool first_master = _i % 2;
  uint64_t skip = 0;
  for (bool struck = true; struck; skip++) {
    simulated_disk_free(disk);
    disk = simulated_disk_new(test_seed() + skip);
    term *earlier = first_master ? NULL : term_begin();
    if (earlier) ASSERT_OK(change(earlier));

    term *self = term_new();
    disk_fault fault = {.effect = effects[_i / 2], .process = self->process, .skip = skip};
    fault.calls = fault.effect == DISK_FAIL ? 0 : CALL_CHANGES;
    size_t armed = simulated_disk_arm(disk, fault);
    status_free(live_a_term(self));
    struck = simulated_disk_struck(disk, armed);
    simulated_disk_resume(disk, armed);

    uint64_t acknowledged = self->state ? self->state->request_count : !first_master;
    uint64_t found = recover();
    ck_assert_msg(found == acknowledged || found == acknowledged + 1, "at call %d", (int)skip);
    simulated_disk_cut_power(disk);
    ck_assert_uint_eq(recover(), found);
    term_end(self);
    if (earlier) term_end(earlier);
  }
  ck_assert_uint_gt(skip, 20);
}

START_TEST(a_deposed_master_cannot_write_even_after_its_journal_is_deleted) {
  term *old = term_begin();
  ASSERT_OK(change(old));
  term *successor = term_begin();
  ASSERT_OK(change(successor));
  ASSERT_OK(roll_and_prune(successor));
  ck_assert_uint_eq(count_journals(successor), 1);

  // The name of the old master's next generation is free again.
  ASSERT_FAILS(_i ? catalog_journal_roll(old->journal, old->state) : change(old), STATUS_FENCED,
               "");
  ASSERT_FAILS(catalog_journal_check(old->journal), STATUS_FENCED, "");
  ASSERT_OK(change(successor));
  ck_assert_uint_eq(recover(), 3);
  term_end(old);
  term_end(successor);
}

static void live_on_thread(void *argument) {
  term *self = argument;
  self->outcome = live_a_term(self);
  event_set(&self->done);
}

// The sleeper wakes to find that its successor has been through generations, and deleted them.
START_TEST(a_master_paused_at_any_step_cannot_fork_history) {
  bool first_master = _i % 2;
  int rolls = _i / 2;
  uint64_t skip = 0;
  for (bool struck = true; struck; skip++) {
    simulated_disk_free(disk);
    disk = simulated_disk_new(test_seed() + skip);
    if (!first_master) term_end(term_begin());
    term *sleeper = term_new();
    size_t pause = simulated_disk_arm(
        disk, (disk_fault){.effect = DISK_PAUSE, .process = sleeper->process, .skip = skip});
    pthread_t thread = thread_start("sleeper", live_on_thread, sleeper);
    while (!(struck = simulated_disk_struck(disk, pause)) &&
           !event_wait(&sleeper->done, deadline_after(100))) {
    }
    sleeper->deposed = true;

    term *successor = term_begin();
    uint64_t inherited = successor->state->request_count;
    for (int i = 0; i < 5; i++) ASSERT_OK(change(successor));
    ASSERT_OK(prune(successor));
    for (int i = 0; i < rolls; i++) ASSERT_OK(roll_and_prune(successor));
    simulated_disk_resume(disk, pause);
    thread_join(thread);

    ck_assert_msg(!status_is(sleeper->outcome, STATUS_DATA_LOSS), "%s at call %d",
                  status_message(sleeper->outcome), (int)skip);
    if (sleeper->state) ck_assert_uint_le(sleeper->state->request_count, inherited);
    ASSERT_OK(change(successor));
    ck_assert_uint_eq(recover(), inherited + 6);
    term_end(sleeper);
    term_end(successor);
  }
  ck_assert_uint_gt(skip, 20);
}

static status *write_bulky_server(term *self) {
  char address[8 * KIB] = {0};
  memset(address, 'x', sizeof address - 1);
  buffer record = {0};
  record_server(&record, (server_record){.name = "server-1", .address = address});
  status *failure = catalog_journal_write(self->journal, self->state, buffer_bytes(&record));
  buffer_free(&record);
  return failure;
}

START_TEST(the_journal_does_not_grow_without_bound) {
  term *self = term_begin();
  for (int i = 0; i < 500; i++) {
    ASSERT_OK(write_bulky_server(self));
    if (catalog_journal_is_long(self->journal)) ASSERT_OK(roll_and_prune(self));
  }
  ck_assert_uint_eq(catalog_journal_generation(self->journal), 4);
  ck_assert_uint_lt(simulated_disk_usage(disk, "catalog-").bytes, 2 * MIB);
  term_end(self);
}

START_TEST(a_full_disk_fails_a_change_and_then_clears) {
  term *self = term_begin();
  simulated_disk_set_free_bytes(disk, 0);
  status *failure;
  while (!(failure = write_bulky_server(self))) {
  }
  ASSERT_FAILS(failure, STATUS_RESOURCE_EXHAUSTED, "");
  ASSERT_FAILS(catalog_journal_roll(self->journal, self->state), STATUS_RESOURCE_EXHAUSTED, "");
  simulated_disk_set_free_bytes(disk, UINT64_MAX / 2);
  ASSERT_OK(change(self));
  if (_i) ASSERT_OK(roll_and_prune(self));
  ASSERT_OK(change(self));
  ck_assert_uint_eq(recover(), 2);
  term_end(self);
}

START_TEST(a_lost_catalog_is_never_taken_for_an_empty_one) {
  term_end(term_begin());
  term *self = term_begin();
  ASSERT_OK(prune(self));
  ASSERT_OK(store_write_blob(self->storage, "data" SSTABLE_SUFFIX, LITERAL("rows")));
  ASSERT_OK(store_delete_journal(self->storage, "catalog-00000000000000000002"));
  for (int attempt = 0; attempt < 2; attempt++) {
    term *next = term_new();
    ASSERT_FAILS(take_over(next), STATUS_DATA_LOSS, "no catalog");
    term_end(next);
  }
  term_end(self);
}

START_TEST(a_record_of_a_newer_format_or_a_senseless_one_is_refused) {
  term *self = term_begin();
  journal *writer;
  ASSERT_OK(journal_create(self->storage, "catalog-00000000000000000002", &writer));
  buffer record = {0};
  record_dropped_tablet(&record, 5);
  record.data[0] += _i;
  ASSERT_OK(journal_append(writer, buffer_bytes(&record)));
  buffer_free(&record);
  journal_close(writer);
  term *next = term_new();
  ASSERT_FAILS(take_over(next), _i ? STATUS_FAILED_PRECONDITION : STATUS_DATA_LOSS,
               _i ? "newer version" : "catalog-00000000000000000002");
  term_end(next);
  term_end(self);
}

void add_tests(TCase *tests) {
  tcase_add_checked_fixture(tests, set_up, tear_down);
  tcase_add_loop_test(tests, a_fault_at_any_step_loses_no_acknowledged_change, 0, 6);
  tcase_add_loop_test(tests, a_deposed_master_cannot_write_even_after_its_journal_is_deleted, 0, 2);
  tcase_add_loop_test(tests, a_master_paused_at_any_step_cannot_fork_history, 0, 6);
  tcase_add_test(tests, the_journal_does_not_grow_without_bound);
  tcase_add_loop_test(tests, a_full_disk_fails_a_change_and_then_clears, 0, 2);
  tcase_add_test(tests, a_lost_catalog_is_never_taken_for_an_empty_one);
  tcase_add_loop_test(tests, a_record_of_a_newer_format_or_a_senseless_one_is_refused, 0, 2);
}
