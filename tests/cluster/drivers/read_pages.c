// Reads a Webtable through libstele: read_pages SERVERS TABLE
//
// Scans for the pages, and looks each one up again by its URL. Prints a line with the size and the
// URL of each, and then its bytes.
#include <stele.h>

#include <stdio.h>
#include <stdlib.h>

static void require(bool holds, const char *complaint) {
  if (holds) return;
  fprintf(stderr, "read_pages: %s\n", complaint);
  exit(EXIT_FAILURE);
}

static void check(stele_error *error) {
  require(!error, stele_error_message(error));
}

static stele_bytes contents_of(const stele_row *row, const char *qualifier) {
  const stele_cell *cell = stele_row_find(row, "contents", stele_text(qualifier));
  require(cell, "a row has a page without its URL, or a URL without its page");
  return cell->value;
}

static void print_page(stele_table *table, const stele_filter *filter, const stele_row *scanned) {
  require(scanned->cell_count == 2, "a page does not have exactly one version");
  stele_bytes page = contents_of(scanned, ""), stored_url = contents_of(scanned, "url");
  char *url = strndup(stored_url.data, stored_url.size);
  stele_key *key = stele_key_new();
  check(stele_key_url(key, url, NULL));
  stele_row *fetched = NULL;
  check(stele_get(table, stele_key_bytes(key), filter, NULL, &fetched));
  stele_bytes again = contents_of(fetched, "");
  require(again.size == page.size && memcmp(again.data, page.data, page.size) == 0,
          "a lookup and a scan disagree");

  printf("%zu %s\n", page.size, url);
  fwrite(page.data, 1, page.size, stdout);
  stele_free(fetched);
  stele_key_free(key);
  free(url);
}

int main(int argc, char **argv) {
  require(argc == 3, "usage: read_pages SERVERS TABLE");
  stele_client *client = NULL;
  check(stele_client_open(&(stele_client_options){.servers = argv[1]}, &client));
  stele_table *table = stele_client_table(client, argv[2]);
  stele_filter *filter = stele_filter_family("contents");

  stele_scan *scan = stele_scan_open(table, &(stele_scan_options){.filter = filter}, NULL);
  for (const stele_row *row; (row = stele_scan_next(scan));) print_page(table, filter, row);
  check(stele_scan_close(scan));
  stele_filter_free(filter);
  stele_client_close(client);
  return EXIT_SUCCESS;
}
