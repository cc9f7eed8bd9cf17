// Trucks: there are no secondary indexes, so each question gets a table whose key starts with what
// the question knows, and each event is written to both.
#include "example.h"

#include <inttypes.h>

#define START_US (20000 * STELE_DAY)

typedef struct event {
  const char *region;
  uint64_t truck;
  int64_t time_us;
} event;

static const stele_change families[] = {{.kind = STELE_CREATE_FAMILY, .name = "e"}};

typedef stele_key *key_maker(event at);

// "Where was this truck between these times?"
static stele_key *key_by_truck(event at) {
  stele_key *key = stele_key_new();
  stele_key_string(key, stele_text(at.region), STELE_ASCENDING);
  stele_key_uint64(key, at.truck, STELE_ASCENDING);
  stele_key_time(key, at.time_us, STELE_ASCENDING);
  return key;
}

// "What happened in this region between these times?"
static stele_key *key_by_time(event at) {
  stele_key *key = stele_key_new();
  stele_key_string(key, stele_text(at.region), STELE_ASCENDING);
  stele_key_time(key, at.time_us, STELE_ASCENDING);
  stele_key_uint64(key, at.truck, STELE_ASCENDING);
  return key;
}

static int64_t minute(int64_t number) {
  return START_US + number * STELE_MINUTE;
}

// The two tables are not written atomically. Events carry their own timestamps, so a load that
// failed half way can simply be repeated.
static void load(stele_table *table, key_maker *key_of) {
  stele_batch *batch = stele_batch_open(table, NULL);
  for (uint64_t truck = 1; truck <= 4; truck++) {
    for (int64_t number = 0; number < 60; number++) {
      event at = {truck <= 2 ? "north" : "south", truck, minute(number)};
      char report[64];
      snprintf(report, sizeof report, "truck%" PRIu64 "@%" PRId64, truck, number);
      stele_key *key = key_of(at);
      stele_mutation *changes = stele_mutation_new(stele_key_bytes(key));
      stele_mutation_set_at(changes, "e", stele_text("report"), at.time_us, stele_text(report));
      stele_batch_add(batch, changes, 0);
      stele_mutation_free(changes);
      stele_key_free(key);
    }
  }
  check(stele_batch_close(batch));
}

// Takes the two keys.
static void show_slice(stele_table *table, const char *title, stele_key *from, stele_key *to,
                       bool reversed) {
  stele_scan_options options = {.range = {stele_key_bytes(from), stele_key_bytes(to)},
                                .reversed = reversed};
  stele_scan *scan = stele_scan_open(table, &options, NULL);
  printf("%s:", title);
  for (const stele_row *row; (row = stele_scan_next(scan));) {
    printf(" %.*s", TEXT(row->cells[0].value));
  }
  printf("\n");
  check(stele_scan_close(scan));
  stele_key_free(from);
  stele_key_free(to);
}

int main(void) {
  stele_client *client;
  check(stele_client_open(NULL, &client));
  stele_table *by_truck = fresh_table(client, "example-by-truck", families, COUNT_OF(families));
  stele_table *by_time = fresh_table(client, "example-by-time", families, COUNT_OF(families));
  load(by_truck, key_by_truck);
  load(by_time, key_by_time);

  show_slice(by_truck, "truck 2, minutes 10 to 12", key_by_truck((event){"north", 2, minute(10)}),
             key_by_truck((event){"north", 2, minute(13)}), false);
  show_slice(by_time, "south, the last two minutes", key_by_time((event){"south", 0, minute(58)}),
             key_by_time((event){"south", 0, minute(60)}), true);
  stele_client_close(client);
}
