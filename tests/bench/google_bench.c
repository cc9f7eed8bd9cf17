// What a call of Google's API costs a server, against an empty gRPC call to the same server.
//
//   stele-google-bench ADDR PID    # a running server, and its process id
#include "common/base/random.h"
#include "common/base/thread.h"
#include "common/rpc/client.h"
#include "tabletserver/google/data_wire.h"
#include "tabletserver/google/table_wire.h"

#include <stdio.h>
#include <time.h>

#define INSTANCE "projects/bench/instances/google"
#define TABLE INSTANCE "/tables/t"

enum { ROWS = 10000, VALUE_BYTES = 1000, IN_FLIGHT = 64, CALLS = 50000, ROUNDS = 7 };

typedef struct workload {
  const char *name, *method;
  size_t min_reply_bytes;
  buffer requests[ROWS];
  double cpu_us[ROUNDS]; // The server's, for each call.
} workload;

typedef struct bench {
  rpc_client *client;
  const char *address;
  clockid_t server_clock;
  workload *running;
  atomic_size_t started, finished;
  event over;
} bench;

static void check(status *failure) {
  if (!failure) return;
  fprintf(stderr, "stele-google-bench: %s\n", status_message(failure));
  exit(EXIT_FAILURE);
}

static rpc_done call_done;

static void start_call(bench *run) {
  size_t number = atomic_fetch_add(&run->started, 1);
  if (number >= CALLS) return;
  bytes request = buffer_bytes(&run->running->requests[number * 7919 % ROWS]);
  rpc_start(run->client, run->address, run->running->method, request, deadline_after(MINUTE_US),
            call_done, run);
}

static void call_done(void *context, status *failure, bytes reply) {
  bench *run = context;
  check(failure);
  INVARIANT(reply.size >= run->running->min_reply_bytes);
  start_call(run);
  if (atomic_fetch_add(&run->finished, 1) + 1 == CALLS) event_set(&run->over);
}

static double server_cpu_us(const bench *run) {
  struct timespec used;
  INVARIANT(clock_gettime(run->server_clock, &used) == 0);
  return (double)used.tv_sec * 1e6 + (double)used.tv_nsec / 1e3;
}

static double measure(bench *run, workload *load) {
  run->running = load;
  run->started = run->finished = 0;
  double before_us = server_cpu_us(run);
  for (int i = 0; i < IN_FLIGHT; i++) start_call(run);
  event_wait(&run->over, NO_DEADLINE);
  return (server_cpu_us(run) - before_us) / CALLS;
}

static void administer(bench *run, arena *pool, const char *method,
                       const ProtobufCMessage *request) {
  Table *reply;
  check(rpc_invoke(run->client, run->address, method, request, deadline_after(MINUTE_US), pool,
                   ADMIN_DESCRIPTOR(table), &reply));
}

static void create_table(bench *run, arena *pool) {
  CreateTableRequest *request = message_new(pool, ADMIN_DESCRIPTOR(create_table_request));
  request->parent = INSTANCE;
  request->table_id = "t";
  Table *table = request->table = message_new(pool, ADMIN_DESCRIPTOR(table));
  table->n_column_families = 1;
  table->column_families =
      message_new_array(pool, ADMIN_DESCRIPTOR(table__column_families_entry), 1);
  table->column_families[0]->key = "f";
  administer(run, pool, TABLE_METHOD("CreateTable"), &request->base);
}

static void prepare_requests(arena *pool, workload *writes, workload *reads) {
  char key[32];
  uint64_t value[VALUE_BYTES / 8];
  MutateRowRequest *write = message_new(pool, DATA_DESCRIPTOR(mutate_row_request));
  write->n_mutations = 1;
  write->mutations = message_new_array(pool, DATA_DESCRIPTOR(mutation), 1);
  write->mutations[0]->mutation_case = DATA_CONSTANT(MUTATION__MUTATION_SET_CELL);
  write->mutations[0]->set_cell = message_new(pool, DATA_DESCRIPTOR(mutation__set_cell));
  write->mutations[0]->set_cell->family_name = "f";
  write->mutations[0]->set_cell->value = bytes_to_wire(bytes_of(value, sizeof value));
  ReadRowsRequest *read = message_new(pool, DATA_DESCRIPTOR(read_rows_request));
  read->rows = message_new(pool, DATA_DESCRIPTOR(row_set));
  read->rows->n_row_keys = read->rows_limit = 1;
  read->rows->row_keys = &write->row_key;
  read->table_name = write->table_name = TABLE;

  rng source = {1};
  for (int row = 0; row < ROWS; row++) {
    for (size_t i = 0; i < COUNT_OF(value); i++) value[i] = rng_next(&source);
    snprintf(key, sizeof key, "user%012d", row);
    write->row_key = bytes_to_wire(bytes_of_string(key));
    message_pack(&writes->requests[row], &write->base);
    message_pack(&reads->requests[row], &read->base);
  }
}

static int compare_doubles(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv) {
  static workload empty = {.name = "empty call", .method = DATA_METHOD("PingAndWarm")},
                  writes = {.name = "1 KB MutateRow", .method = DATA_METHOD("MutateRow")},
                  reads = {.name = "cached 1 KB ReadRows",
                           .method = DATA_METHOD("ReadRows"),
                           .min_reply_bytes = VALUE_BYTES};
  bench run = {0};
  if (argc != 3 || clock_getcpuclockid(atoi(argv[2]), &run.server_clock) != 0) {
    fprintf(stderr, "usage: stele-google-bench ADDR PID\n");
    return 2;
  }
  run.address = argv[1];
  run.client = rpc_client_new(NULL);
  arena pool = {0};
  create_table(&run, &pool);
  prepare_requests(&pool, &writes, &reads);

  // The writes come first, so that no read pays for them.
  for (int round = 0; round < ROUNDS; round++) writes.cpu_us[round] = measure(&run, &writes);
  for (int round = 0; round < ROUNDS; round++) {
    empty.cpu_us[round] = measure(&run, &empty);
    reads.cpu_us[round] = measure(&run, &reads);
  }
  printf("Server CPU for each call, %d in flight: median (range) of %d rounds\n", IN_FLIGHT,
         ROUNDS);
  workload *all[] = {&empty, &reads, &writes};
  for (size_t i = 0; i < COUNT_OF(all); i++) {
    double *cpu_us = all[i]->cpu_us;
    qsort(cpu_us, ROUNDS, sizeof *cpu_us, compare_doubles);
    printf("%-22s %5.1f us (%.1f-%.1f)  %.2fx\n", all[i]->name, cpu_us[ROUNDS / 2], cpu_us[0],
           cpu_us[ROUNDS - 1], cpu_us[ROUNDS / 2] / empty.cpu_us[ROUNDS / 2]);
  }

  ADMIN_TYPE(DeleteTableRequest) deletion = ADMIN_CONSTANT(DELETE_TABLE_REQUEST__INIT);
  deletion.name = TABLE;
  administer(&run, &pool, TABLE_METHOD("DeleteTable"), &deletion.base);
  arena_free(&pool);
  rpc_client_free(run.client);
  return 0;
}
