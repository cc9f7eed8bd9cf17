// Chat: a row a message, keyed (salt, chat, day, time, id) with the newest first. A quiet chat has
// one salt; a hot one has several, so its writes go to several tablets and reads merge them.
#include "example.h"

#include <inttypes.h>

enum { PAGE_SIZE = 50 };

typedef struct chat {
  const char *name;
  unsigned salts;
  int64_t created_us;
} chat;

static const stele_change families[] = {{.kind = STELE_CREATE_FAMILY, .name = "m"}};

static void start_key(stele_key *key, const chat *room, int64_t time_us) {
  stele_key_clear(key);
  stele_key_string(key, stele_text(room->name), STELE_ASCENDING);
  stele_key_time(key, stele_time_bucket(time_us, STELE_DAY), STELE_DESCENDING);
}

// A message every half hour.
static void post_messages(stele_table *table, const chat *room, uint64_t count) {
  stele_batch *batch = stele_batch_open(table, NULL);
  stele_key *key = stele_key_new();
  for (uint64_t id = 1; id <= count; id++) {
    int64_t time_us = room->created_us + (int64_t)id * 30 * STELE_MINUTE;
    start_key(key, room, time_us);
    stele_key_time(key, time_us, STELE_DESCENDING);
    stele_key_uint64(key, id, STELE_DESCENDING);
    stele_key_salt(key, room->salts);

    char text[32];
    snprintf(text, sizeof text, "#%" PRIu64, id);
    stele_mutation *changes = stele_mutation_new(stele_key_bytes(key));
    stele_mutation_set(changes, "m", stele_text("text"), stele_text(text));
    stele_batch_add(batch, changes, id);
    stele_mutation_free(changes);
  }
  stele_key_free(key);
  check(stele_batch_close(batch));
}

// Shows the messages before `oldest`, the key of the last one shown, and updates it. Days sort
// newest first too, so one scan of the chat runs across them.
static void show_page(stele_table *table, const chat *room, stele_key *oldest) {
  stele_key *prefix = stele_key_new();
  stele_key_string(prefix, stele_text(room->name), STELE_ASCENDING);
  stele_scan *scan = stele_scan_open(table,
                                     &(stele_scan_options){.prefix = stele_key_bytes(prefix),
                                                           .after = stele_key_bytes(oldest),
                                                           .salts = room->salts,
                                                           .row_limit = PAGE_SIZE},
                                     NULL);
  printf("%s:", room->name);
  for (const stele_row *row; (row = stele_scan_next(scan));) {
    printf(" %.*s", TEXT(row->cells[0].value));
    stele_key_clear(oldest);
    stele_key_raw(oldest, row->key);
  }
  printf("\n");
  check(stele_scan_close(scan));
  stele_key_free(prefix);
}

// Writes the holder only if there is none, so of any number of rivals exactly one wins.
static void claim_seat(stele_table *seats, const char *seat, const char *user) {
  stele_mutation *changes = stele_mutation_new(stele_text(seat));
  stele_mutation_if(changes, stele_filter_column("m", stele_text("holder")));
  stele_mutation_else(changes);
  stele_mutation_set(changes, "m", stele_text("holder"), stele_text(user));
  stele_write_result *result;
  check(stele_write(seats, changes, NULL, &result));
  printf("%s %s %s\n", user, result->matched ? "is too late for" : "gets", seat);
  stele_free(result);
  stele_mutation_free(changes);
}

int main(void) {
  stele_client *client;
  check(stele_client_open(NULL, &client));
  stele_table *messages = fresh_table(client, "example-messages", families, COUNT_OF(families));
  int64_t last_week_us = stele_now() - 7 * STELE_DAY;
  const chat rooms[] = {{"garden", 1, last_week_us}, {"stadium", 8, last_week_us}};

  for (size_t i = 0; i < COUNT_OF(rooms); i++) {
    post_messages(messages, &rooms[i], 200);
    stele_key *oldest = stele_key_new();
    show_page(messages, &rooms[i], oldest); // The latest 50,
    show_page(messages, &rooms[i], oldest); // and the 50 before.
    stele_key_free(oldest);
  }

  stele_table *seats = fresh_table(client, "example-seats", families, COUNT_OF(families));
  claim_seat(seats, "stadium/moderator", "user-1");
  claim_seat(seats, "stadium/moderator", "user-2");
  stele_client_close(client);
}
