#include "client/cli/text/listing.h"

#include "client/cli/text/numbers.h"

#include <ctype.h>

enum { LINES_TO_ALIGN = 200, COLUMN_GAP = 2, WIDEST_PADDED_FIELD = 72, NARROWEST_CUT_FIELD = 24 };

static void append_cut(buffer *out, bytes field, size_t room) {
  size_t columns = room;
  if (fit_columns(field, &columns).size == field.size) {
    buffer_append(out, field);
    return;
  }
  columns = room - 1;
  buffer_append(out, fit_columns(field, &columns));
  buffer_append(out, LITERAL("…"));
}

// Goes through the held fields, widening the columns and, if `writes`, writing them.
static void lay_out(listing *list, bool writes) {
  size_t column = 0, used = 0, padding = 0;
  for (size_t at = 0, end = 0; at < list->held.size; at = ++end) {
    while (list->held.data[end] != '\t' && list->held.data[end] != '\n') end++;
    bytes field = bytes_of(list->held.data + at, end - at);
    if (writes && field.size) {
      memset(buffer_extend(list->out, padding), ' ', padding);
      used += padding;
      padding = 0;
    }
    if (list->held.data[end] == '\n') {
      size_t room = MAX_OF(list->line_columns, used + NARROWEST_CUT_FIELD) - used;
      if (writes) append_cut(list->out, field, list->line_columns ? room : SIZE_MAX);
      if (writes) buffer_append_byte(list->out, '\n');
      column = used = padding = 0;
      continue;
    }
    size_t width = SIZE_MAX;
    fit_columns(field, &width);
    if (width <= WIDEST_PADDED_FIELD) list->widths[column] = MAX_OF(list->widths[column], width);
    if (writes) buffer_append(list->out, field);
    used += width;
    padding += MAX_OF(list->widths[column], width) - width + COLUMN_GAP;
    column++;
  }
}

void listing_flush(listing *list) {
  lay_out(list, false);
  lay_out(list, true);
  buffer_free(&list->held);
}

static void hold_headings(listing *list) {
  for (const char *const *name = list->columns; *name; name++) {
    for (const char *letter = *name; *letter; letter++) {
      buffer_append_byte(&list->held, *letter == '_' ? ' ' : (uint8_t)toupper(*letter));
    }
    buffer_append_byte(&list->held, name[1] ? '\t' : '\n');
  }
}

// Returns where the field's text goes.
static buffer *begin_field(listing *list) {
  if (list->style == LISTING_JSON) {
    buffer_printf(list->out, "%c\"%s\":", list->next_column ? ',' : '{',
                  list->columns[list->next_column]);
  }
  if (list->style != LISTING_TABLE) return list->out;
  if (!list->held_lines && !list->next_column) hold_headings(list);
  return &list->held;
}

static void end_field(listing *list, buffer *out) {
  if (list->columns[++list->next_column]) {
    if (list->style != LISTING_JSON) buffer_append_byte(out, '\t');
    return;
  }
  if (list->style == LISTING_JSON) buffer_append_byte(out, '}');
  buffer_append_byte(out, '\n');
  list->next_column = 0;
  if (++list->held_lines % LINES_TO_ALIGN == 0 || list->held.size > MIB) listing_flush(list);
}

void listing_quoted(listing *list, bytes text) {
  buffer *out = begin_field(list);
  if (list->style == LISTING_JSON) {
    quote_json(out, text);
  } else {
    buffer_append(out, text);
  }
  end_field(list, out);
}

static void add_in_style(listing *list, bytes raw, quoting style) {
  buffer quoted = {0};
  quote(&quoted, raw, style);
  listing_quoted(list, buffer_bytes(&quoted));
  buffer_free(&quoted);
}

void listing_bytes(listing *list, bytes raw) {
  add_in_style(list, raw, QUOTE_TYPED);
}

void listing_text(listing *list, const char *text) {
  add_in_style(list, bytes_of_string(text), QUOTE_MESSAGE);
}

void listing_number(listing *list, uint64_t number) {
  buffer *out = begin_field(list);
  format_integer(out, (int64_t)number);
  end_field(list, out);
}

void listing_size(listing *list, uint64_t size_bytes) {
  if (list->style == LISTING_TABLE) {
    listing_text(list, ROUNDED_SIZE(size_bytes));
  } else {
    listing_number(list, size_bytes);
  }
}

void listing_flag(listing *list, bool flag) {
  static const char *const words[2][2] = {{"no", "yes"}, {"false", "true"}};
  buffer *out = begin_field(list);
  buffer_append(out, bytes_of_string(words[list->style == LISTING_JSON][flag]));
  end_field(list, out);
}
