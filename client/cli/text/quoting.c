#include "client/cli/text/quoting.h"

#include <ctype.h>
#include <strings.h>
#include <wchar.h>

static const char hex_digits[] = "0123456789abcdef";

// The length of the character at `at`, or 0 if it is malformed.
static size_t decode_character(bytes text, size_t at, uint32_t *character) {
  static const uint32_t lowest[] = {0, 0, 0x80, 0x800, 0x10000};
  uint8_t lead = text.data[at];
  *character = lead;
  if (lead < 0x80) return 1;
  size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
  if (lead < 0xc0 || lead > 0xf4 || length > text.size - at) return 0;
  uint32_t code = lead & (0x7fu >> length);
  for (size_t i = 1; i < length; i++) {
    if ((text.data[at + i] & 0xc0) != 0x80) return 0;
    code = code << 6 | (text.data[at + i] & 0x3f);
  }
  *character = code;
  bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
  return code < lowest[length] || code > 0x10ffff || is_surrogate ? 0 : length;
}

static bool is_harmless(uint32_t character) {
  // The joiners U+200C and U+200D pass, since several scripts and many emoji need them.
  static const uint32_t unsafe[][2] = {
      {0, 0x1f},        {0x7f, 0x9f},     {0x61c, 0x61c},     {0x200b, 0x200b},
      {0x200e, 0x200f}, {0x2028, 0x202e}, {0x2060, 0x206f},   {0xfeff, 0xfeff},
      {0xfff9, 0xfffb}, {0xfffe, 0xffff}, {0xe0000, 0xe007f},
  };
  for (size_t i = 0; i < COUNT_OF(unsafe) && character >= unsafe[i][0]; i++) {
    if (character <= unsafe[i][1]) return false;
  }
  return true;
}

// Imports and exports spend their time here, so it looks at 16 bytes at once.
size_t plain_run_end(bytes text, size_t at, char stop) {
  typedef int8_t lanes __attribute__((vector_size(16)));
  for (; text.size - at >= sizeof(lanes); at += sizeof(lanes)) {
    lanes block;
    memcpy(&block, text.data + at, sizeof block);
    lanes special = (block < ' ') | (block == 0x7f) | (block == '\\') | (block == (int8_t)stop);
    uint64_t halves[2];
    memcpy(halves, &special, sizeof halves);
    if (halves[0] | halves[1]) break;
  }
  for (; at < text.size; at++) {
    uint8_t byte = text.data[at];
    if (byte < ' ' || byte > '~' || byte == '\\' || byte == (uint8_t)stop) break;
  }
  return at;
}

// Copies the plain run that starts at `*at`. False if that was the rest of the text.
static bool copy_plain_run(buffer *out, bytes text, size_t *at, char stop) {
  size_t end = plain_run_end(text, *at, stop);
  if (end > *at) buffer_append(out, bytes_of(text.data + *at, end - *at));
  *at = end;
  return end < text.size;
}

// The two-character escapes that JSON and our own form share.
static const char escaped_bytes[] = "\\\n\r\t", escape_letters[] = "\\nrt";

static bool append_short_escape(buffer *out, uint8_t byte) {
  const char *found = byte ? strchr(escaped_bytes, byte) : NULL;
  if (found) buffer_append(out, bytes_of((char[]){'\\', escape_letters[found - escaped_bytes]}, 2));
  return found;
}

static void append_escape(buffer *out, uint8_t byte) {
  if (append_short_escape(out, byte)) return;
  const char code[] = {'\\', 'x', hex_digits[byte >> 4], hex_digits[byte & 15]};
  buffer_append(out, bytes_of(code, sizeof code));
}

static bool passes(uint32_t character, quoting style) {
  if (character == '\\') return style == QUOTE_MESSAGE || style == QUOTE_PROSE;
  if (character == '\n' || character == '\r' || character == '\t') return style == QUOTE_PROSE;
  return character != '=' && is_harmless(character);
}

void quote(buffer *out, bytes raw, quoting style) {
  // A space at either end would be lost among the padding of a table.
  bool shows_edges = raw.size > 0 && (style == QUOTE_TYPED || style == QUOTE_QUALIFIER);
  bool ends_in_space = shows_edges && raw.data[raw.size - 1] == ' ';
  raw.size -= ends_in_space;
  size_t at = 0;
  if (shows_edges && raw.size > 0 && raw.data[0] == ' ') append_escape(out, raw.data[at++]);
  while (copy_plain_run(out, raw, &at, style == QUOTE_QUALIFIER ? '=' : '\\')) {
    uint32_t character;
    size_t length = decode_character(raw, at, &character);
    if (length && passes(character, style)) {
      buffer_append(out, bytes_of(raw.data + at, length));
      at += length;
    } else {
      append_escape(out, raw.data[at++]);
    }
  }
  if (ends_in_space) append_escape(out, ' ');
}

status *unquote(arena *pool, bytes typed, bytes *raw) {
  uint8_t *result = arena_allocate(pool, typed.size + 1);
  size_t size = 0;
  for (size_t at = 0; at < typed.size; at++) {
    const uint8_t *rest = typed.data + at;
    size_t left = typed.size - at;
    const char *letter = left > 1 && rest[1] ? strchr(escape_letters, rest[1]) : NULL;
    if (rest[0] != '\\') {
      result[size++] = rest[0];
    } else if (letter) {
      result[size++] = (uint8_t)escaped_bytes[letter - escape_letters];
      at++;
    } else if (left > 3 && rest[1] == 'x' && isxdigit(rest[2]) && isxdigit(rest[3])) {
      result[size++] = (uint8_t)strtoul((char[]){(char)rest[2], (char)rest[3], 0}, NULL, 16);
      at += 3;
    } else {
      return status_new(STATUS_INVALID_ARGUMENT,
                        "the backslash before '%s' starts no escape; write \\\\ for a backslash, "
                        "or \\n, \\r, \\t or \\xNN",
                        PRINTABLE(bytes_of(rest + 1, MIN_OF(left - 1, 12))));
    }
  }
  *raw = bytes_of(result, size);
  return NULL;
}

static void append_json_escape(buffer *out, uint32_t character) {
  if (character == '"') {
    buffer_append(out, LITERAL("\\\""));
  } else if (character > 0xffff) {
    character -= 0x10000;
    buffer_printf(out, "\\u%04x\\u%04x", 0xd800 + (character >> 10), 0xdc00 + (character & 0x3ff));
  } else if (character > 0x7f || !append_short_escape(out, (uint8_t)character)) {
    buffer_printf(out, "\\u%04x", character);
  }
}

// jansson would let C1 controls and direction marks through to a terminal.
bool quote_json(buffer *out, bytes text) {
  size_t start = out->size, at = 0;
  buffer_append_byte(out, '"');
  while (copy_plain_run(out, text, &at, '"')) {
    uint32_t character;
    size_t length = decode_character(text, at, &character);
    if (!length) {
      out->size = start;
      return false;
    }
    if (length > 1 && is_harmless(character)) {
      buffer_append(out, bytes_of(text.data + at, length));
    } else {
      append_json_escape(out, character);
    }
    at += length;
  }
  buffer_append_byte(out, '"');
  return true;
}

size_t utf8_valid_prefix(bytes text) {
  size_t at = 0, length;
  uint32_t character;
  while ((at = plain_run_end(text, at, '\\')) < text.size &&
         (length = decode_character(text, at, &character))) {
    at += length;
  }
  return at;
}

bytes fit_columns(bytes text, size_t *columns) {
  size_t at = 0, used = 0, length;
  uint32_t character;
  while (at < text.size && (length = decode_character(text, at, &character))) {
    size_t width = (size_t)abs(wcwidth((wchar_t)character));
    if (used + width > *columns) break;
    used += width;
    at += length;
  }
  *columns = used;
  return bytes_of(text.data, at);
}

bytes trim_spaces(bytes text) {
  while (text.size && isspace(text.data[text.size - 1])) text.size--;
  while (text.size && isspace(text.data[0])) text = bytes_of(text.data + 1, text.size - 1);
  return text;
}

bool starts_with_word(bytes text, const char *word) {
  size_t length = strlen(word);
  return text.size >= length &&
         (!length || strncasecmp((const char *)text.data, word, length) == 0);
}

uint64_t count_line_feeds(bytes text) {
  uint64_t count = 0;
  const uint8_t *end = text.data + text.size;
  for (const uint8_t *at = text.data; (at = memchr(at, '\n', (size_t)(end - at))); at++) count++;
  return count;
}

bool ends_with_word(bytes text, const char *word) {
  size_t length = strlen(word);
  return text.size >= length && equals_word(bytes_of(text.data + text.size - length, length), word);
}

bool equals_word(bytes text, const char *word) {
  return text.size == strlen(word) && starts_with_word(text, word);
}

enum { LONGEST_SUGGESTION = 64 };

// Insertions, deletions, changes and swaps of neighbours.
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length) {
  uint8_t cost[LONGEST_SUGGESTION + 1][LONGEST_SUGGESTION + 1] = {{0}};
  for (size_t i = 0; i <= a_length; i++) {
    for (size_t j = 0; j <= b_length; j++) {
      int best = (int)(i + j);
      if (i && j) {
        bool differ = tolower((uint8_t)a[i - 1]) != tolower((uint8_t)b[j - 1]);
        best = MIN_OF(cost[i - 1][j], cost[i][j - 1]) + 1;
        best = MIN_OF(best, cost[i - 1][j - 1] + differ);
      }
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        best = MIN_OF(best, cost[i - 2][j - 2] + 1);
      }
      cost[i][j] = (uint8_t)best;
    }
  }
  return cost[a_length][b_length];
}

void suggestion_consider(suggestion *guess, const char *name) {
  size_t typed_length = strlen(guess->typed), length = strlen(name);
  if (typed_length > LONGEST_SUGGESTION || length > LONGEST_SUGGESTION) return;
  size_t distance = edit_distance(guess->typed, typed_length, name, length);
  bool is_near = distance <= MAX_OF(typed_length / 3, 1) ||
                 (typed_length >= 3 && starts_with_word(bytes_of_string(name), guess->typed));
  if (is_near && (!guess->best || distance < guess->distance)) {
    guess->best = name;
    guess->distance = distance;
  }
}
