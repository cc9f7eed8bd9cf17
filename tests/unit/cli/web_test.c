// Links, mirrored sites and WARC.
#include "client/cli/transfer/http_message.h"
#include "client/cli/transfer/links.h"
#include "client/cli/transfer/webtable.h"
#include "fixture.h"

#include <unistd.h>
#include <zlib.h>

static buffer text, result;
static arena pool;

// "HREF>TEXT;" for each link.
static const char *links_of(bytes page, const char *content_type) {
  page_links links;
  ASSERT_OK(find_links(&pool, page, content_type, &links));
  result.size = 0;
  for (size_t i = 0; i < links.found.count; i++) {
    buffer_printf(&result, "%s>", links.found.items[i].href);
    buffer_append(&result, links.found.items[i].text);
    buffer_append_byte(&result, ';');
  }
  ARRAY_FREE(&links.found);
  return buffer_string(&result);
}

START_TEST(links_are_found_as_a_browser_finds_them) {
  const char *const cases[][2] = {
      {"", ""},
      {"<A HREF=a?x=1&amp;y>\n one <b>t</b>wo<br>&lt;3 </a><a name=n>no</a>",
       "a?x=1&y>one two <3;"},
      {"<a href=a>open<a href=b>next", "a>open;b>next;"},
      {"<a href=a><img alt=Logo>home<script>x()</script></a>", "a>Logo home;"},
      {"<map><area href=m alt=North></map>", "m>North;"},
      {"<!-- <a href=a> --><script>'<a href=b>'</script><textarea><a href=c>", ""},
      {"<a href=a>x<table><td><a href=b>in</a></table>y</a>", "a>x y;b>in;"},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    ck_assert_str_eq(links_of(bytes_of_string(cases[i][0]), NULL), cases[i][1]);
  }
  buffer_printf(&text, "<a href=a>x");
  append_repeated(&text, "é", 5000);
  ck_assert_uint_eq(strlen(links_of(buffer_bytes(&text), NULL)), strlen("a>;") + 1023);
}

START_TEST(link_text_is_utf8_whatever_the_page_is) {
  ck_assert_str_eq(links_of(LITERAL("<a href=a>caf\xe9 \x80</a>"), NULL), "a>café €;");
  ck_assert_str_eq(links_of(LITERAL("<meta charset=EUC-KR><a href=a>\xc7\xd1</a>"), NULL), "a>한;");
  ck_assert_str_eq(links_of(LITERAL("<meta http-equiv=Content-Type content='text/html; "
                                    "charset=koi8-r'><a href=a>\xc4\xc1</a>"),
                            NULL),
                   "a>да;");
  ck_assert_str_eq(links_of(LITERAL("<meta charset=latin1><a href=a>\xe4\xe0</a>"),
                            "text/html; charset=\"windows-1251\""),
                   "a>да;");
  ck_assert_str_eq(links_of(LITERAL("\xff\xfe<\0a\0 \0h\0r\0e\0f\0=\0a\0>\0x\0"), NULL), "a>x;");
  ck_assert_str_eq(links_of(LITERAL("<meta charset=nonsense><a href=a>\xff</a>"), NULL),
                   "a>\uFFFD;");
}

START_TEST(markup_that_defeats_the_parser_is_given_up) {
  if (_i == 0) append_repeated(&text, "<div>", 50000); // Quadratic time.
  for (int i = 0; _i == 1 && i < 1000; i++) buffer_printf(&text, "<p><b id=%d></p>", i); // Memory.
  if (_i == 2) buffer_printf(&text, "<table><svg><select><title><select><td>"); // An assertion.
  page_links links;
  ASSERT_FAILS(find_links(&pool, buffer_bytes(&text), NULL, &links), STATUS_INVALID_ARGUMENT,
               "too deeply nested");
  ck_assert_str_eq(links_of(LITERAL("<a href=a>next page</a>"), NULL), "a>next page;");
}

START_TEST(a_deep_tree_does_not_overflow_the_stack) {
  append_repeated(&text, "<span>", 200000);
  buffer_printf(&text, "<a href=a>deep");
  ck_assert_str_eq(links_of(buffer_bytes(&text), NULL), "a>deep;");
}

static status *feed_site(importer *import, const void *url) {
  return read_site(import, arena_copy_string(&pool, test_path("site")), url);
}

// The imported lines that contain `part`.
static const char *site_lines(const char *part) {
  import_settings settings = test_settings(NULL);
  char *all = arena_copy_string(&pool, imported_from(&settings, feed_site, "https://X.org/d"));
  result.size = 0;
  for (char *line; (line = strsep(&all, "\n"));) {
    if (strstr(line, part) || *line == '!') buffer_printf(&result, "%s\n", line);
  }
  return buffer_string(&result);
}

START_TEST(links_meet_the_pages_they_name) {
  const char *const pairs[][2] = {{"a b.html", "a b.html"},
                                  {"a b.html", "./a%20b.html#top"},
                                  {"é.html", "%c3%a9.html"},
                                  {"é.html", "../d/é.html"},
                                  {"50%.html", "50%25.html"},
                                  {"c++.html", "c%2B%2B.html"},
                                  {"q?#.html", "q%3F%23.html"},
                                  {"(x)[1].html", "%28x%29[1].html"},
                                  {"\xe9.html", "//x.org:443/d/%E9.html"}};
  buffer_printf(&text, "<meta charset=utf-8><a href='%s'>text</a>", pairs[_i][1]);
  write_test_file("site/!.html", buffer_bytes(&text));
  text.size = 0;
  buffer_printf(&text, "site/%s", pairs[_i][0]);
  write_test_file(buffer_string(&text), LITERAL("target"));
  const char *page = arena_copy_string(&pool, site_lines("contents:=target"));
  text.size = 0;
  buffer_printf(&text, "%.*s anchor:org.x/d/!.html=text\n", (int)strcspn(page, " "), page);
  ck_assert_str_eq(site_lines("anchor:"), buffer_string(&text));
}

START_TEST(anchors_honour_base_and_lead_only_to_the_web) {
  write_test_file("site/a.html",
                  LITERAL("<base href='../other dir/'><a href=p></a><a href=p#x>first</a>"
                          "<a href=p>second</a><a href='#top'>top</a><a href=mailto:a@b.c>m</a>"
                          "<a href=' JavaScript:x()'>j</a><a href=ftp://y.org/>f</a>"
                          "<a href=http://[bad>b</a><a href='HTTP://www.Y.org:80?q'>far</a>"));
  ck_assert_str_eq(site_lines("anchor:"), "org.x/other%20dir/p anchor:org.x/d/a.html=first\n"
                                          "org.y.www/?q anchor:org.x/d/a.html=far\n");
}

START_TEST(symbolic_links_are_followed_only_within_the_site) {
  write_test_file("secret.html", LITERAL("secret"));
  write_test_file("site/en/a.html", LITERAL("a"));
  write_test_file("site/about", LITERAL("\n<!DOCTYPE html>"));
  write_test_file("site/style.css", LITERAL("p {}"));
  write_test_file("site/.git/x.html", LITERAL("x"));
  const char *const links[][2] = {{"site/out.html", "../secret.html"},
                                  {"site/up", ".."},
                                  {"site/en/loop", ".."},
                                  {"site/self", "self"},
                                  {"site/fr", "en"},
                                  {"site/b.html", "en/a.html"}};
  for (size_t i = 0; i < COUNT_OF(links); i++) {
    ck_assert_int_eq(symlink(links[i][1], test_path(links[i][0])), 0);
  }
  ck_assert_int_eq(mkfifo(test_path("site/pipe.html"), 0600), 0);
  ck_assert_str_eq(site_lines("contents:url"),
                   "org.x/d/about contents:url=https://X.org/d/about\n"
                   "org.x/d/b.html contents:url=https://X.org/d/b.html\n"
                   "org.x/d/en/a.html contents:url=https://X.org/d/en/a.html\n"
                   "org.x/d/fr/a.html contents:url=https://X.org/d/fr/a.html\n");
}

static status *parse_body(bytes *body) {
  http_response response = {0};
  status *failure = http_response_parse(&pool, buffer_bytes(&text), &response);
  *body = response.body;
  text.size = 0;
  return failure;
}

static void append_deflated(bytes raw) {
  uLongf size = compressBound(raw.size);
  ck_assert_int_eq(compress2(buffer_reserve(&text, size), &size, raw.data, raw.size, 1), Z_OK);
  text.size += size;
}

START_TEST(http_framing_is_undone) {
  bytes body;
  buffer_printf(
      &text, "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\ntransfer-encoding: Chunked"
             "\r\nContent-Length: 1\r\n\r\n3;x=y\r\na\r\n\r\nA\r\n0123456789\r\n0\r\nT: 1\r\n\r\n");
  ASSERT_OK(parse_body(&body));
  ASSERT_BYTES(body, LITERAL("a\r\n0123456789"));
  buffer_printf(&text, "HTTP/1.0 200 OK\nContent-Encoding: deflate\n\n");
  append_deflated(LITERAL("squeezed"));
  ASSERT_OK(parse_body(&body));
  ASSERT_BYTES(body, LITERAL("squeezed"));

  const char *const bad[][2] = {{"Transfer-Encoding: chunked\n\nffffffffffffffffff\nx", "chunks"},
                                {"Transfer-Encoding: chunked\n\n1\nx\n", "chunks"},
                                {"Content-Length: 9\n\nshort", "cut short"},
                                {"Content-Encoding: gzip\n\n\x1f\x8b\x08", "damaged"},
                                {"Content-Encoding: compress\n\nx", "'compress'"}};
  for (size_t i = 0; i < COUNT_OF(bad); i++) {
    buffer_printf(&text, "HTTP/1.1 200 OK\n%s", bad[i][0]);
    ASSERT_FAILS(parse_body(&body), STATUS_INVALID_ARGUMENT, bad[i][1]);
  }
  buffer_printf(&text, "HTTP/1.1 200 OK\nContent-Encoding: deflate\n\n");
  uint8_t *zeroes = allocate_zeroed(101, MIB);
  append_deflated(bytes_of(zeroes, 101 * MIB));
  free(zeroes);
  ASSERT_FAILS(parse_body(&body), STATUS_INVALID_ARGUMENT, "too large");
}

static void append_record(const char *type, const char *url, const char *content) {
  buffer_printf(&text,
                "WARC/1.1\r\nWARC-Type: %s\r\nwarc-target-uri: %s\r\n"
                "WARC-Date: 1970-01-01T00:00:05.5Z\r\nContent-Length: %zu\r\n\r\n%s\r\n\r\n",
                type, url, strlen(content), content);
}

START_TEST(a_warc_gives_its_successful_captures) {
  append_record("request", "http://x.org/a", "GET /a HTTP/1.1\r\n\r\n");
  append_record("response", "<http://x.org/a>",
                "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n<a href=b>B</a>");
  append_record("response", "http://x.org/gone", "HTTP/1.1 404 Not Found\r\n\r\nno");
  append_record("response", "http://x.org/broken", "nonsense");
  append_record("response", "dns:x.org", "x.org. A");
  append_record("resource", "http://x.org/t", "<a href=c>plain text</a>");
  import_settings settings = test_settings(NULL);
  ck_assert_str_eq(imported(&settings, read_warc, buffer_bytes(&text)),
                   "org.x/a contents:=<a href=b>B</a> @5500000\n"
                   "org.x/a contents:url=http://x.org/a @5500000\n"
                   "org.x/b anchor:org.x/a=B @5500000\n"
                   "org.x/t contents:=<a href=c>plain text</a> @5500000\n"
                   "org.x/t contents:url=http://x.org/t @5500000\n");
  text.size -= 10;
  ASSERT_CONTAINS(imported(&settings, read_warc, buffer_bytes(&text)), "record 6: the file ends");
  ASSERT_CONTAINS(imported(&settings, read_warc, LITERAL("id,a\n")), "expected 'WARC/'");
}

void add_tests(TCase *tests) {
  tcase_add_test(tests, links_are_found_as_a_browser_finds_them);
  tcase_add_test(tests, link_text_is_utf8_whatever_the_page_is);
  tcase_add_loop_test(tests, markup_that_defeats_the_parser_is_given_up, 0, 3);
  tcase_add_test(tests, a_deep_tree_does_not_overflow_the_stack);
  tcase_add_loop_test(tests, links_meet_the_pages_they_name, 0, 9);
  tcase_add_test(tests, anchors_honour_base_and_lead_only_to_the_web);
  tcase_add_test(tests, symbolic_links_are_followed_only_within_the_site);
  tcase_add_test(tests, http_framing_is_undone);
  tcase_add_test(tests, a_warc_gives_its_successful_captures);
}
