// What libstele parses: links from crawled pages, stored keys, and pages of cells.
#include "client/library/row.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// The input is a link, then a NUL and its base.
static void parse_link(bytes input) {
  arena pool = {0};
  const char *url = arena_string_of(&pool, input);
  size_t url_size = strlen(url);
  stele_key *key = stele_key_new();
  stele_error *error = stele_key_url(key, url, url_size < input.size ? url + url_size + 1 : NULL);
  bytes made = from_public(stele_key_bytes(key));
  INVARIANT(error ? made.size == 0 : memchr(made.data, '/', made.size) != NULL);
  stele_error_free(error);
  stele_key_free(key);

  stele_range *ranges;
  size_t count;
  stele_error_free(stele_domain_ranges(url, &ranges, &count));
  stele_free(ranges);
  arena_free(&pool);
}

// A string has just one encoding.
static void parse_key(bytes input, stele_order order) {
  stele_key *value = stele_key_new(), *again = stele_key_new();
  stele_bytes rest = to_public(input);
  if (stele_key_read_string(&rest, order, value)) {
    stele_key_string(again, stele_key_bytes(value), order);
  }
  INVARIANT(bytes_equal(from_public(stele_key_bytes(again)),
                        bytes_of(input.data, input.size - rest.size)));
  stele_key_free(value);
  stele_key_free(again);
}

// The input is a run of pages, each a flag and a sized block, and each freed once it has been read.
static void parse_pages(bytes input, bool in_parts) {
  row_assembler assembler = {.in_parts = in_parts};
  status *failure = NULL;
  for (decoder in = decoder_of(input); in.rest.size && !failure;) {
    bool restarts_row = decode_u8(&in) & 1;
    bytes cells = bytes_copy(decode_sized(&in));
    row_assembler_feed(&assembler, &(page){.cells = cells, .restarts_row = restarts_row});
    for (const stele_row *row; !(failure = row_assembler_next(&assembler, &row)) && row;) {
      stele_free(stele_row_copy(row));
    }
    bytes_free(cells);
  }
  status_free(failure);
  row_assembler_free(&assembler);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  bytes input = bytes_of(data, size);
  parse_link(input);
  parse_key(input, STELE_ASCENDING);
  parse_key(input, STELE_DESCENDING);
  parse_pages(input, false);
  parse_pages(input, true);
  return 0;
}
