#include "fake_cluster.h"

#include "common/model/cell_block.h"
#include "common/wire/catalog_wire.h"
#include "common/wire/operation_wire.h"

void fake_lock(fake_cluster *cluster) {
  mutex_lock(&cluster->lock);
}

void fake_unlock(fake_cluster *cluster) {
  mutex_unlock(&cluster->lock);
}

size_t fake_count(fake_cluster *cluster, const size_t *counter) {
  fake_lock(cluster);
  size_t count = *counter;
  fake_unlock(cluster);
  return count;
}

void fake_add_row(fake_cluster *cluster, bytes key, size_t cell_count) {
  ARRAY_PUSH(&cluster->rows, (fake_row){0});
  fake_row *at = &cluster->rows.items[cluster->rows.count - 1];
  for (; at > cluster->rows.items && bytes_compare(at[-1].key, key) > 0; at--) at[0] = at[-1];
  *at = (fake_row){arena_copy(&cluster->pool, key), cell_count};
}

static void add_tablet(fake_cluster *cluster, row_range range, const char *address) {
  tablet_location *tablet = ARENA_NEW(&cluster->pool, tablet_location, 1);
  *tablet = (tablet_location){++cluster->last_id, row_range_copy(&cluster->pool, range), address};
  tablet_index_insert(&cluster->tablets, tablet);
}

void fake_split(fake_cluster *cluster, bytes row) {
  tablet_location *parent = tablet_index_find(&cluster->tablets, row);
  if (bytes_equal(parent->range.start, row)) return;
  tablet_index_remove(&cluster->tablets, parent);
  add_tablet(cluster, (row_range){parent->range.start, row}, parent->address);
  add_tablet(cluster, (row_range){row, parent->range.end}, parent->address);
}

void fake_move(fake_cluster *cluster, bytes row, int server) {
  tablet_index_find(&cluster->tablets, row)->address =
      server == NO_OWNER ? "" : cluster->servers[server].address;
}

void fake_merge_all(fake_cluster *cluster) {
  cluster->tablets.count = 0;
  add_tablet(cluster, ALL_ROWS, cluster->servers[1].address);
}

// A read in progress; a cursor is the address of one. Each cell's value is the number of the
// request that began its row, so a row made of two readings shows.
typedef struct fake_read {
  ARRAY(const fake_row *) rows; // In read order.
  size_t row, cell;
  uint64_t reading;
} fake_read;

static fake_read *open_read(fake_cluster *cluster, const read_request *request) {
  fake_read *read = ARENA_NEW(&cluster->pool, fake_read, 1);
  read->rows.items = ARENA_NEW(&cluster->pool, const fake_row *, cluster->rows.count);
  read->reading = cluster->operations;
  for (size_t i = 0; i < cluster->rows.count; i++) {
    const fake_row *row =
        &cluster->rows.items[request->reversed_rows ? cluster->rows.count - 1 - i : i];
    for (size_t range = 0; range < request->rows.count; range++) {
      if (!row_range_contains(request->rows.ranges[range], row->key)) continue;
      read->rows.items[read->rows.count++] = row;
    }
    if (request->row_limit && read->rows.count == request->row_limit) break;
  }
  cluster->most_ranges = MAX_OF(cluster->most_ranges, request->rows.count);
  return read;
}

static void serve_read(fake_cluster *cluster, const read_request *request, cell_block_writer *page,
                       operation_result *result) {
  fake_read *read =
      request->cursor ? (fake_read *)(uintptr_t)request->cursor : open_read(cluster, request);
  bool finishing = request->cursor;
  for (size_t added = 0; added < cluster->cells_per_page && read->row < read->rows.count; added++) {
    const fake_row *row = read->rows.items[read->row];
    uint8_t qualifier[4];
    put_big_u32(qualifier, (uint32_t)read->cell);
    cell_block_add(page, &(cell){row->key, LITERAL("f"), bytes_of(qualifier, sizeof qualifier),
                                 .value = KEY_OF(read->reading)});
    if (++read->cell < row->cell_count) continue;
    cell_block_end_row(page);
    result->row_count++;
    result->last_row = row->key;
    read->row++;
    read->cell = 0;
    if (finishing) break;
  }
  if (read->cell) result->cursor = (uintptr_t)read;
  if (read->row == read->rows.count) result->last_row = NO_BYTES;
}

static status *serve_write(fake_cluster *cluster, const write_request *request,
                           cell_block_writer *page) {
  if (request->id.sequence < cluster->lowest_pending) {
    return status_new(STATUS_ABORTED, "below the lowest pending sequence");
  }
  cluster->lowest_pending = MAX_OF(cluster->lowest_pending, request->id.lowest_pending);
  size_t number = cluster->applied.count;
  while (number > 0 && (cluster->applied.items[number - 1].id.sequence != request->id.sequence ||
                        cluster->applied.items[number - 1].id.client != request->id.client)) {
    number--;
  }
  if (number == 0) {
    bytes value = request->mutations.count ? request->mutations.items[0].value : NO_BYTES;
    ARRAY_PUSH(&cluster->applied, (fake_write){arena_copy(&cluster->pool, request->row),
                                               arena_copy(&cluster->pool, value), request->id});
    number = cluster->applied.count;
  }
  uint8_t total[8];
  put_big_u64(total, number);
  cell_block_add(page, &(cell){request->row, LITERAL("f"), .value = bytes_of(total, sizeof total)});
  cell_block_end_row(page);
  return NULL;
}

// A sample at every row, each of 100 bytes.
static void serve_sample(fake_cluster *cluster, row_range range, operation_result *result) {
  key_sample *samples = ARENA_NEW(&cluster->pool, key_sample, cluster->rows.count + 1);
  uint64_t offset = 0;
  for (size_t i = 0; i < cluster->rows.count; i++) {
    bytes key = cluster->rows.items[i].key;
    if (!row_range_contains(range, key)) continue;
    if (offset) samples[result->sample_count++] = (key_sample){key, offset};
    offset += 100;
  }
  samples[result->sample_count++] = (key_sample){range.end, offset};
  result->samples = samples;
}

static const tablet_location *owned_tablet(const fake_server *server, const operation *request) {
  const tablet_index *tablets = &server->cluster->tablets;
  for (size_t i = 0; i < tablets->count && !server->cluster->dropped; i++) {
    const tablet_location *tablet = tablets->items[i];
    if (tablet->id != request->tablet_id || tablet->address != server->address) continue;
    if (request->kind == OPERATION_WRITE) {
      INVARIANT(row_range_contains(tablet->range, request->write.row));
    }
    for (size_t r = 0; request->kind == OPERATION_READ && r < request->read.rows.count; r++) {
      INVARIANT(row_range_covers(tablet->range, request->read.rows.ranges[r]));
    }
    return tablet;
  }
  return NULL;
}

// `*result` borrows from `page`.
static fake_action execute(fake_server *server, const operation *request, cell_block_writer *page,
                           operation_result *result, status **failure) {
  fake_cluster *cluster = server->cluster;
  fake_lock(cluster);
  cluster->operations++;
  const tablet_location *tablet = owned_tablet(server, request);
  fake_step step = {SERVE, STATUS_OK};
  if (server->frozen) {
    step.action = IGNORE;
  } else if (!tablet) {
    step = (fake_step){REFUSE, STATUS_NOT_SERVING};
  } else if (cluster->script) {
    step = cluster->script(cluster, request);
  }
  *failure = NULL;
  if (step.action != REFUSE && step.action != IGNORE && tablet) {
    if (request->kind == OPERATION_READ) serve_read(cluster, &request->read, page, result);
    if (request->kind == OPERATION_WRITE) *failure = serve_write(cluster, &request->write, page);
    if (request->kind == OPERATION_SAMPLE) serve_sample(cluster, tablet->range, result);
    result->cells = buffer_bytes(&page->out);
  }
  if (step.code) *failure = status_first(*failure, status_new(step.code, "as scripted"));
  fake_unlock(cluster);
  return step.action;
}

static void execute_locally(void *server, const operation *request, operation_done *done,
                            void *context) {
  cell_block_writer page = {0};
  operation_result result = {0};
  status *failure;
  execute(server, request, &page, &result, &failure);
  done(context, failure, failure ? NULL : &result);
  buffer_free(&page.out);
}

local_server fake_local_server(fake_cluster *cluster) {
  return (local_server){cluster->servers[1].address, execute_locally, &cluster->servers[1]};
}

typedef struct fake_stream {
  fake_server *server;
  rpc_call *call;
} fake_stream;

// False if the stream must end.
static bool answer(fake_stream *stream, bytes element) {
  arena pool = {0};
  uint64_t tag;
  operation request;
  INVARIANT(!operation_decode(&pool, element, &tag, &request));
  cell_block_writer page = {0};
  operation_result result = {0};
  status *failure;
  fake_action action = execute(stream->server, &request, &page, &result, &failure);

  buffer reply = {0};
  if (action == GARBLE_REPLY) buffer_append(&reply, LITERAL("\x0a\x02\xff\xff"));
  if (action <= FAIL_AFTER) result_encode(&reply, tag, failure, failure ? NULL : &result);
  if (reply.size) rpc_stream_write(rpc_call_stream(stream->call), buffer_bytes(&reply));
  buffer_free(&reply);
  status_free(failure);
  buffer_free(&page.out);
  arena_free(&pool);
  return action != BREAK_STREAM;
}

static void stream_received(void *context, const bytes *message) {
  fake_stream *stream = context;
  bool healthy = message;
  decoder in = decoder_of(message ? *message : NO_BYTES);
  for (bytes element; healthy && stream_next_element(&in, &element);) {
    healthy = answer(stream, element);
  }
  if (healthy) {
    rpc_receive(stream->call, stream_received, stream);
    return;
  }
  rpc_finish(stream->call, status_new(STATUS_UNAVAILABLE, "the stream broke"));
  free(stream);
}

static void stream_began(void *context, rpc_call *call) {
  fake_stream *stream = NEW(fake_stream);
  *stream = (fake_stream){context, call};
  fake_lock(stream->server->cluster);
  stream->server->cluster->streams++;
  fake_unlock(stream->server->cluster);
  rpc_receive(call, stream_received, stream);
}

static void locate(void *context, rpc_call *call, bytes encoded) {
  fake_server *server = context;
  fake_cluster *cluster = server->cluster;
  arena pool = {0};
  Stele__V1__LocateRequest *request;
  INVARIANT(!message_unpack(&pool, &stele__v1__locate_request__descriptor, encoded, &request));
  fake_lock(cluster);
  cluster->lookups++;
  if (server->frozen) {
    ARRAY_PUSH(&cluster->stalled, call);
  } else if (cluster->dropped || strcmp(request->table, FAKE_TABLE) != 0) {
    rpc_finish(call, table_not_found(request->table));
  } else {
    tablet_location whole = {UINT64_MAX, ALL_ROWS, server->address}, *only = &whole;
    Stele__V1__LocateResponse response = STELE__V1__LOCATE_RESPONSE__INIT;
    locate_answer(&pool, server->stale ? &(tablet_index){&only, 1, 1} : &cluster->tablets, request,
                  &response);
    // Few at a time, so that a client needs several look-ups.
    size_t extra = response.n_tablets > 3 ? response.n_tablets - 3 : 0;
    response.n_tablets -= extra;
    if (request->backwards) response.tablets += extra;
    char *addresses[FAKE_SERVERS];
    for (size_t i = 0; i < FAKE_SERVERS; i++) addresses[i] = cluster->servers[i].address;
    response.servers = addresses;
    response.n_servers = FAKE_SERVERS;
    rpc_reply(call, &response.base);
  }
  fake_unlock(cluster);
  arena_free(&pool);
}

fake_cluster *fake_start(uint64_t seed) {
  fake_cluster *cluster = NEW(fake_cluster);
  cluster->cells_per_page = SIZE_MAX;
  cluster->chance.state = seed;
  for (int i = 0; i < FAKE_SERVERS; i++) {
    fake_server *server = &cluster->servers[i];
    *server = (fake_server){.cluster = cluster, .number = i};
    ASSERT_OK(rpc_server_open("127.0.0.1:0", NULL, &server->rpc));
    server->address = arena_copy_string(&cluster->pool, rpc_server_address(server->rpc));
    rpc_server_add(server->rpc, LOCATE_METHOD, locate, server);
    rpc_server_add_stream(server->rpc, EXECUTE_METHOD, stream_began, server);
  }
  fake_merge_all(cluster);
  for (int i = 0; i < FAKE_SERVERS; i++) rpc_server_start(cluster->servers[i].rpc);
  stele_client_options options = {cluster->servers[0].address, .timeout_us = 60 * SECOND_US};
  ASSERT_DONE(stele_client_open(&options, &cluster->client));
  cluster->table = stele_client_table(cluster->client, "t");
  return cluster;
}

void fake_kill(fake_cluster *cluster, int server) {
  rpc_server_close(cluster->servers[server].rpc);
  cluster->servers[server].rpc = NULL;
}

void fake_stop(fake_cluster *cluster) {
  stele_client_close(cluster->client);
  fake_lock(cluster);
  for (int i = 0; i < FAKE_SERVERS; i++) cluster->servers[i].frozen = false;
  for (size_t i = 0; i < cluster->stalled.count; i++) {
    rpc_finish(cluster->stalled.items[i], status_new(STATUS_UNAVAILABLE, "stopping"));
  }
  fake_unlock(cluster);
  for (int i = 0; i < FAKE_SERVERS; i++) {
    if (cluster->servers[i].rpc) fake_kill(cluster, i);
  }
  ARRAY_FREE(&cluster->tablets);
  ARRAY_FREE(&cluster->rows);
  ARRAY_FREE(&cluster->applied);
  ARRAY_FREE(&cluster->stalled);
  arena_free(&cluster->pool);
  free(cluster);
}

fake_step fake_turmoil(fake_cluster *cluster, const operation *request) {
  rng *chance = &cluster->chance;
  bytes row = cluster->rows.items[rng_below(chance, cluster->rows.count)].key;
  switch (rng_below(chance, 200)) {
    case 0 ... 5:
      fake_split(cluster, row);
      break;
    case 6 ... 11:
      fake_move(cluster, row, (int)rng_below(chance, FAKE_SERVERS));
      break;
    case 12:
      fake_merge_all(cluster);
      break;
    case 13 ... 16:
      return (fake_step){REFUSE, STATUS_UNAVAILABLE};
    case 17 ... 20:
      return (fake_step){FAIL_AFTER, STATUS_OUTCOME_UNKNOWN};
    case 21 ... 22:
      return (fake_step){BREAK_STREAM, STATUS_OK};
    case 23:
      return (fake_step){GARBLE_REPLY, STATUS_OK};
    case 24 ... 29:
      if (request->kind != OPERATION_READ || !request->read.cursor) break;
      return (fake_step){REFUSE, STATUS_ABORTED};
    default:
      break;
  }
  return (fake_step){SERVE, STATUS_OK};
}
