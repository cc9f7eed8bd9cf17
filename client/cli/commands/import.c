#include "client/cli/commands/commands.h"
#include "client/cli/commands/selection.h"
#include "client/cli/text/numbers.h"
#include "client/cli/transfer/file_format.h"
#include "client/cli/transfer/import_clock.h"
#include "client/cli/transfer/webtable.h"

#include <inttypes.h>

static file_reader *const readers[] = {read_csv, read_csv, read_json_lines, read_warc};

typedef struct import_plan {
  import_settings settings;
  const char *const *paths;
  size_t path_count;
  const char *site;
  file_format *formats; // Of each path, unless they are a site's.

  uint64_t fingerprint;
  bool has_stream;  // Input that cannot be recognised when it comes again.
  bool needs_clock; // Input with no timestamps of its own.
} import_plan;

static status *find_format(const invocation *request, const char *path, file_format *format) {
  *format = (file_format)option_number(request, OPTION_IMPORT_FORMAT, format_of_name(path));
  if (*format != FORMAT_UNKNOWN) return NULL;
  return BAD_INPUT("the name '%s' does not tell its format; add --format %s", path,
                   options[OPTION_IMPORT_FORMAT].placeholder);
}

static status *survey_site_file(void *context, const char *path, const char *relative,
                                const struct stat *file, const char *problem) {
  (void)path;
  import_plan *plan = context;
  if (problem) return NULL;
  plan->fingerprint = fingerprint_file(fingerprint_text(plan->fingerprint, relative), file);
  plan->settings.total_bytes += (uint64_t)file->st_size;
  return NULL;
}

static status *survey_path(const invocation *request, import_plan *plan, size_t index) {
  const char *path = plan->paths[index];
  struct stat file = {0};
  if (strcmp(path, "-") != 0 && stat(path, &file) != 0) {
    return FILE_FAILURE("open %s", path);
  }
  if (plan->site) {
    plan->needs_clock = true;
    return S_ISDIR(file.st_mode) ? walk_site(path, survey_site_file, plan)
                                 : BAD_INPUT("--site needs a directory, and %s is none", path);
  }
  if (S_ISDIR(file.st_mode)) {
    return BAD_INPUT("%s is a directory; if it mirrors a site, add --site URL", path);
  }
  TRY(find_format(request, path, &plan->formats[index]));
  plan->needs_clock |= plan->formats[index] != FORMAT_WARC && !request->given[OPTION_TIME_COLUMN];
  plan->has_stream |= !S_ISREG(file.st_mode);
  plan->fingerprint = fingerprint_file(plan->fingerprint, &file);
  plan->settings.total_bytes += (uint64_t)file.st_size;
  return NULL;
}

static status *check_site_url(const char *url) {
  if (!is_web_url(url) || strpbrk(url, "?#")) {
    return BAD_INPUT("--site: '%s' is not a directory's URL, such as https://example.org/docs/",
                     SHOWN(url));
  }
  stele_key *key = stele_key_new();
  status *failure = status_of(stele_key_url(key, url, NULL));
  stele_key_free(key);
  return status_wrap(failure, "--site");
}

// An option that would be ignored is a mistake.
static status *check_options(const invocation *request, const import_plan *plan) {
  static const option_id for_records[] = {OPTION_KEY, OPTION_TARGET_FAMILY, OPTION_TIME_COLUMN,
                                          OPTION_KEY_SEPARATOR, OPTION_KEEP_EMPTY};
  bool is_csv = !plan->site && plan->formats[0] <= FORMAT_TSV;
  bool is_web = plan->site || plan->formats[0] == FORMAT_WARC;
  for (size_t i = 0; i < COUNT_OF(for_records); i++) {
    if (!request->given[for_records[i]]) continue;
    const char *name = options[for_records[i]].name;
    if (is_web) return BAD_INPUT("--%s is for CSV and JSON Lines, not for pages", name);
    if (!is_csv && !request->given[OPTION_KEY]) return BAD_INPUT("--%s needs --key", name);
  }
  if (request->given[OPTION_TIMESTAMP] && is_web && !plan->site) {
    return BAD_INPUT("--timestamp is not for WARC, whose records have their own");
  }
  bytes delimiter = option_bytes(request, OPTION_DELIMITER);
  if (request->given[OPTION_DELIMITER] &&
      (delimiter.size != 1 || strchr("\"\r\n", *delimiter.data) || *delimiter.data > 0x7f)) {
    return BAD_INPUT("--delimiter takes one ASCII character, such as ';' or '\\t'");
  }
  TRY(options_exclude(request, OPTION_TIMESTAMP, OPTION_TIME_COLUMN));
  return options_exclude(request, OPTION_SITE, OPTION_IMPORT_FORMAT);
}

static status *make_plan(invocation *request, import_plan *plan) {
  *plan = (import_plan){.paths = request->operands + 1,
                        .path_count = request->operand_count - 1,
                        .site = option_text(request, OPTION_SITE),
                        .formats = ARENA_NEW(&request->pool, file_format, request->operand_count)};
  if (plan->site) TRY(check_site_url(plan->site));
  for (size_t i = 0; i < plan->path_count; i++) TRY(survey_path(request, plan, i));
  TRY(check_options(request, plan));

  import_settings *settings = &plan->settings;
  VALUE_FOREACH (key, request, OPTION_KEY) settings->key_count++;
  const char **keys = ARENA_NEW(&request->pool, const char *, settings->key_count + 1);
  settings->keys = keys;
  VALUE_FOREACH (key, request, OPTION_KEY) *keys++ = key->text;
  settings->key_separator = request->given[OPTION_KEY_SEPARATOR]
                                ? option_bytes(request, OPTION_KEY_SEPARATOR)
                                : LITERAL("#");
  bytes delimiter = option_bytes(request, OPTION_DELIMITER);
  settings->delimiter = delimiter.size ? (char)*delimiter.data : '\0';
  settings->time_column = option_text(request, OPTION_TIME_COLUMN);
  settings->encoding = option_text(request, OPTION_ENCODING);
  settings->keeps_empty = request->given[OPTION_KEEP_EMPTY];
  settings->all_files = request->given[OPTION_ALL_FILES];
  settings->threads = job_count(request);
  settings->interrupted = &request->session->interrupted;
  if (plan->has_stream) settings->total_bytes = 0;
  for (option_id id = OPTION_SITE; id <= OPTION_ENCODING; id++) {
    VALUE_FOREACH (each, request, id) {
      plan->fingerprint = fingerprint_text(plan->fingerprint + id, each->text ? each->text : "");
    }
  }
  return NULL;
}

// The qualifiers of the family's first row, whose spelling a CSV's header should follow.
static status *find_known_columns(invocation *request, import_settings *settings) {
  enum { MAX_KNOWN_COLUMNS = 1000 };
  stele_filter *filter =
      STELE_CHAIN(stele_filter_family(settings->family->name), stele_filter_latest(1),
                  stele_filter_first_cells(MAX_KNOWN_COLUMNS), stele_filter_strip_values());
  stele_scan *scan = stele_scan_open(
      request->table, &(stele_scan_options){.filter = filter, .row_limit = 1}, &request->call);
  const stele_row *row = stele_scan_next(scan);
  settings->known_column_count = row ? row->cell_count : 0;
  const char **names = ARENA_NEW(&request->pool, const char *, settings->known_column_count + 1);
  for (size_t i = 0; row && i < row->cell_count; i++) {
    names[i] = arena_string_of(&request->pool, from_library(row->cells[i].qualifier));
  }
  settings->known_columns = names;
  status *failure = status_of(stele_scan_close(scan));
  stele_filter_free(filter);
  return failure;
}

static void choose_timestamp(const invocation *request, import_plan *plan) {
  import_settings *settings = &plan->settings;
  int64_t now_us = stele_now(), chosen_us = option_number(request, OPTION_TIMESTAMP, now_us);
  bool is_ours = plan->needs_clock && !request->given[OPTION_TIMESTAMP];
  status *forgotten = NULL;
  if (is_ours && !plan->has_stream && !request->given[OPTION_DRY_RUN]) {
    forgotten = import_clock_read(settings->schema, plan->fingerprint, now_us, &chosen_us);
  }
  settings->timestamp_us = table_time(settings->schema, chosen_us);
  buffer time = {0};
  format_time(&time, settings->timestamp_us);
  if (forgotten) {
    tell("Cannot keep this import's timestamp (%s). To run it again without doubling versions, add "
         "--timestamp %s.",
         status_message(forgotten), buffer_string(&time));
  } else if (is_ours && chosen_us != now_us && (plan->site || settings->key_count)) {
    tell("This input was first imported at %s, and its cells keep that timestamp. To make new "
         "versions instead, add --timestamp now.",
         buffer_string(&time));
  }
  status_free(forgotten);
  buffer_free(&time);
}

static status *read_path(importer *import, const import_plan *plan, size_t index) {
  const char *path = plan->paths[index], *name = strcmp(path, "-") == 0 ? "standard input" : path;
  if (plan->site) return read_site(import, path, plan->site);
  source *in;
  TRY(source_open(path, &in));
  status *failure = readers[plan->formats[index]](import, in, name);
  source_close(in);
  return status_wrap(failure, "%s", name);
}

static status *print_totals(const invocation *request, const import_totals *totals) {
  buffer out = {0};
  if (request->given[OPTION_JSON]) {
    listing list = listing_for(
        request, &out, (const char *[]){"rows", "cells", "pages", "links", "skipped", NULL});
    const uint64_t counts[] = {totals->rows, totals->cells, totals->pages, totals->links,
                               totals->skipped};
    for (size_t i = 0; i < COUNT_OF(counts); i++) listing_number(&list, counts[i]);
    return print_listing(&list);
  }
  uint64_t wholes = totals->pages ? totals->pages : totals->rows;
  uint64_t parts = totals->pages ? totals->links : totals->cells;
  buffer_printf(&out, "%s %" PRIu64 " %s%s with %" PRIu64 " %s%s",
                request->given[OPTION_DRY_RUN] ? "Would import" : "Imported", wholes,
                totals->pages ? "page" : "row", plural(wholes), parts,
                totals->pages ? "link" : "cell", plural(parts));
  if (totals->skipped) buffer_printf(&out, ", leaving out %" PRIu64, totals->skipped);
  buffer_printf(&out, ".\n");
  return print_buffer(&out);
}

static status *import_into(invocation *request, import_plan *plan) {
  import_settings *settings = &plan->settings;
  const char *family = option_text(request, OPTION_TARGET_FAMILY);
  if (family) {
    TRY(find_family(settings->schema, bytes_of_string(family), &settings->family));
    TRY(find_known_columns(request, settings));
  }
  choose_timestamp(request, plan);
  row_sink *sink;
  if (request->given[OPTION_DRY_RUN]) {
    sink = null_sink_open();
  } else if (request->given[OPTION_BULK]) {
    TRY(bulk_sink_open(request->table, &request->call, &sink));
  } else {
    sink = batch_sink_open(request->table, settings->schema, &request->call);
  }
  importer *import = importer_open(settings, sink);
  status *failure = NULL;
  for (size_t i = 0; i < plan->path_count && !failure; i++) failure = read_path(import, plan, i);
  import_totals totals;
  TRY(importer_close(import, failure, &totals));
  if (plan->site && !totals.pages) {
    return BAD_INPUT("found no HTML page in %s; --all-files imports other files", plan->paths[0]);
  }
  return print_totals(request, &totals);
}

status *run_import(invocation *request) {
  import_plan plan;
  TRY(make_plan(request, &plan));
  stele_schema *schema;
  TRY(describe_table(request, &schema));
  plan.settings.schema = schema;
  status *failure = import_into(request, &plan);
  stele_free(schema);
  return failure;
}
