// Webtable: a crawl stores pages and the links to them, and a parallel job then reads one domain's
// anchors. Pages have a locality group of their own, so that job never touches them.
#include "example.h"

static const stele_change families[] = {
    {STELE_CREATE_FAMILY, "contents", .gc = {STELE_GC_MAX_VERSIONS, .max_versions = 3},
     .group = "pages"},
    {STELE_SET_GROUP, "pages", .compression = STELE_COMPRESSION_ZSTD},
    {STELE_CREATE_FAMILY, "anchor", .gc = {STELE_GC_MAX_VERSIONS, .max_versions = 1}},
};

static const struct page {
  const char *url, *link, *link_text;
} web[] = {
    {"https://www.example.com/", "/world", "World"},
    {"https://www.example.com/world", "https://Money.Example.com/#top", "Markets"},
    {"https://blog.example.org/post", "https://www.example.com/", "the news"},
    {"https://blog.example.org/other", "https://www.example.com/", "a front page"},
    {"https://example.net/", "https://blog.example.org/post", "another domain"},
};

static void start_row(stele_mutation *changes, const char *url, const char *base) {
  stele_key *key = stele_key_new();
  check(stele_key_url(key, url, base));
  stele_mutation_reset(changes, stele_key_bytes(key));
  stele_key_free(key);
}

static void crawl(stele_table *table, int round) {
  stele_batch *batch = stele_batch_open(table, NULL);
  stele_mutation *changes = stele_mutation_new(stele_text(""));
  for (size_t i = 0; i < COUNT_OF(web); i++) {
    char html[64];
    snprintf(html, sizeof html, "<html>crawl %d</html>", round);
    start_row(changes, web[i].url, NULL);
    stele_mutation_set(changes, "contents", stele_text(""), stele_text(html));
    stele_batch_add(batch, changes, i);

    // A link belongs to the row of the page that it points to.
    start_row(changes, web[i].link, web[i].url);
    stele_mutation_set(changes, "anchor", stele_text(web[i].url), stele_text(web[i].link_text));
    stele_batch_add(batch, changes, i);
  }
  stele_mutation_free(changes);
  check(stele_batch_close(batch));
}

// Each worker has a count of its own, so none needs a lock.
static bool count_anchors(void *count, const stele_row *row) {
  *(size_t *)count += row->cell_count;
  return true;
}

static size_t links_into(stele_table *table, const char *domain) {
  stele_range *ranges;
  size_t range_count, counts[2] = {0};
  check(stele_domain_ranges(domain, &ranges, &range_count));
  stele_filter *anchors = stele_filter_family("anchor");
  stele_scan_options options = {.ranges = ranges, .range_count = range_count, .filter = anchors};
  check(stele_scan_parallel(table, &options, NULL, count_anchors,
                            (void *[]){&counts[0], &counts[1]}, COUNT_OF(counts)));
  stele_filter_free(anchors);
  stele_free(ranges);
  return counts[0] + counts[1];
}

int main(void) {
  stele_client *client;
  check(stele_client_open(NULL, &client));
  stele_table *table = fresh_table(client, "example-webtable", families, COUNT_OF(families));
  for (int round = 1; round <= 5; round++) crawl(table, round);

  stele_filter *contents = stele_filter_family("contents");
  stele_row *row;
  check(stele_get(table, stele_text("com.example.www/"), contents, NULL, &row));
  for (size_t i = 0; i < row->cell_count; i++) {
    printf("%.*s %.*s\n", TEXT(row->key), TEXT(row->cells[i].value));
  }
  printf("links into example.com: %zu\n", links_into(table, "example.com"));

  stele_free(row);
  stele_filter_free(contents);
  stele_client_close(client);
}
