// MutateRows. A window of entries is in flight at once, and those on one row take turns, in the
// order of the request.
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
#define RESULT_MESSAGE_BYTES (64 * KIB)

typedef struct batch batch;

typedef struct entry {
  batch *owner;
  size_t weight_bytes;
  struct entry *next_on_row;
  STAILQ_ENTRY(entry) ready_link;
} entry;

struct batch {
  router *routes;
  rpc_call *call;
  call_limits limits;
  arena pool;
  const char *table;
  write_request *writes;
  entry *entries; // One for each write.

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
    weight += request->mutations.items[i].qualifier.size + request->mutations.items[i].value.size;
  }
  return weight;
}

static void queue_entries(batch *work, size_t count) {
  work->entries = ARENA_NEW(&work->pool, entry, count);
  STAILQ_INIT(&work->ready);
  map last_on_row = {0};
  for (size_t i = 0; i < count; i++) {
    entry *next = &work->entries[i];
    *next = (entry){.owner = work, .weight_bytes = weight_of(&work->writes[i])};
    entry *previous = map_put(&last_on_row, work->writes[i].row, next);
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

static entry *take_ready(batch *work) {
  entry *next = STAILQ_FIRST(&work->ready);
  if (!next || work->writes_in_flight >= MAX_WRITES_IN_FLIGHT ||
      work->bytes_in_flight >= MAX_BYTES_IN_FLIGHT) {
    return NULL;
  }
  STAILQ_REMOVE_HEAD(&work->ready, ready_link);
  work->writes_in_flight++;
  work->bytes_in_flight += next->weight_bytes;
  return next;
}

static operation_done entry_done;

static void send_entry(batch *work, entry *next) {
  if (rpc_is_cancelled(work->call)) {
    entry_done(next, status_new(STATUS_CANCELLED, "the call ended before this entry's turn"), NULL);
  } else {
    router_write(work->routes, work->table, &work->writes[next - work->entries], work->limits,
                 entry_done, next);
  }
}

// Sends what the window allows, and ends the call after the last result. Releases the lock. A
// write may end before router_write returns, so only the outermost caller does the work.
static void drive(batch *work) {
  if (work->is_driven) {
    mutex_unlock(&work->lock);
    return;
  }
  work->is_driven = true;
  rpc_gather_begin();
  for (entry *next; (next = take_ready(work));) {
    mutex_unlock(&work->lock);
    send_entry(work, next);
    mutex_lock(&work->lock);
  }
  work->is_driven = false;
  bool is_over = work->writes_in_flight == 0;
  mutex_unlock(&work->lock);
  if (is_over) finish(work);
  rpc_gather_end();
}

static void entry_done(void *context, status *failure, const operation_result *result) {
  (void)result;
  entry *done = context;
  batch *work = done->owner;
  mutex_lock(&work->lock);
  record_result(work, (size_t)(done - work->entries), failure);
  status_free(failure);
  work->writes_in_flight--;
  work->bytes_in_flight -= done->weight_bytes;
  if (done->next_on_row) STAILQ_INSERT_HEAD(&work->ready, done->next_on_row, ready_link);
  drive(work);
}

static status *parse(batch *work, bytes encoded) {
  MutateRowsRequest *wire;
  TRY(request_unpack(&work->pool, DATA_DESCRIPTOR(mutate_rows_request), encoded, &wire));
  TRY(writes_from_wire(&work->pool, wire, &work->writes));
  work->table = wire->table_name;
  queue_entries(work, wire->n_entries);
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
