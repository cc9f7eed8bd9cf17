// One increment, sent again by hand after its tablet has been through each kind of upheaval.
#include "common/base/thread.h"
#include "common/model/cell_block.h"
#include "common/rpc/client.h"
#include "common/wire/operation_wire.h"
#include "local_cluster.h"

typedef struct exchange {
  event answered;
  uint64_t total;
} exchange;

static void on_results(void *context, bytes message) {
  exchange *self = context;
  decoder in = decoder_of(message);
  bytes element;
  ck_assert(stream_next_element(&in, &element));
  arena pool = {0};
  uint64_t tag;
  operation_result result;
  status *failure = result_decode(&pool, element, &tag, &result);
  if (!failure) {
    cell_block_reader cells = cell_block_read(result.cells);
    ck_assert(cell_block_next(&cells));
    self->total = load_big_u64(cells.current.value.data);
  }
  status_free(failure);
  arena_free(&pool);
  event_set(&self->answered);
}

static void on_end(void *context, status *reason) {
  exchange *self = context;
  status_free(reason);
  event_set(&self->answered);
}

// The row is in the table's first tablet. Gives 0 unless a server serves it.
static uint64_t try_increment(local_cluster *cluster, uint64_t sequence) {
  int owner = cluster_owner(cluster, "a");
  stele_tablet *tablets = NULL;
  size_t count;
  SUCCEEDS(stele_table_tablets(cluster->table, NULL, &tablets, &count));
  mutation step = {.kind = MUTATION_INCREMENT, .family = LITERAL("a"), .amount = 1};
  operation request = {
      .kind = OPERATION_WRITE,
      .tablet_id = tablets[0].id,
      .write = {.row = LITERAL("a"), .mutations = {&step, 1}, .id = {7, sequence, 1}}};
  stele_free(tablets);
  buffer encoded = {0};
  operation_encode(&encoded, 1, &request);

  exchange self = {0};
  rpc_client *client = rpc_client_new(NULL);
  rpc_stream *stream = rpc_stream_open(client, cluster->members[owner].address, EXECUTE_METHOD,
                                       (rpc_stream_events){NULL, on_results, on_end, &self});
  rpc_stream_write(stream, buffer_bytes(&encoded));
  event_wait(&self.answered, NO_DEADLINE);
  rpc_stream_close(stream);
  rpc_client_free(client);
  buffer_free(&encoded);
  return self.total;
}

static void assert_total(local_cluster *cluster, uint64_t sequence, uint64_t expected) {
  uint64_t total;
  WAIT_UNTIL((total = try_increment(cluster, sequence)) != 0);
  ck_assert_uint_eq(total, expected);
}

static void crash_owner(local_cluster *cluster) {
  cluster_kill(cluster, cluster_owner(cluster, "a"));
  cluster_revive(cluster);
}

START_TEST(a_repeated_write_gets_its_first_answer) {
  local_cluster *cluster = cluster_start(test_seed());
  cluster_create_table(cluster);
  assert_total(cluster, 1, 1);
  assert_total(cluster, 1, 1);

  crash_owner(cluster);
  assert_total(cluster, 1, 1);
  SUCCEEDS(stele_table_flush(cluster->table, NULL));
  crash_owner(cluster);
  assert_total(cluster, 1, 1);

  assert_total(cluster, 2, 2);
  int other = FIRST_SERVER + SECOND_SERVER - cluster_owner(cluster, "a");
  ck_assert(tablet_server_await_master(cluster->members[other].tablets, deadline_after(MINUTE_US)));
  SUCCEEDS(
      stele_table_move(cluster->table, stele_text("a"), cluster->members[other].address, NULL));
  assert_total(cluster, 2, 2);
  SUCCEEDS(stele_table_split(cluster->table, stele_text("g"), NULL));
  assert_total(cluster, 2, 2);
  SUCCEEDS(stele_table_merge(cluster->table, stele_text("g"), NULL));
  assert_total(cluster, 1, 1);
  assert_total(cluster, 3, 3);
  cluster_free(cluster);
}

void add_tests(TCase *tests) {
  tcase_add_test(tests, a_repeated_write_gets_its_first_answer);
}
