// ReadRows. The next page is fetched only when the transport has taken the last, so a slow reader
// holds one page of memory, however much it asked for.
#include "tabletserver/google/chunk_writer.h"
#include "tabletserver/google/data_wire.h"
#include "tabletserver/google/duration_wire.h"
#include "tabletserver/google/methods.h"

// One thread at a time: either a page or a drain is pending, never both.
typedef struct row_stream {
  rpc_call *call;
  pager *pages;
  chunk_writer chunks;
  bool wants_stats;
  int64_t started_us;
  read_stats seen;
} row_stream;

static void end_stream(row_stream *stream, status *failure) {
  pager_close(stream->pages);
  if (!failure && stream->chunks.unsent.size > 0) {
    rpc_reply_bytes(stream->call, buffer_take(&stream->chunks.unsent));
  } else {
    call_finish(stream->call, failure);
  }
  chunk_writer_free(&stream->chunks);
  free(stream);
}

static void append_stats(row_stream *stream) {
  DATA_TYPE(ReadIterationStats) counts = DATA_CONSTANT(READ_ITERATION_STATS__INIT);
  counts.rows_seen_count = (int64_t)stream->seen.rows_seen;
  counts.cells_seen_count = (int64_t)stream->seen.cells_seen;
  counts.rows_returned_count = (int64_t)stream->chunks.rows_returned;
  counts.cells_returned_count = (int64_t)stream->chunks.cells_returned;

  int64_t elapsed_us = steady_time_us() - stream->started_us;
  Google__Protobuf__Duration elapsed = duration_to_wire(elapsed_us);
  DATA_TYPE(RequestLatencyStats) latency = DATA_CONSTANT(REQUEST_LATENCY_STATS__INIT);
  latency.frontend_server_latency = &elapsed;

  DATA_TYPE(FullReadStatsView) view = DATA_CONSTANT(FULL_READ_STATS_VIEW__INIT);
  view.read_iteration_stats = &counts;
  view.request_latency_stats = &latency;
  DATA_TYPE(RequestStats) stats = DATA_CONSTANT(REQUEST_STATS__INIT);
  stats.stats_view_case = DATA_CONSTANT(REQUEST_STATS__STATS_VIEW_FULL_READ_STATS_VIEW);
  stats.full_read_stats_view = &view;
  DATA_TYPE(ReadRowsResponse) response = DATA_CONSTANT(READ_ROWS_RESPONSE__INIT);
  response.request_stats = &stats;
  message_pack(&stream->chunks.unsent, &response.base);
}

static page_done take_page;

static void fetch_page(void *context) {
  row_stream *stream = context;
  if (rpc_is_cancelled(stream->call)) {
    end_stream(stream, status_new(STATUS_CANCELLED, "the read was cancelled"));
  } else {
    pager_next(stream->pages, limits_of_rpc(stream->call), take_page, stream);
  }
}

static void take_page(void *context, status *failure, const page *fetched) {
  row_stream *stream = context;
  if (!failure) failure = chunk_writer_add(&stream->chunks, fetched);
  if (failure) {
    end_stream(stream, failure);
    return;
  }
  stream->seen.rows_seen += fetched->stats.rows_seen;
  stream->seen.cells_seen += fetched->stats.cells_seen;
  if (fetched->is_last) {
    if (stream->wants_stats) append_stats(stream);
    end_stream(stream, NULL);
  } else {
    rpc_when_drained(stream->call, fetch_page, stream);
  }
}

static void send_message(void *call, buffer message) {
  rpc_send(call, message);
}

static bool contains(bytes text, bytes part) {
  return text.size > 0 && memmem(text.data, text.size, part.data, part.size);
}

static chunk_writer writer_for(rpc_call *call, bool reversed) {
  bytes agent = rpc_header(call, "user-agent");
  // Node's client decodes a progress key as text, and would resume from a binary one in the wrong
  // place.
  return (chunk_writer){.whole_rows = contains(agent, LITERAL("grpc-go")),
                        .hides_progress = contains(agent, LITERAL("grpc-node")),
                        .reversed = reversed,
                        .send = send_message,
                        .context = call};
}

static status *start_stream(router *routes, rpc_call *call, arena *pool, bytes encoded) {
  ReadRowsRequest *wire;
  read_request request;
  TRY(request_unpack(pool, DATA_DESCRIPTOR(read_rows_request), encoded, &wire));
  TRY(read_from_wire(pool, wire, &request));

  bool wants_stats = wire->request_stats_view ==
                     DATA_CONSTANT(READ_ROWS_REQUEST__REQUEST_STATS_VIEW__REQUEST_STATS_FULL);
  row_stream *stream = allocate(sizeof *stream);
  *stream = (row_stream){.call = call,
                         .pages = pager_open(routes, wire->table_name, &request),
                         .chunks = writer_for(call, request.reversed_rows),
                         .wants_stats = wants_stats,
                         .started_us = wants_stats ? steady_time_us() : 0};
  fetch_page(stream);
  return NULL;
}

void serve_read_rows(void *routes, rpc_call *call, bytes encoded) {
  request_space space;
  arena pool = arena_over(&space, sizeof space);
  status *failure = start_stream(routes, call, &pool, encoded);
  if (failure) call_finish(call, failure);
  arena_free(&pool);
}
