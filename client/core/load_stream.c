#include "client/core/load_stream.h"

#include "client/core/admin.h"
#include "client/core/backoff.h"
#include "client/core/router_state.h"
#include "common/base/random.h"
#include "common/wire/catalog_wire.h"
#include "common/wire/load_wire.h"
#include "stele/v1/data.pb-c.h"

#define STEP_BYTES (512 * KIB)
enum { STEPS_IN_FLIGHT = 8 };

// Counted, since the stream's last event may come after it is closed.
typedef struct connection {
  reference_count references;
  event wake;
  _Atomic uint64_t steps_done;
  status *_Atomic ending;
} connection;

struct load_stream {
  router *routes;
  const schema *table;
  int64_t timeout_us;
  cancel_token *cancel;

  connection *line; // NULL together with `stream`.
  rpc_stream *stream;
  uint64_t steps_sent;
  buffer step;                   // Empty, or an open step of cells.
  size_t step_start, cell_start; // For field_end_message.
};

static void connection_release(connection *line) {
  if (!reference_drop(&line->references)) return;
  status_free(line->ending);
  free(line);
}

static void on_received(void *context, bytes message) {
  connection *line = context;
  decoder in = decoder_of(message);
  for (wire_field field; field_next(&in, &field);) {
    if (field.key == LOAD_STEPS_DONE_KEY) line->steps_done = field.number;
  }
  event_set(&line->wake);
}

static void on_ended(void *context, status *reason) {
  connection *line = context;
  line->ending = reason;
  event_set(&line->wake);
  connection_release(line);
}

static void disconnect(load_stream *self) {
  if (!self->line) return;
  rpc_stream_close(self->stream);
  connection_release(self->line);
  self->line = NULL;
}

status *load_stream_check(const load_stream *self) {
  if (!cancel_token_is_triggered(self->cancel)) return NULL;
  return status_new(STATUS_CANCELLED, "the load was cancelled");
}

// Until no more than `pending` steps are still to be done.
static status *await_steps(load_stream *self, uint64_t pending, int64_t deadline_us) {
  connection *line = self->line;
  cancel_watch watch;
  cancel_watch_begin(&watch, self->cancel, &line->wake);
  status *failure = NULL;
  for (bool in_time = true;; in_time = event_wait(&line->wake, deadline_us)) {
    const status *ending = line->ending; // Read first: the last answer comes before it.
    if (line->steps_done + pending >= self->steps_sent) break;
    failure = ending ? status_copy(ending) : load_stream_check(self);
    if (!failure && !in_time) {
      failure = status_new(STATUS_DEADLINE_EXCEEDED, "timed out waiting for the tablet server");
    }
    if (failure) break;
  }
  cancel_watch_end(&watch);
  return failure;
}

static void send_number(load_stream *self, uint8_t key, uint64_t value) {
  buffer message = {0};
  size_t start = field_begin_message(&message, LOAD_STEPS_KEY);
  field_put_number(&message, key, value);
  field_end_message(&message, start);
  rpc_stream_write(self->stream, buffer_bytes(&message));
  self->steps_sent++;
  buffer_free(&message);
}

// Any tablet server will do, so loads are spread over those that own the table's first tablets.
static status *try_connect(load_stream *self, int64_t deadline_us) {
  Stele__V1__LocateRequest request = STELE__V1__LOCATE_REQUEST__INIT;
  request.table = (char *)self->table->name;
  Stele__V1__LocateResponse *reply = NULL;
  arena pool = {0};
  admin_call call = {LOCATE_METHOD, &request.base, &stele__v1__locate_response__descriptor, false};
  call_limits limits = {.deadline_us = deadline_us, .cancel = self->cancel};
  status *failure = admin_invoke(self->routes, call, limits, &pool, &reply);
  const char *address =
      !failure && reply->n_tablets ? reply->tablets[random_id() % reply->n_tablets]->address : "";
  if (*address) {
    self->line = NEW(connection);
    self->line->references = 2;
    self->steps_sent = 0;
    self->stream = rpc_stream_open(self->routes->rpc, address, LOAD_METHOD,
                                   (rpc_stream_events){NULL, on_received, on_ended, self->line});
    send_number(self, LOAD_TABLE_ID_KEY, self->table->table_id);
    failure = await_steps(self, 0, deadline_us);
  } else if (!failure) {
    failure = status_new(STATUS_UNAVAILABLE, "no tablet server serves the table");
  }
  arena_free(&pool);
  return failure;
}

static status *connect_to_server(load_stream *self) {
  int64_t start_us = steady_time_us(), deadline_us = deadline_after(self->timeout_us);
  for (;;) {
    disconnect(self);
    status *failure = try_connect(self, deadline_us);
    int64_t now_us = steady_time_us(), resume_us = backoff_until(start_us, now_us);
    if (!status_is(failure, STATUS_UNAVAILABLE) || resume_us >= deadline_us) return failure;
    status_free(failure);
    sleep_us(resume_us - now_us);
  }
}

status *load_stream_open(router *routes, const schema *table, int64_t timeout_us,
                         cancel_token *cancel, load_stream **out) {
  load_stream *self = NEW(load_stream);
  *self =
      (load_stream){.routes = routes, .table = table, .timeout_us = timeout_us, .cancel = cancel};
  status *failure = connect_to_server(self);
  if (failure) load_stream_close(self);
  *out = failure ? NULL : self;
  return failure;
}

void load_stream_close(load_stream *self) {
  if (!self) return;
  disconnect(self);
  buffer_free(&self->step);
  free(self);
}

static status *send_cells(load_stream *self) {
  TRY(load_stream_check(self));
  // A server that went away while the input was being sorted has taken nothing with it.
  if (self->steps_sent == 1 && self->line->ending) TRY(connect_to_server(self));
  if (self->step.size == 0) return NULL;
  field_end_message(&self->step, self->cell_start);
  field_end_message(&self->step, self->step_start);
  rpc_stream_write(self->stream, buffer_bytes(&self->step));
  self->steps_sent++;
  bool is_large = self->step.size > 4 * STEP_BYTES;
  self->step.size = 0;
  return await_steps(self, is_large ? 0 : STEPS_IN_FLIGHT, deadline_after(self->timeout_us));
}

status *load_stream_add(load_stream *self, bytes cell) {
  if (self->step.size == 0) {
    self->step_start = field_begin_message(&self->step, LOAD_STEPS_KEY);
    self->cell_start = field_begin_message(&self->step, LOAD_CELLS_KEY);
  }
  buffer_append(&self->step, cell);
  return self->step.size >= STEP_BYTES ? send_cells(self) : NULL;
}

status *load_stream_next_pass(load_stream *self) {
  TRY(send_cells(self));
  send_number(self, LOAD_NEXT_PASS_KEY, true);
  return NULL;
}

status *load_stream_commit(load_stream *self) {
  TRY(send_cells(self));
  TRY(await_steps(self, 0, deadline_after(self->timeout_us)));
  TRY(status_first(load_stream_check(self), status_copy(self->line->ending)));
  send_number(self, LOAD_COMMIT_KEY, true);
  status *failure = await_steps(self, 0, deadline_after(self->timeout_us));
  if (!failure || load_was_refused(failure)) return failure;
  return status_recode(status_wrap(failure, "either all of the load is added, or none of it"),
                       STATUS_OUTCOME_UNKNOWN);
}
