// A node has two cells, in different locality groups:
//   node:    its chain and its position there, then filler
//   link:    the key of the node one layer before it; empty in the first layer
#include "tests/chaos/load/linked_list.h"

#include "common/base/encoding.h"
#include "common/base/escape.h"
#include "common/base/map.h"

enum {
  LAYER_NODES = 16,
  CHAIN_NODES = 20 * LAYER_NODES,
  MAX_LIVE_CHAINS = 8,
  FILLER_WORDS = 24,
};

#define LAYER_REST_US (30 * MILLISECOND_US)

typedef struct node {
  uint32_t chain, position;
} node;

struct linked_list {
  chaos_run *run;
  stele_client *client;
  stele_table *table;
  pthread_t thread;
  rng source;
  ARRAY(uint32_t) lengths; // Of every chain so far; 0 once it is deleted.
  _Atomic uint64_t written, deleted, scans;
};

static row_key key_of(node which) {
  return row_key_of((uint64_t)which.chain << 32 | which.position);
}

static row_key link_of(node which) {
  if (which.position < LAYER_NODES) return (row_key){""};
  return key_of((node){which.chain, which.position - LAYER_NODES});
}

static void encode_node(buffer *out, node which) {
  out->size = 0;
  encode_u32(out, which.chain);
  encode_u32(out, which.position);
  rng filler = {load_u64(out->data)};
  for (int i = 0; i < FILLER_WORDS; i++) encode_u64(out, rng_next(&filler));
}

typedef enum edit { WRITE, DELETE } edit;

// Returns once every edit is acknowledged.
static void edit_nodes(linked_list *self, edit kind, node first, uint32_t count) {
  stele_batch *batch = stele_batch_open(self->table, NULL);
  buffer value = {0};
  for (node each = first; each.position < first.position + count; each.position++) {
    row_key key = key_of(each), link = link_of(each);
    stele_mutation *changes = stele_mutation_new(stele_text(key.text));
    if (kind == DELETE) {
      stele_mutation_delete_row(changes);
    } else {
      encode_node(&value, each);
      stele_mutation_set(changes, "node", stele_text(""), (stele_bytes){value.data, value.size});
      stele_mutation_set(changes, "link", stele_text(""), stele_text(link.text));
    }
    stele_batch_add(batch, changes, each.position);
    stele_mutation_free(changes);
  }
  buffer_free(&value);
  run_expect_success(stele_batch_close(batch), "editing the list");
}

static bytes view(stele_bytes raw) {
  return bytes_of(raw.data, raw.size);
}

static node parse_node(const linked_list *self, const stele_row *row) {
  const char *shown = PRINTABLE(view(row->key));
  // A third cell would be a retried write that was applied twice.
  if (row->cell_count != 2) run_fail("node %s has %zu cells", shown, row->cell_count);
  bytes value = view(row->cells[0].value);
  decoder in = decoder_of(value);
  node found = {.chain = decode_u32(&in)};
  found.position = decode_u32(&in);

  buffer expected = {0};
  encode_node(&expected, found);
  row_key key = key_of(found), link = link_of(found);
  if (!bytes_equal(value, buffer_bytes(&expected)) || found.chain >= self->lengths.count ||
      !bytes_equal(view(row->key), bytes_of_string(key.text)) ||
      !bytes_equal(view(row->cells[1].value), bytes_of_string(link.text))) {
    run_fail("node %s is not as it was written", shown);
  }
  buffer_free(&expected);
  if (found.position >= self->lengths.items[found.chain]) {
    run_fail("deleted node %s (chain %u, position %u) is back", shown, found.chain, found.position);
  }
  return found;
}

typedef struct scanned_node {
  row_key key, link;
} scanned_node;

static void scan_nodes(linked_list *self, map *nodes) {
  bool reversed = rng_below(&self->source, 2);
  stele_scan_options options = {.reversed = reversed, .page_bytes = 16 * KIB};
  stele_scan *scan = stele_scan_open(self->table, &options, NULL);
  const scanned_node *last = NULL;
  for (const stele_row *row; (row = stele_scan_next(scan));) {
    node found = parse_node(self, row);
    scanned_node *added = NEW(scanned_node);
    *added = (scanned_node){key_of(found), link_of(found)};
    if (last && strcmp(added->key.text, last->key.text) * (reversed ? -1 : 1) <= 0) {
      run_fail("a scan gave %s after %s", added->key.text, last->key.text);
    }
    map_put(nodes, bytes_of_string(added->key.text), added);
    last = added;
  }
  run_expect_success(stele_scan_close(scan), "scanning the list");
}

static void verify(linked_list *self) {
  map nodes = {0};
  scan_nodes(self, &nodes);
  MAP_FOREACH (scanned_node, each, &nodes) {
    if (*each->link.text && !map_get(&nodes, bytes_of_string(each->link.text))) {
      run_fail("node %s points to %s, which is lost", each->key.text, each->link.text);
    }
  }
  // Nothing points to a chain's last layer.
  for (uint32_t chain = 0; chain < self->lengths.count; chain++) {
    uint32_t length = self->lengths.items[chain];
    for (uint32_t back = 1; length && back <= LAYER_NODES; back++) {
      row_key head = key_of((node){chain, length - back});
      if (!map_get(&nodes, bytes_of_string(head.text))) run_fail("head %s is lost", head.text);
    }
  }
  MAP_FOREACH (scanned_node, each, &nodes) free(each);
  map_free(&nodes);
  self->scans++;
}

static void delete_some_chain(linked_list *self) {
  uint32_t chain;
  do {
    chain = (uint32_t)rng_below(&self->source, self->lengths.count);
  } while (!self->lengths.items[chain]);
  edit_nodes(self, DELETE, (node){chain, 0}, self->lengths.items[chain]);
  self->deleted += self->lengths.items[chain];
  self->lengths.items[chain] = 0;
}

static void ingest(void *argument) {
  linked_list *self = argument;
  ARRAY_PUSH(&self->lengths, 0);
  while (run_rest(self->run, &self->source, LAYER_REST_US)) {
    uint32_t chain = (uint32_t)self->lengths.count - 1;
    edit_nodes(self, WRITE, (node){chain, self->lengths.items[chain]}, LAYER_NODES);
    self->written += LAYER_NODES;
    if ((self->lengths.items[chain] += LAYER_NODES) < CHAIN_NODES) continue;

    verify(self);
    bool full = self->written - self->deleted >= (uint64_t)MAX_LIVE_CHAINS * CHAIN_NODES;
    if (full || chain % 2) delete_some_chain(self);
    ARRAY_PUSH(&self->lengths, 0);
  }
}

linked_list *linked_list_start(chaos_run *run) {
  linked_list *self = NEW(linked_list);
  *self = (linked_list){.run = run, .client = run_new_client(run), .source = {run->seed}};
  self->table = stele_client_table(self->client, LIST_TABLE);

  stele_change changes[] = {
      {.kind = STELE_CREATE_FAMILY, .name = "node"},
      {.kind = STELE_CREATE_FAMILY, .name = "link", .group = "links"},
  };
  stele_bytes splits[] = {stele_text("5"), stele_text("a")};
  stele_table_options options = {changes, COUNT_OF(changes), splits, COUNT_OF(splits), false};
  run_expect_success(stele_table_create(self->table, &options, NULL), "making the list's table");
  self->thread = thread_start("list", ingest, self);
  return self;
}

list_progress linked_list_progress(const linked_list *self) {
  return (list_progress){self->written, self->deleted, self->scans};
}

void linked_list_join(linked_list *self) {
  thread_join(self->thread);
}

void linked_list_finish(linked_list *self) {
  verify(self);
  stele_client_close(self->client);
  ARRAY_FREE(&self->lengths);
  free(self);
}
