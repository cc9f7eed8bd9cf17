#include "fixture.h"

#include "client/cli/text/quoting.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

enum { USUAL_TIMESTAMP = 1000 };

static buffer recorded;

import_settings test_settings(const char *key) {
  static const stele_family families[] = {{.name = "f"}, {.name = "contents"}, {.name = "anchor"}};
  static const stele_schema schema = {.name = "t", .families = families, .family_count = 3};
  static const char *keys[1];
  keys[0] = key;
  return (import_settings){.schema = &schema,
                           .timestamp_us = USUAL_TIMESTAMP,
                           .threads = 3,
                           .keys = keys,
                           .key_count = key != NULL,
                           .key_separator = LITERAL("#"),
                           .family = key ? families : NULL};
}

static status *record_row(row_sink *sink, bytes row, const import_cell *cells, size_t count) {
  (void)sink;
  for (const import_cell *cell = cells; cell < cells + count; cell++) {
    quote(&recorded, row, QUOTE_TYPED);
    buffer_printf(&recorded, " %s:", cell->family->name);
    quote(&recorded, cell->qualifier, QUOTE_TYPED);
    buffer_append_byte(&recorded, '=');
    quote(&recorded, cell->value, QUOTE_TYPED);
    if (cell->timestamp_us != USUAL_TIMESTAMP)
      buffer_printf(&recorded, " @%" PRId64, cell->timestamp_us);
    buffer_append_byte(&recorded, '\n');
  }
  return NULL;
}

const char *imported_from(const import_settings *settings, test_feeder *feed, const void *input) {
  recorded.size = 0;
  row_sink *sink = null_sink_open();
  sink->put = record_row;
  sink->writes_as_it_goes = true;
  importer *import = importer_open(settings, sink);
  status *failure = importer_close(import, feed(import, input), &(import_totals){0});
  if (failure) buffer_printf(&recorded, "! %s", status_message(failure));
  status_free(failure);
  return buffer_string(&recorded);
}

static status *feed_file(importer *import, const void *read) {
  source *in;
  TRY(source_open(test_path("input"), &in));
  status *failure = (*(file_reader *const *)read)(import, in, "input");
  source_close(in);
  return failure;
}

const char *imported(const import_settings *settings, file_reader *read, bytes contents) {
  write_test_file("input", contents);
  return imported_from(settings, feed_file, &read);
}

const char *test_path(const char *name) {
  static char directory[PATH_MAX / 2], path[PATH_MAX];
  if (!*directory) snprintf(directory, sizeof directory, "%s", test_directory());
  snprintf(path, sizeof path, "%s/%s", directory, name);
  return path;
}

const char *write_test_file(const char *name, bytes contents) {
  char *path = (char *)test_path(name);
  for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
    *slash = '\0';
    mkdir(path, 0700);
  }
  FILE *file = fopen(path, "w");
  ck_assert_ptr_nonnull(file);
  if (contents.size)
    ck_assert_uint_eq(fwrite(contents.data, 1, contents.size, file), contents.size);
  fclose(file);
  return path;
}

void append_repeated(buffer *out, const char *text, size_t count) {
  for (size_t i = 0; i < count; i++) buffer_append(out, bytes_of_string(text));
}
