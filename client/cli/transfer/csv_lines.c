#include "client/cli/transfer/csv_lines.h"

#include "client/cli/library.h"
#include "client/cli/text/quoting.h"
#include "common/model/limits.h"

#include <csv.h>
#include <inttypes.h>

#define MAX_RECORD_BYTES (MAX_VALUE_BYTES + MIB)
#define STRICT_OPTIONS (CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL)
enum { MAX_FIELDS = MAX_MUTATIONS };

struct csv_lines {
  struct csv_parser parser;
  csv_visitor *visit;
  void *context;
  status *failure;

  uint64_t line;       // Where the current record starts.
  bool follows_return; // The last record ended with CR, which an LF may complete.
  buffer text;         // The record's fields so far, end to end.
  ARRAY(bytes) fields; // Only their sizes, until the record ends.
};

csv_lines *csv_lines_open(char delimiter, csv_visitor *visit, void *context) {
  csv_lines *reader = NEW(csv_lines);
  *reader = (csv_lines){.visit = visit, .context = context, .line = 1};
  csv_init(&reader->parser, STRICT_OPTIONS);
  csv_set_delim(&reader->parser, (unsigned char)delimiter);
  csv_set_blk_size(&reader->parser, MIB); // It grows by this much at a time.
  return reader;
}

void csv_lines_close(csv_lines *reader) {
  csv_free(&reader->parser);
  buffer_free(&reader->text);
  ARRAY_FREE(&reader->fields);
  free(reader);
}

static void take_field(void *data, size_t size, void *context) {
  csv_lines *reader = context;
  if (reader->failure) return;
  if (reader->fields.count == MAX_FIELDS) {
    reader->failure = BAD_INPUT("there are more than %d fields", MAX_FIELDS);
  }
  buffer_append(&reader->text, bytes_of(data, size));
  ARRAY_PUSH(&reader->fields, bytes_of(NULL, size));
}

static void take_record(int terminator, void *context) {
  csv_lines *reader = context;
  if (reader->failure) return;
  if (reader->text.size) {
    const uint8_t *next = reader->text.data;
    for (size_t i = 0; i < reader->fields.count; next += reader->fields.items[i++].size) {
      reader->fields.items[i].data = next;
    }
    reader->failure =
        reader->visit(reader->context, reader->fields.items, reader->fields.count, reader->line);
    if (reader->failure) return;
    reader->line += count_line_feeds(buffer_bytes(&reader->text));
  }
  reader->line += !(terminator == '\n' && reader->follows_return && !reader->fields.count);
  reader->follows_return = terminator == '\r';
  reader->text.size = reader->fields.count = 0;
}

static status *parse_text(csv_lines *reader, bytes text) {
  struct csv_parser *parser = &reader->parser;
  size_t at = 0;
  while ((at += csv_parse(parser, text.data + at, text.size - at, take_field, take_record,
                          reader)) < text.size) {
    if (parser->quoted) {
      return BAD_INPUT("a quoted field goes on after its closing quote, or an earlier quote is "
                       "never closed; a quote within quotes is written twice");
    }
    // A quote in a field that has none around it, as in 5" disk, can only mean itself.
    csv_set_opts(parser, CSV_REPALL_NL);
    INVARIANT(csv_parse(parser, text.data + at++, 1, take_field, take_record, reader) == 1);
    csv_set_opts(parser, STRICT_OPTIONS);
  }
  if (reader->text.size + parser->entry_pos <= MAX_RECORD_BYTES) return NULL;
  return BAD_INPUT("the record is larger than %zu MiB; is a quote never closed?",
                   MAX_RECORD_BYTES / MIB);
}

status *csv_lines_feed(csv_lines *reader, bytes text) {
  status *failure = NULL;
  if (text.size) {
    failure = parse_text(reader, text);
  } else if (csv_fini(&reader->parser, take_field, take_record, reader) != 0) {
    failure = BAD_INPUT("a quote is never closed");
  }
  return status_wrap(status_first(reader->failure, failure), "line %" PRIu64, reader->line);
}
