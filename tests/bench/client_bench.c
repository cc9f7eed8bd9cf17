// What libstele itself costs: its calls against a server, in a child process, that does no work.
//
//   stele-client-bench [SECONDS_EACH]
#include "client/examples/example.h"
#include "common/base/thread.h"
#include "common/model/cell_block.h"
#include "common/rpc/server.h"
#include "common/wire/catalog_wire.h"
#include "common/wire/operation_wire.h"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { IN_FLIGHT = 256, ADDRESS_BYTES = 64 };

static const uint8_t value[1000];
static cell_block_writer canned_row;

static void received(void *call, const bytes *message) {
  if (!message) {
    rpc_finish(call, NULL);
    return;
  }
  decoder in = decoder_of(*message);
  buffer reply = {0};
  for (bytes element; stream_next_element(&in, &element); reply.size = 0) {
    uint64_t space[256], tag;
    arena pool = arena_over(space, sizeof space);
    operation request;
    INVARIANT(!operation_decode(&pool, element, &tag, &request));
    operation_result result = {0};
    if (request.kind == OPERATION_READ) result.cells = buffer_bytes(&canned_row.out);
    result_encode(&reply, tag, NULL, &result);
    rpc_stream_write(rpc_call_stream(call), buffer_bytes(&reply));
    arena_free(&pool);
  }
  buffer_free(&reply);
  rpc_receive(call, received, call);
}

static void stream_began(void *context, rpc_call *call) {
  (void)context;
  rpc_receive(call, received, call);
}

static void locate(void *address, rpc_call *call, bytes request) {
  (void)request;
  Stele__V1__LocateResponse__Tablet whole = STELE__V1__LOCATE_RESPONSE__TABLET__INIT;
  whole.id = 1;
  whole.address = address;
  Stele__V1__LocateResponse response = STELE__V1__LOCATE_RESPONSE__INIT;
  response.n_tablets = 1;
  response.tablets = (Stele__V1__LocateResponse__Tablet *[]){&whole};
  rpc_reply(call, &response.base);
}

// Sends its address to the parent, and serves until that hangs up.
[[noreturn]] static void serve(int parent) {
  cell_block_add(&canned_row,
                 &(cell){LITERAL("row"), LITERAL("f"), .value = {value, sizeof value}});
  cell_block_end_row(&canned_row);
  rpc_server *server;
  INVARIANT(!rpc_server_open("127.0.0.1:0", NULL, &server));
  char address[ADDRESS_BYTES] = "";
  snprintf(address, sizeof address, "%s", rpc_server_address(server));
  rpc_server_add(server, LOCATE_METHOD, locate, address);
  rpc_server_add_stream(server, EXECUTE_METHOD, stream_began, NULL);
  rpc_server_start(server);
  INVARIANT(write(parent, address, sizeof address) == sizeof address);
  _Exit((int)read(parent, &(char){0}, 1));
}

static stele_table *table;
static atomic_bool stopping;
static atomic_size_t completed, in_flight;
static event drained;

static void start_get(void);

static void got(void *context, stele_error *error, const stele_row *row) {
  (void)context;
  check(error);
  INVARIANT(row->cell_count == 1);
  completed++;
  if (!stopping) {
    start_get();
  } else if (--in_flight == 0) {
    event_set(&drained);
  }
}

static void start_get(void) {
  stele_get_async(table, stele_text("user000000012345"), NULL, NULL, got, NULL);
}

static void asynchronous_gets(int64_t end_us) {
  in_flight = IN_FLIGHT;
  for (int i = 0; i < IN_FLIGHT; i++) start_get();
  sleep_us(end_us - steady_time_us());
  stopping = true;
  event_wait(&drained, NO_DEADLINE);
}

static void blocking_gets(int64_t end_us) {
  for (; steady_time_us() < end_us; completed++) {
    stele_row *row;
    check(stele_get(table, stele_text("user000000012345"), NULL, NULL, &row));
    stele_free(row);
  }
}

static void batched_writes(int64_t end_us) {
  stele_batch *batch = stele_batch_open(table, NULL);
  stele_mutation *changes = stele_mutation_new(stele_text(""));
  for (uint64_t key = 0; key % 64 || steady_time_us() < end_us; key++, completed++) {
    stele_mutation_reset(changes, (stele_bytes){&key, sizeof key});
    stele_mutation_set(changes, "f", stele_text("q"), (stele_bytes){value, sizeof value});
    stele_batch_add(batch, changes, key);
  }
  stele_mutation_free(changes);
  check(stele_batch_close(batch));
}

static void measure(const char *name, void (*run)(int64_t end_us), double seconds) {
  completed = 0;
  clock_t cpu_start = clock();
  int64_t start_us = steady_time_us();
  run(start_us + (int64_t)(seconds * SECOND_US));
  double count = (double)completed;
  printf("%-28s %9.0f a second  %6.2f us of client CPU each\n", name,
         count * SECOND_US / (double)(steady_time_us() - start_us),
         (double)(clock() - cpu_start) * SECOND_US / CLOCKS_PER_SEC / count);
}

int main(int argc, char **argv) {
  double seconds = argc > 1 ? strtod(argv[1], NULL) : 3;
  int ends[2];
  INVARIANT(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0);
  pid_t child = fork();
  INVARIANT(child >= 0);
  close(ends[child == 0]);
  if (child == 0) serve(ends[0]);

  char address[ADDRESS_BYTES];
  INVARIANT(read(ends[1], address, sizeof address) == sizeof address);
  stele_client *client;
  check(stele_client_open(&(stele_client_options){.servers = address}, &client));
  table = stele_client_table(client, "t");
  measure("1 KB gets, 256 in flight", asynchronous_gets, seconds);
  measure("1 KB gets, one at a time", blocking_gets, seconds);
  measure("1 KB writes, in a batch", batched_writes, seconds);
  stele_client_close(client);
  close(ends[1]);
  waitpid(child, NULL, 0);
}
