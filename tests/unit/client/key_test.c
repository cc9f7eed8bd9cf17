#include "fake_cluster.h"

static bytes raw(stele_bytes value) {
  return bytes_of(value.data, value.size);
}

static bool contains(stele_range range, stele_bytes key) {
  return row_range_contains((row_range){raw(range.start), raw(range.end)}, raw(key));
}

typedef enum field_kind { STRING, UNSIGNED, SIGNED, TIME, FIELD_KINDS } field_kind;

typedef struct field {
  field_kind kind;
  stele_order order;
  uint64_t number;
  uint8_t text[3];
  size_t text_size;
} field;

// From few values, at the edges, so that ties and prefixes are common.
static field random_like(rng *chance, field shape) {
  static const uint8_t letters[] = {0x00, 0x01, 'a', 0xfe, 0xff};
  static const uint64_t numbers[] = {0, 255, 256, INT64_MAX, UINT64_MAX};
  shape.number = numbers[rng_below(chance, COUNT_OF(numbers))] + rng_below(chance, 2);
  shape.text_size = rng_below(chance, sizeof shape.text + 1);
  for (size_t i = 0; i < shape.text_size; i++) {
    shape.text[i] = letters[rng_below(chance, sizeof letters)];
  }
  return shape;
}

static int sign(int order) {
  return (order > 0) - (order < 0);
}

static int compare_fields(const field *a, const field *b) {
  int order = (a->number > b->number) - (a->number < b->number);
  if (a->kind == STRING) {
    order = sign(bytes_compare(bytes_of(a->text, a->text_size), bytes_of(b->text, b->text_size)));
  } else if (a->kind != UNSIGNED) {
    order = ((int64_t)a->number > (int64_t)b->number) - ((int64_t)a->number < (int64_t)b->number);
  }
  return a->order == STELE_DESCENDING ? -order : order;
}

static void append(stele_key *key, const field *one) {
  if (one->kind == STRING)
    stele_key_string(key, (stele_bytes){one->text, one->text_size}, one->order);
  if (one->kind == UNSIGNED) stele_key_uint64(key, one->number, one->order);
  if (one->kind == SIGNED) stele_key_int64(key, (int64_t)one->number, one->order);
  if (one->kind == TIME) stele_key_time(key, (int64_t)one->number, one->order);
}

static bool reads_back(stele_bytes *rest, const field *one) {
  uint64_t number = 0;
  int64_t signed_number = 0;
  stele_key *text = stele_key_new();
  bool read = one->kind == STRING     ? stele_key_read_string(rest, one->order, text)
              : one->kind == UNSIGNED ? stele_key_read_uint64(rest, one->order, &number)
              : one->kind == SIGNED   ? stele_key_read_int64(rest, one->order, &signed_number)
                                      : stele_key_read_time(rest, one->order, &signed_number);
  if (read && one->kind == STRING) {
    ASSERT_BYTES(raw(stele_key_bytes(text)), bytes_of(one->text, one->text_size));
  } else if (read) {
    ck_assert_uint_eq(number | (uint64_t)signed_number, one->number);
  }
  stele_key_free(text);
  return read;
}

START_TEST(keys_sort_as_their_fields_and_read_back) {
  enum { FIELDS = 3 };
  rng chance = {test_seed()};
  for (int round = 0; round < 5000; round++) {
    stele_key *a = stele_key_new(), *b = stele_key_new(), *leading = stele_key_new();
    field of_a[FIELDS];
    int order = 0, leading_order = 0;
    size_t leading_count = rng_below(&chance, FIELDS + 1);
    for (size_t i = 0; i < FIELDS; i++) {
      field shape = {.kind = rng_below(&chance, 2) ? STRING : rng_below(&chance, FIELD_KINDS),
                     .order = rng_below(&chance, 2)};
      of_a[i] = random_like(&chance, shape);
      field of_b = rng_below(&chance, 2) ? of_a[i] : random_like(&chance, shape);
      append(a, &of_a[i]);
      append(b, &of_b);
      if (!order) order = compare_fields(&of_a[i], &of_b);
      if (i >= leading_count) continue;
      append(leading, &of_a[i]);
      leading_order = order;
    }
    stele_bytes rest = stele_key_bytes(a), other = stele_key_bytes(b);
    ck_assert_int_eq(sign(bytes_compare(raw(rest), raw(other))), order);
    ck_assert(contains(stele_key_prefix_range(leading), other) == (leading_order == 0));
    ck_assert(contains(stele_key_row_range(a), other) == (order == 0));

    stele_bytes cut = {rest.data, rest.size - 1};
    for (size_t i = 0; i < FIELDS; i++) {
      ck_assert(reads_back(&rest, &of_a[i]));
      ck_assert(reads_back(&cut, &of_a[i]) == (i + 1 < FIELDS));
    }
    ck_assert_uint_eq(rest.size, 0);
    stele_key_free(a);
    stele_key_free(b);
    stele_key_free(leading);
  }
}
END_TEST

// Applications have stored these bytes.
START_TEST(encodings_never_change) {
  stele_key *key = stele_key_new();
  stele_key_string(key, (stele_bytes){"a\0", 2}, STELE_ASCENDING);
  stele_key_string(key, stele_text("a"), STELE_DESCENDING);
  stele_key_int64(key, -2, STELE_ASCENDING);
  ASSERT_BYTES(raw(stele_key_bytes(key)),
               LITERAL("a\x00\xff\x00\x01\x9e\xff\xfe\x7f\xff\xff\xff\xff\xff\xff\xfe"));
  stele_key_clear(key);
  stele_key_salt(key, 256); // XXH3-64 of nothing is 2d06800538d394c2.
  ASSERT_BYTES(raw(stele_key_bytes(key)), LITERAL("\xc2"));
  stele_key_free(key);
}
END_TEST

START_TEST(salts_spread_neighbours) {
  size_t counts[8] = {0};
  stele_key *key = stele_key_new();
  for (uint64_t i = 0; i < 800; i++) {
    stele_key_clear(key);
    stele_key_uint64(key, i, STELE_ASCENDING);
    stele_key_salt(key, COUNT_OF(counts));
    stele_bytes rest = stele_key_bytes(key);
    counts[raw(rest).data[0]]++;
    ck_assert(stele_key_read_salt(&rest));
    ck_assert(reads_back(&rest, &(field){.kind = UNSIGNED, .number = i}));
  }
  for (size_t i = 0; i < COUNT_OF(counts); i++) ck_assert_uint_gt(counts[i], 60);
  stele_key_free(key);
}
END_TEST

START_TEST(buckets_round_down) {
  ck_assert_int_eq(stele_time_bucket(0, 10), 0);
  ck_assert_int_eq(stele_time_bucket(19, 10), 10);
  ck_assert_int_eq(stele_time_bucket(-1, 10), -10);
  ck_assert_int_eq(stele_time_bucket(-10, 10), -10);
  ck_assert_int_eq(stele_time_bucket(INT64_MIN, 10), INT64_MIN);
}
END_TEST

static const struct {
  const char *url, *base, *key; // No key: refused.
} urls[] = {
    {"https://www.CNN.com/a?b", NULL, "com.cnn.www/a?b"},
    {"http://cnn.com", NULL, "com.cnn/"},
    {"http://cnn.com?q", NULL, "com.cnn/?q"},
    {"HTTP://user:secret@cnn.com.:80/A#part", NULL, "com.cnn/A"},
    {"https://cnn.com:443/", NULL, "com.cnn/"},
    {"https://cnn.com:80/", NULL, "com.cnn:80/"},
    {"http://localhost:8080/x", NULL, "localhost:8080/x"},
    {"http://192.168.0.1:81/x", NULL, "192.168.0.1:81/x"},
    {"http://[2001:DB8::1]:81/x", NULL, "[2001:db8::1]:81/x"},
    {"http://www.BÜcher.example/", NULL, "example.xn--bcher-kva.www/"},
    {"http://faß.de/", NULL, "de.xn--fa-hia/"},
    {"http://r3---sn.my_host.com/", NULL, "com.my_host.r3---sn/"},
    {" http://a.b/c d/\xc3\xa9?x y \n", NULL, "b.a/c%20d/%C3%A9?x%20y"},
    {"http://a.b/%7e%41%c3%a9%2f%3F100%", NULL, "b.a/~A%C3%A9%2F%3F100%25"},
    {"http://a.b/x/../y/./z", NULL, "b.a/y/z"},
    {"gopher2://a.b/x", NULL, "b.a/x"},
    {"../up.html#top", "https://a.b/x/y/z.html?q", "b.a/x/up.html"},
    {"../../../../far", "https://a.b/x/y", "b.a/far"},
    {"/root", "https://a.b:8/x/y?q=/z", "b.a:8/root"},
    {"//c.d/e", "https://a.b:8/x", "d.c/e"},
    {"?new", "https://a.b/x/y?old", "b.a/x/y?new"},
    {"#top", "https://a.b/x/y?q", "b.a/x/y?q"},
    {"", "https://a.b/x/y", "b.a/x/y"},
    {".", "https://a.b/x/y", "b.a/x/"},
    {"..", "https://a.b/x/y/z", "b.a/x/"},
    {"page", "https://a.b", "b.a/page"},
    {"sub\\page one?a\\b", "https://a.b/x/", "b.a/x/sub/page%20one?a\\b"},
    {"http://c.d/", "https://a.b:8/x?q", "d.c/"},
    {"mailto:someone@a.b", "https://a.b/", NULL},
    {"javascript:void(0)", "https://a.b/", NULL},
    {"file:///etc/hosts", NULL, NULL},
    {"relative/path", NULL, NULL},
    {"http://", NULL, NULL},
    {"http://a.b:99999/", NULL, NULL},
    {"http://\xff.b/", NULL, NULL},
    {"", NULL, NULL},
};

START_TEST(urls_become_reversed_keys) {
  stele_key *key = stele_key_new();
  for (size_t i = 0; i < COUNT_OF(urls); i++) {
    stele_key_clear(key);
    stele_error *error = stele_key_url(key, urls[i].url, urls[i].base);
    ASSERT_BYTES(raw(stele_key_bytes(key)), bytes_of_string(urls[i].key ? urls[i].key : ""));
    ASSERT_ERROR(error, urls[i].key ? STELE_OK : STELE_INVALID_ARGUMENT, "");
  }
  stele_key_free(key);
}
END_TEST

static bool domain_has(const char *domain, const char *key) {
  stele_range *ranges;
  size_t count;
  ASSERT_DONE(stele_domain_ranges(domain, &ranges, &count));
  bool found = false;
  for (size_t i = 0; i < count; i++) found |= contains(ranges[i], stele_text(key));
  stele_free(ranges);
  return found;
}

START_TEST(a_domain_takes_in_subdomains_and_ports_only) {
  const char *inside[] = {"com.cnn/", "com.cnn/z\xff", "com.cnn.www/a", "com.cnn:8080/"};
  const char *outside[] = {"com.cnnfn/",  "com.cnn-x/", "com.cnn0/",
                           "com.cnn9.a/", "com.cn/",    "com/"};
  for (size_t i = 0; i < COUNT_OF(inside); i++) ck_assert(domain_has("CNN.com", inside[i]));
  for (size_t i = 0; i < COUNT_OF(outside); i++) ck_assert(!domain_has("CNN.com", outside[i]));
  ck_assert(domain_has("com", "com.cnn/"));
  ck_assert(domain_has("bücher.example", "example.xn--bcher-kva/"));
  ck_assert(domain_has("10.0.0.1", "10.0.0.1:81/") && !domain_has("10.0.0.1", "10.0.0.12/"));
  ck_assert(domain_has("[::1]", "[::1]/"));

  const char *refused[] = {"", ".", "https://cnn.com", "cnn.com/a", "cnn.com:80", "a b"};
  for (size_t i = 0; i < COUNT_OF(refused); i++) {
    stele_range *ranges;
    size_t count;
    ASSERT_ERROR(stele_domain_ranges(refused[i], &ranges, &count), STELE_INVALID_ARGUMENT,
                 "domain");
  }
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, keys_sort_as_their_fields_and_read_back);
  tcase_add_test(tests, encodings_never_change);
  tcase_add_test(tests, salts_spread_neighbours);
  tcase_add_test(tests, buckets_round_down);
  tcase_add_test(tests, urls_become_reversed_keys);
  tcase_add_test(tests, a_domain_takes_in_subdomains_and_ports_only);
}
