// A result file:
//
//   file    format version u8, clients, XXH3 of all that u64
//   client  id u64, lowest pending varint, idle time varint, results, 0 u8
//   result  1 u8, client sequence varint, code varint, matched u8, payload sized
#include "tabletserver/tablet/retry_table.h"

#include "common/base/encoding.h"
#include "common/base/hash.h"
#include "common/model/limits.h"

enum { RESULT_FORMAT_VERSION = 1, MAX_RESULTS_PER_CLIENT = 1 << 20 };

typedef struct result {
  uint64_t sequence, tablet_sequence;
  write_outcome *outcome; // With its payload behind it. NULL for a plain success.
} result;

typedef struct client_history {
  uint64_t id, lowest_pending;
  int64_t idle_us;
  ARRAY(result) results; // By rising sequence; those before `first` have been dropped.
  size_t first;
} client_history;

static void client_free(client_history *client) {
  for (size_t i = client->first; i < client->results.count; i++) {
    free(client->results.items[i].outcome);
  }
  ARRAY_FREE(&client->results);
  free(client);
}

void retry_table_free(retry_table *table) {
  MAP_FOREACH (client_history, client, &table->clients) client_free(client);
  map_free(&table->clients);
}

static void drop_below(client_history *client, uint64_t lowest_pending) {
  if (lowest_pending <= client->lowest_pending) return;
  client->lowest_pending = lowest_pending;
  result *results = client->results.items;
  while (client->first < client->results.count &&
         results[client->first].sequence < lowest_pending) {
    free(results[client->first++].outcome);
  }
  if (client->first > client->results.count / 2) {
    client->results.count -= client->first;
    memmove(results, results + client->first, client->results.count * sizeof *results);
    client->first = 0;
  }
}

// Where `sequence` is, or belongs.
static size_t position_of(const client_history *client, uint64_t sequence) {
  size_t low = client->first, high = client->results.count;
  if (low == high || client->results.items[high - 1].sequence < sequence) return high;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    if (client->results.items[middle].sequence < sequence) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

static bool is_at(const client_history *client, size_t at, uint64_t sequence) {
  return at < client->results.count && client->results.items[at].sequence == sequence;
}

static write_outcome outcome_of(const result *kept) {
  return kept->outcome ? *kept->outcome : (write_outcome){0};
}

status *retry_table_find(retry_table *table, write_id id, bool *seen, write_outcome *outcome) {
  *seen = false;
  client_history *client = map_get(&table->clients, KEY_OF(id.client));
  if (!client) return NULL;
  drop_below(client, id.lowest_pending);
  if (id.sequence < client->lowest_pending) {
    return status_new(STATUS_ABORTED, "a late copy of a write that its client has finished with");
  }
  size_t at = position_of(client, id.sequence);
  *seen = is_at(client, at, id.sequence);
  if (*seen) {
    *outcome = outcome_of(&client->results.items[at]);
  } else if (at - client->first >= MAX_RESULTS_PER_CLIENT) {
    return status_new(STATUS_UNAVAILABLE,
                      "the client has run too far ahead of an unfinished write");
  }
  return NULL;
}

static client_history *client_for(retry_table *table, uint64_t id) {
  client_history *client = map_get(&table->clients, KEY_OF(id));
  if (!client) {
    client = NEW(client_history);
    client->id = id;
    client->idle_us = RETRY_WINDOW_US;
    map_put(&table->clients, KEY_OF(client->id), client);
  }
  return client;
}

static void add_result(client_history *client, uint64_t sequence, uint64_t tablet_sequence,
                       write_outcome outcome) {
  size_t at = position_of(client, sequence);
  if (sequence < client->lowest_pending || is_at(client, at, sequence)) return;
  result added = {sequence, tablet_sequence, NULL};
  if (outcome.code != STATUS_OK || outcome.matched || outcome.payload.size > 0) {
    added.outcome = allocate(sizeof outcome + outcome.payload.size);
    bytes_put(added.outcome + 1, outcome.payload);
    *added.outcome = outcome;
    added.outcome->payload.data = (const uint8_t *)(added.outcome + 1);
  }
  ARRAY_RESERVE(&client->results, client->results.count + 1);
  result *results = client->results.items;
  memmove(results + at + 1, results + at, (client->results.count++ - at) * sizeof *results);
  results[at] = added;
}

void retry_table_add(retry_table *table, write_id id, uint64_t tablet_sequence,
                     write_outcome outcome) {
  if (id.client == 0) return;
  client_history *client = client_for(table, id.client);
  client->idle_us = 0;
  drop_below(client, id.lowest_pending);
  add_result(client, id.sequence, tablet_sequence, outcome);
}

void retry_table_age(retry_table *table, int64_t elapsed_us) {
  map kept = {0};
  MAP_FOREACH (client_history, client, &table->clients) {
    // The first period may have begun before the client's last write, so it does not count.
    if (client->idle_us > RETRY_WINDOW_US) {
      client_free(client);
    } else {
      client->idle_us += client->idle_us ? elapsed_us : 1;
      map_put(&kept, KEY_OF(client->id), client);
    }
  }
  map_free(&table->clients);
  table->clients = kept;
}

void retry_table_save(const retry_table *table, uint64_t tablet_sequence, buffer *out) {
  if (table->clients.count == 0) return;
  size_t start = out->size;
  encode_u8(out, RESULT_FORMAT_VERSION);
  MAP_FOREACH (client_history, client, &table->clients) {
    encode_u64(out, client->id);
    encode_varint(out, client->lowest_pending);
    encode_varint(out, (uint64_t)client->idle_us);
    for (size_t i = client->first; i < client->results.count; i++) {
      const result *kept = &client->results.items[i];
      // A later write may not be durable yet; if it becomes so, the log has its result.
      if (kept->tablet_sequence > tablet_sequence) continue;
      write_outcome outcome = outcome_of(kept);
      encode_u8(out, 1);
      encode_varint(out, kept->sequence);
      encode_varint(out, outcome.code);
      encode_u8(out, outcome.matched);
      encode_sized(out, outcome.payload);
    }
    encode_u8(out, 0);
  }
  encode_u64(out, hash_bytes(bytes_of(out->data + start, out->size - start)));
}

static void load_client(retry_table *table, decoder *in) {
  client_history *client = client_for(table, decode_u64(in));
  drop_below(client, decode_varint(in));
  uint64_t idle_us = decode_varint(in);
  if (idle_us < (uint64_t)client->idle_us) client->idle_us = (int64_t)idle_us;
  while (decode_u8(in) != 0) {
    uint64_t sequence = decode_varint(in);
    write_outcome outcome = {.code = (status_code)decode_varint(in)};
    outcome.matched = decode_u8(in);
    outcome.payload = decode_sized(in);
    add_result(client, sequence, 0, outcome);
  }
}

status *retry_table_load(retry_table *table, bytes file) {
  decoder whole = decoder_of(file);
  bytes body = decode_raw(&whole, file.size - sizeof(uint64_t));
  if (decode_u64(&whole) != hash_bytes(body) || whole.failed) {
    return status_new(STATUS_DATA_LOSS, "the checksum does not match");
  }
  decoder in = decoder_of(body);
  unsigned version = decode_u8(&in);
  if (version != RESULT_FORMAT_VERSION) {
    return status_new(STATUS_FAILED_PRECONDITION,
                      "it has format version %u, and this Stele reads %d; run a newer one", version,
                      RESULT_FORMAT_VERSION);
  }
  while (in.rest.size > 0) load_client(table, &in);
  return in.failed ? status_new(STATUS_DATA_LOSS, "it is malformed") : NULL;
}
