// The rates that `stele import` and `stele export` are held against: libstele's batch writer and
// its scan, with nothing to parse or print. tests/bench/cli.py runs it.
//
//   stele-batch-bench write|scan ADDR TABLE ROWS VALUE_BYTES
#include "common/base/memory.h"
#include "common/base/random.h"

#include <stdio.h>
#include <stele.h>

enum { LETTER_POOL_BYTES = 1 << 20, EXIT_USAGE = 2 };

static stele_error *write_rows(stele_table *table, size_t rows, size_t value_bytes) {
  rng source = {1};
  char *letters = allocate(LETTER_POOL_BYTES + value_bytes);
  for (size_t i = 0; i < LETTER_POOL_BYTES + value_bytes; i++) {
    letters[i] = (char)('a' + rng_below(&source, 26));
  }
  stele_batch *batch = stele_batch_open(table, NULL);
  stele_mutation *changes = stele_mutation_new(stele_text(""));
  for (size_t row = 0; row < rows; row++) {
    char key[32];
    snprintf(key, sizeof key, "user%012zu", row);
    stele_mutation_reset(changes, stele_text(key));
    stele_bytes value = {letters + rng_below(&source, LETTER_POOL_BYTES), value_bytes};
    stele_mutation_set(changes, "f", stele_text("v"), value);
    if (!stele_batch_add(batch, changes, row)) break;
  }
  stele_mutation_free(changes);
  free(letters);
  return stele_batch_close(batch);
}

static stele_error *scan_rows(stele_table *table, size_t rows) {
  stele_scan *scan = stele_scan_open(table, NULL, NULL);
  while (stele_scan_next(scan)) rows--;
  stele_error *error = stele_scan_close(scan);
  INVARIANT(error || rows == 0);
  return error;
}

int main(int argc, char **argv) {
  if (argc != 6) {
    fputs("Usage: stele-batch-bench write|scan ADDR TABLE ROWS VALUE_BYTES\n", stderr);
    return EXIT_USAGE;
  }
  stele_client *client;
  stele_error *error = stele_client_open(&(stele_client_options){.servers = argv[2]}, &client);
  if (!error) {
    stele_table *table = stele_client_table(client, argv[3]);
    size_t rows = strtoul(argv[4], NULL, 10), value_bytes = strtoul(argv[5], NULL, 10);
    error = strcmp(argv[1], "scan") == 0 ? scan_rows(table, rows)
                                         : write_rows(table, rows, value_bytes);
  }
  stele_client_close(client);
  if (!error) return EXIT_SUCCESS;
  fprintf(stderr, "%s\n", stele_error_message(error));
  stele_error_free(error);
  return EXIT_FAILURE;
}
