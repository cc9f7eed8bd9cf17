// The local coordinator and ZooKeeper addresses. tests/cluster/test_lease.py has ZooKeeper itself.
#include "common/base/clock.h"
#include "common/lease/local_faults.h"
#include "common/lease/zookeeper_address.h"
#include "tests/support/testing.h"

static coordinator *service;
static lease *first, *second;
static int second_changes;
static arena pool;

static void count_change(void *context) {
  (*(int *)context)++;
}

static void set_up(void) {
  service = coordinator_open_local();
  ASSERT_OK(lease_acquire(service, NO_DEADLINE, NULL, NULL, &first));
  ASSERT_OK(lease_acquire(service, NO_DEADLINE, count_change, &second_changes, &second));
}

static void tear_down(void) {
  lease_release(first);
  lease_release(second);
  coordinator_close(service);
  arena_free(&pool);
}

static size_t server_count(lease *held) {
  server_entry *servers = NULL;
  size_t count = 0;
  ASSERT_OK(lease_list_servers(held, &pool, &servers, &count));
  return count;
}

static bool wins(lease *held, const char *address) {
  bool elected = false;
  ASSERT_OK(lease_campaign(held, address, &elected));
  return elected;
}

START_TEST(a_server_is_listed_until_its_lease_is_released) {
  server_entry entry = {"a", "host:1"};
  ASSERT_OK(lease_register_server(first, entry));
  ASSERT_OK(lease_register_server(first, entry));
  ASSERT_FAILS(lease_register_server(second, entry), STATUS_ALREADY_EXISTS, "server a");
  ASSERT_FAILS(lease_register_server(second, (server_entry){"a/b", "host:1"}),
               STATUS_INVALID_ARGUMENT, "a/b");
  ck_assert_uint_eq(server_count(second), 1);
  ck_assert_int_eq(second_changes, 1);

  lease_release(first);
  first = NULL;
  ck_assert_uint_eq(server_count(second), 0);
  ck_assert_int_eq(second_changes, 2);
}

START_TEST(a_standby_wins_once_the_master_expires) {
  const char *address = NULL;
  ASSERT_FAILS(lease_find_master(second, &pool, &address), STATUS_NOT_FOUND, "no master");
  ck_assert(wins(first, "host:1"));
  ck_assert(!wins(second, "host:2"));

  ck_assert(local_fault_master(service, LEASE_EXPIRED));
  ck_assert(lease_is_lost(first) && !lease_is_valid(first));
  ck_assert(wins(second, "host:2"));
  ASSERT_OK(lease_find_master(second, &pool, &address));
  ck_assert_str_eq(address, "host:2");
}

START_TEST(a_holder_that_is_cut_off_learns_its_fate_on_reconnecting) {
  ASSERT_OK(lease_register_server(first, (server_entry){"a", "host:1"}));
  ck_assert(local_fault_server(service, "a", LEASE_CUT_OFF));
  ck_assert(!lease_is_valid(first));
  ck_assert_uint_eq(server_count(second), 1);
  ck_assert(local_fault_server(service, "host:1", LEASE_RECONNECTED));
  ck_assert(lease_is_valid(first));

  ck_assert(local_fault_server(service, "a", LEASE_CUT_OFF));
  ck_assert(local_fault_server(service, "a", LEASE_EXPIRED));
  ck_assert_uint_eq(server_count(second), 0);
  ck_assert(!lease_is_lost(first));
  ck_assert(local_fault_server(service, "a", LEASE_RECONNECTED));
  ck_assert(lease_is_lost(first) && !lease_is_valid(first));
}

static const struct {
  const char *text, *hosts, *root;
} GOOD_ADDRESSES[] = {
    {"zk:2181", "zk:2181", "/stele"},
    {"zk:2181/", "zk:2181", "/stele"},
    {"a:1,[::1]:65535/x/y/", "a:1,[::1]:65535", "/x/y"},
};

START_TEST(an_address_splits_into_hosts_and_root) {
  zookeeper_address address;
  ASSERT_OK(zookeeper_address_parse(GOOD_ADDRESSES[_i].text, &address));
  ck_assert_str_eq(address.hosts, GOOD_ADDRESSES[_i].hosts);
  ck_assert_str_eq(address.root, GOOD_ADDRESSES[_i].root);
  zookeeper_address_free(&address);
}

static const char *const BAD_ADDRESSES[] = {
    "",     "zk",       "zk:",      ":1",       "zk:0",   "zk:65536",    "zk:1x",
    "a:1,", "a:1, b:2", "a:1/x//y", "a:1/../x", "a:1/\n", "zk://a:2181",
};

START_TEST(a_malformed_address_is_refused) {
  coordinator *refused = NULL;
  ASSERT_FAILS(coordinator_open_zookeeper(BAD_ADDRESSES[_i], SECOND_US, NULL, &refused),
               STATUS_INVALID_ARGUMENT, "write HOST:PORT");
}

void add_tests(TCase *tests) {
  tcase_add_checked_fixture(tests, set_up, tear_down);
  tcase_add_test(tests, a_server_is_listed_until_its_lease_is_released);
  tcase_add_test(tests, a_standby_wins_once_the_master_expires);
  tcase_add_test(tests, a_holder_that_is_cut_off_learns_its_fate_on_reconnecting);
  tcase_add_loop_test(tests, an_address_splits_into_hosts_and_root, 0, COUNT_OF(GOOD_ADDRESSES));
  tcase_add_loop_test(tests, a_malformed_address_is_refused, 0, COUNT_OF(BAD_ADDRESSES));
}
