// MutateRows. A window of writes is in flight at once. Entries on one row take turns, in the order
// of the request; so that they need not wait for a sync each, a run of them goes as one write, and
// only if that is refused do they go one by one.
//
// Once an entry may have been applied, the call itself ends OK whatever else happens: after a
// failed call, clients send every entry again.
#include "common/base/map.h"
#include "common/base/thread.h"
#include "common/wire/catalog_wire.h"
#include "tabletserver/google/data_wire.h"
#include "tabletserver/google/methods.h"

#include <sys/queue.h>

enum { MAX_WRITES_IN_FLIGHT = 1024 };
#define MAX_BYTES_IN_FLIGHT (8 * MIB)
#define MAX_RUN_BYTES MIB
#define RESULT_MESSAGE_BYTES (64 * KIB)

typedef struct batch batch;

typedef struct entry {
  batch *owner;
  const write_request *request;
  size_t weight_bytes;
  bool goes_alone;
  struct entry *next_on_row;
  // In the first entry of a run in flight: the entry after the run, and the run's weight.
  struct entry *run_end;
  size_t run_bytes;
  STAILQ_ENTRY(entry) ready_link;
} entry;

struct batch {
  router *routes;
  rpc_call *call;
  call_limits limits;
  arena pool;
  const char *table;
  entry *entries;

  mutex lock;                 // Guards the rest.
  STAILQ_HEAD(, entry) ready; // Not yet sent, and first on their rows.
  size_t writes_in_flight, bytes_in_flight;
  bool is_driven; // A thread is in drive(), and will see whatever changes.
  buffer results;
  size_t result_count;
  // While every result is that the table does not exist, which is reported for the whole call.
  status *missing_table;
};

static size_t weight_of(const write_request *request) {
  size_t weight = request->row.size;
  for (size_t i = 0; i < request->mutations.count; i++) {
    const mutation *change = &request->mutations.items[i];
    weight += sizeof *change + change->qualifier.size + change->value.size;
  }
  return weight;
}

// A write has one token, and takes one reading of the server's clock.
static bool must_go_alone(const write_request *request) {
  for (size_t i = 0; i < request->mutations.count; i++) {
    if (request->mutations.items[i].timestamp_us == SERVER_TIMESTAMP) return true;
  }
  return request->idempotency_token.size > 0;
}

static void queue_entries(batch *work, const write_request *writes, size_t count) {
  work->entries = ARENA_NEW(&work->pool, entry, count);
  STAILQ_INIT(&work->ready);
  map last_on_row = {0};
  for (size_t i = 0; i < count; i++) {
    entry *next = &work->entries[i];
    *next = (entry){.owner = work,
                    .request = &writes[i],
                    .weight_bytes = weight_of(&writes[i]),
                    .goes_alone = must_go_alone(&writes[i])};
    entry *previous = map_put(&last_on_row, writes[i].row, next);
    if (previous) {
      previous->next_on_row = next;
    } else {
      STAILQ_INSERT_TAIL(&work->ready, next, ready_link);
    }
  }
  map_free(&last_on_row);
}

// A client cannot parse a message that holds a string which is not UTF-8.
static char *ascii_copy(const char *text) {
  char *copy = string_copy(text);
  for (char *at = copy; *at; at++) {
    if (*at & 0x80) *at = '?';
  }
  return copy;
}

static void append_result(buffer *out, size_t index, const status *failure) {
  Google__Rpc__Status outcome = GOOGLE__RPC__STATUS__INIT;
  if (failure) {
    outcome.code = (int32_t)public_code(failure);
    outcome.message = ascii_copy(status_message(failure));
  }
  DATA_TYPE(MutateRowsResponse__Entry) result = DATA_CONSTANT(MUTATE_ROWS_RESPONSE__ENTRY__INIT);
  result.index = (int64_t)index;
  result.status = &outcome; // Go's client needs it even for success.
  DATA_TYPE(MutateRowsResponse) response = DATA_CONSTANT(MUTATE_ROWS_RESPONSE__INIT);
  response.n_entries = 1;
  response.entries = (DATA_TYPE(MutateRowsResponse__Entry) *[]){&result};
  message_pack(out, &response.base);
  if (failure) free(outcome.message);
}

static void note_missing_table(batch *work, const status *failure) {
  if (work->result_count == 0 && status_is(failure, STATUS_NOT_FOUND)) {
    work->missing_table = table_not_found(work->table);
  }
  if (work->missing_table &&
      !strstr(status_message(failure), status_message(work->missing_table))) {
    status_free(work->missing_table);
    work->missing_table = NULL;
  }
}

static void record_result(batch *work, size_t index, const status *failure) {
  note_missing_table(work, failure);
  if (work->results.size >= RESULT_MESSAGE_BYTES) rpc_send(work->call, buffer_take(&work->results));
  append_result(&work->results, index, failure);
  work->result_count++;
}

static void finish(batch *work) {
  if (work->missing_table) {
    call_finish(work->call, work->missing_table);
    buffer_free(&work->results);
  } else {
    rpc_reply_bytes(work->call, work->results);
  }
  arena_free(&work->pool);
  free(work);
}

static entry *take_run(batch *work) {
  entry *first = STAILQ_FIRST(&work->ready);
  if (!first || work->writes_in_flight >= MAX_WRITES_IN_FLIGHT ||
      work->bytes_in_flight >= MAX_BYTES_IN_FLIGHT) {
    return NULL;
  }
  STAILQ_REMOVE_HEAD(&work->ready, ready_link);
  first->run_bytes = first->weight_bytes;
  entry *end = first->next_on_row;
  for (; end && !first->goes_alone && !end->goes_alone; end = end->next_on_row) {
    if (first->run_bytes + end->weight_bytes > MAX_RUN_BYTES) break;
    first->run_bytes += end->weight_bytes;
  }
  first->run_end = end;
  work->writes_in_flight++;
  work->bytes_in_flight += first->run_bytes;
  return first;
}

static bool is_joined(const entry *first) {
  return first->run_end != first->next_on_row;
}

static operation_done run_done;

static void send_run(batch *work, entry *first) {
  if (rpc_is_cancelled(work->call)) {
    run_done(first, status_new(STATUS_CANCELLED, "the call ended before this entry's turn"), NULL);
    return;
  }
  write_request request = *first->request;
  ARRAY(mutation) joined = {0};
  if (is_joined(first)) {
    for (const entry *member = first; member != first->run_end; member = member->next_on_row) {
      mutation_list own = member->request->mutations;
      for (size_t i = 0; i < own.count; i++) ARRAY_PUSH(&joined, own.items[i]);
    }
    request.mutations = (mutation_list){joined.items, joined.count};
  }
  router_write(work->routes, work->table, &request, work->limits, run_done, first);
  ARRAY_FREE(&joined);
}

// Sends what the window allows, and ends the call after the last result. Releases the lock. A
// write may end before router_write returns, so only the outermost caller does the work.
static void drive(batch *work) {
  if (work->is_driven) {
    mutex_unlock(&work->lock);
    return;
  }
  work->is_driven = true;
  gather_begin();
  for (entry *next; (next = take_run(work));) {
    mutex_unlock(&work->lock);
    send_run(work, next);
    mutex_lock(&work->lock);
  }
  work->is_driven = false;
  bool is_over = work->writes_in_flight == 0;
  mutex_unlock(&work->lock);
  if (is_over) finish(work);
  gather_end();
}

// Whether a failure, which changed nothing, may be the fault of only some of a run's entries.
static bool blames_contents(const status *failure) {
  return status_is(failure, STATUS_INVALID_ARGUMENT) || status_is(failure, STATUS_NOT_FOUND) ||
         status_is(failure, STATUS_FAILED_PRECONDITION) ||
         status_is(failure, STATUS_PERMISSION_DENIED);
}

static void run_done(void *context, status *failure, const operation_result *result) {
  (void)result;
  entry *first = context;
  batch *work = first->owner;
  mutex_lock(&work->lock);
  bool goes_again = is_joined(first) && blames_contents(failure);
  for (entry *member = first; member != first->run_end; member = member->next_on_row) {
    member->goes_alone = true;
    if (!goes_again) record_result(work, (size_t)(member - work->entries), failure);
  }
  status_free(failure);
  work->writes_in_flight--;
  work->bytes_in_flight -= first->run_bytes;
  entry *next = goes_again ? first : first->run_end;
  if (next) STAILQ_INSERT_HEAD(&work->ready, next, ready_link);
  drive(work);
}

static status *parse(batch *work, bytes encoded) {
  MutateRowsRequest *wire;
  write_request *writes;
  TRY(request_unpack(&work->pool, DATA_DESCRIPTOR(mutate_rows_request), encoded, &wire));
  TRY(writes_from_wire(&work->pool, wire, &writes));
  work->table = wire->table_name;
  queue_entries(work, writes, wire->n_entries);
  return NULL;
}

void serve_mutate_rows(void *routes, rpc_call *call, bytes encoded) {
  batch *work = allocate(sizeof *work);
  *work = (batch){.routes = routes, .call = call, .limits = write_limits_of(call)};
  status *failure = parse(work, encoded);
  if (failure) {
    call_finish(call, failure);
    arena_free(&work->pool);
    free(work);
    return;
  }
  mutex_lock(&work->lock);
  drive(work);
}
