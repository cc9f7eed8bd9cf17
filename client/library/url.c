// Row keys from URLs. libcurl parses and resolves them, and libidn2 makes the punycode.
#include "client/library/library.h"

#include "common/base/escape.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <idn2.h>

static bool is_among(uint8_t byte, const char *set) {
  return byte && strchr(set, byte);
}

static bool is_unreserved(uint8_t byte) {
  uint8_t letter = byte | 0x20;
  return (letter >= 'a' && letter <= 'z') || is_among(byte, "0123456789-._~");
}

// The byte that the %XX at `at` stands for, or -1.
static int escaped_byte(const char *at) {
  static const char digits[] = "0123456789abcdefABCDEF";
  if (at[0] != '%' || !is_among((uint8_t)at[1], digits) || !is_among((uint8_t)at[2], digits)) {
    return -1;
  }
  return (int)strtol((char[]){at[1], at[2], '\0'}, NULL, 16);
}

// Gives the many spellings of a link one form, before it is parsed: what a browser drops is
// dropped, what it escapes is escaped, and escapes are as RFC 3986, section 6.2.2, has them.
static const char *tidy(buffer *out, const char *url) {
  while (*url && (uint8_t)*url <= ' ') url++;
  const char *end = strchrnul(url, '#');
  bool has_fragment = *end;
  while (!has_fragment && end > url && (uint8_t)end[-1] <= ' ') end--;
  const char *query = strchrnul(url, '?');

  out->size = 0;
  for (const char *at = url; at < end; at++) {
    int escaped = escaped_byte(at);
    uint8_t byte = escaped < 0 ? (uint8_t)*at : (uint8_t)escaped;
    if (escaped >= 0) at += 2;
    if (escaped < 0 && is_among(byte, "\t\n\r")) continue;
    if (escaped < 0 && byte == '\\' && at < query) byte = '/';
    bool plain = escaped < 0 ? byte > ' ' && byte < 0x7f && !is_among(byte, "\"<>`{}%")
                             : is_unreserved(byte);
    if (plain) {
      buffer_append_byte(out, byte);
    } else {
      buffer_printf(out, "%%%02X", byte);
    }
  }
  return buffer_string(out);
}

static status *bad_url(const char *url, const char *reason) {
  return status_new(STATUS_INVALID_ARGUMENT, "\"%s\" is not the URL of a page: %s",
                    PRINTABLE(bytes_of_string(url)), reason);
}

// Resolves `url` against what `parsed` holds.
static status *parse(CURLU *parsed, const char *url, bool has_base) {
  buffer text = {0};
  const char *clean = tidy(&text, url);
  CURLUcode code = *clean || !has_base
                       ? curl_url_set(parsed, CURLUPART_URL, clean, CURLU_NON_SUPPORT_SCHEME)
                       : CURLUE_OK;
  buffer_free(&text);
  return code ? bad_url(url, curl_url_strerror(code)) : NULL;
}

static void append_labels_reversed(buffer *out, bytes host) {
  for (const uint8_t *dot; (dot = memrchr(host.data, '.', host.size));) {
    size_t before = (size_t)(dot - host.data);
    buffer_append(out, bytes_of(dot + 1, host.size - before - 1));
    buffer_append_byte(out, '.');
    host.size = before;
  }
  buffer_append(out, host);
}

static status *append_host(buffer *out, char *host, const char *url) {
  bool is_ascii = true;
  for (char *at = host; *at; at++) {
    if (*at >= 'A' && *at <= 'Z') *at |= 0x20;
    if ((uint8_t)*at >= 0x80) is_ascii = false;
  }
  // IDNA forbids some ASCII names that are in use, such as r3---sn.example.com.
  char *encoded = NULL;
  int code = is_ascii ? IDN2_OK : idn2_to_ascii_8z(host, &encoded, IDN2_NONTRANSITIONAL);
  if (code != IDN2_OK) return bad_url(url, idn2_strerror(code));
  if (encoded) host = encoded;

  size_t size = strlen(host);
  if (size > 0 && host[size - 1] == '.') host[--size] = '\0';
  struct in_addr address;
  if (*host == '[' || inet_pton(AF_INET, host, &address) == 1) {
    buffer_append(out, bytes_of(host, size));
  } else {
    append_labels_reversed(out, bytes_of(host, size));
  }
  idn2_free(encoded);
  return size ? NULL : bad_url(url, "it has no host");
}

static void append_part(buffer *out, CURLU *parsed, CURLUPart part, const char *before) {
  char *text;
  if (curl_url_get(parsed, part, &text, CURLU_NO_DEFAULT_PORT) != CURLUE_OK) return;
  if (*text) buffer_printf(out, "%s%s", before, text);
  curl_free(text);
}

static status *append_url_key(buffer *out, const char *url, const char *base) {
  CURLU *parsed = curl_url();
  INVARIANT(parsed);
  status *failure = base ? parse(parsed, base, false) : NULL;
  if (!failure) failure = parse(parsed, url, base);
  char *host = NULL;
  if (!failure) {
    failure = curl_url_get(parsed, CURLUPART_HOST, &host, 0) ? bad_url(url, "it has no host")
                                                             : append_host(out, host, url);
  }
  if (!failure) {
    append_part(out, parsed, CURLUPART_PORT, ":");
    append_part(out, parsed, CURLUPART_PATH, "");
    append_part(out, parsed, CURLUPART_QUERY, "?");
  }
  curl_free(host);
  curl_url_cleanup(parsed);
  return failure;
}

stele_error *stele_key_url(stele_key *key, const char *url, const char *base) {
  buffer made = {0};
  status *failure = append_url_key(&made, url, base);
  if (!failure) stele_key_raw(key, to_public(buffer_bytes(&made)));
  buffer_free(&made);
  return to_error(failure);
}

static stele_bytes followed_by(arena *pool, bytes host, char next) {
  char *bound = arena_string_of(pool, host);
  bound[host.size] = next;
  return (stele_bytes){bound, host.size + 1};
}

stele_error *stele_domain_ranges(const char *domain, stele_range **ranges, size_t *count) {
  *ranges = NULL;
  *count = 0;
  const char *after_address = *domain == '[' ? strchrnul(domain, ']') : domain;
  char *url = string_format("http://%s/", domain);
  buffer key = {0};
  status *failure = append_url_key(&key, url, NULL);
  if (failure || !*domain || strpbrk(after_address, "/\\:?#@")) {
    status_free(failure);
    failure = status_new(STATUS_INVALID_ARGUMENT, "\"%s\" is not a domain, such as example.org",
                         PRINTABLE(bytes_of_string(domain)));
  } else {
    // After the host comes a subdomain's '.', a path's '/' (the next byte up), or a port's ':'.
    bytes host = bytes_of(key.data, key.size - 1);
    stele_range *made = *ranges = result_new(2 * sizeof *made, 0);
    arena *pool = result_pool(made);
    made[0] = (stele_range){followed_by(pool, host, '.'), followed_by(pool, host, '/' + 1)};
    made[1] = (stele_range){followed_by(pool, host, ':'), followed_by(pool, host, ':' + 1)};
    *count = 2;
  }
  buffer_free(&key);
  free(url);
  return to_error(failure);
}
