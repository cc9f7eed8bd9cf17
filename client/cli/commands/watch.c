// The cluster at a glance, once or over and over.
#include "client/cli/commands/commands.h"
#include "client/cli/text/numbers.h"
#include "common/base/clock.h"

#include <inttypes.h>
#include <jansson.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define USUAL_INTERVAL_US (2 * SECOND_US)
#define INTERRUPT_POLL_US (50 * MILLISECOND_US)
#define CLEAR_SCREEN "\033[H\033[J"
enum { SHOWN_EVENTS = 10, SHOWN_TABLETS = 8, HEAT_COLUMNS = 48, HEAT_LABEL_COLUMNS = 24 };

static const char *text_at(const json_t *object, const char *key) {
  const char *text = json_string_value(json_object_get(object, key));
  return text ? text : "";
}

static uint64_t number_at(const json_t *object, const char *key) {
  return (uint64_t)json_integer_value(json_object_get(object, key));
}

// The tables of the default instance go by their short names.
static void append_shortened(buffer *out, const char *text) {
  static const char prefix[] = "projects/local/instances/default/tables/";
  const char *found = strstr(text, prefix);
  if (found) quote(out, bytes_of(text, (size_t)(found - text)), QUOTE_MESSAGE);
  quote(out, bytes_of_string(found ? found + strlen(prefix) : text), QUOTE_MESSAGE);
}

static void add_field(listing *list, const json_t *record, const char *column) {
  buffer text = {0};
  if (strcmp(column, "bytes") == 0) {
    listing_size(list, number_at(record, column));
  } else if (json_is_integer(json_object_get(record, column))) {
    listing_number(list, number_at(record, column));
  } else {
    if (strcmp(column, "time") == 0) format_time(&text, (int64_t)number_at(record, "time_us"));
    append_shortened(&text, text_at(record, column));
    listing_quoted(list, buffer_bytes(&text));
  }
  buffer_free(&text);
}

static void add_list(buffer *out, const json_t *records, size_t limit, const char *const *columns) {
  if (json_array_size(records) == 0) return;
  buffer_append_byte(out, '\n');
  listing list = {.out = out, .style = LISTING_TABLE, .columns = columns};
  list.line_columns = terminal_columns(STDOUT_FILENO);
  for (size_t i = 0; i < MIN_OF(json_array_size(records), limit); i++) {
    for (const char *const *column = columns; *column; column++) {
      add_field(&list, json_array_get(records, i), *column);
    }
  }
  listing_flush(&list);
}

static uint64_t tablets_down(const json_t *overview) {
  const json_t *totals = json_object_get(overview, "totals");
  return number_at(totals, "unowned") + number_at(totals, "failing");
}

static void add_summary(buffer *out, const json_t *overview) {
  const json_t *totals = json_object_get(overview, "totals");
  const json_t *servers = json_object_get(overview, "servers");
  uint64_t tables = number_at(totals, "tables"), tablets = number_at(totals, "tablets");
  buffer_printf(out, "Master %s, %zu tablet server%s, %" PRIu64 " table%s, %" PRIu64 " tablet%s",
                SHOWN(text_at(overview, "master")), json_array_size(servers),
                plural(json_array_size(servers)), tables, plural(tables), tablets, plural(tablets));
  if (tablets_down(overview))
    buffer_printf(out, " (%" PRIu64 " NOT SERVED)", tablets_down(overview));
  buffer_printf(out, "\n%s of data, %" PRIu64 " reads and %" PRIu64 " writes a second\n",
                ROUNDED_SIZE(number_at(totals, "bytes")), number_at(totals, "reads"),
                number_at(totals, "writes"));
  add_list(out, servers, SIZE_MAX,
           (const char *[]){"address", "state", "tablets", "bytes", "reads", "writes", NULL});
}

static json_int_t load_at(const json_t *samples, size_t position, size_t band) {
  const json_t *sample = json_array_get(samples, position);
  return json_integer_value(json_array_get(json_object_get(sample, "reads"), band)) +
         json_integer_value(json_array_get(json_object_get(sample, "writes"), band));
}

static void add_heat(buffer *out, const json_t *focus) {
  static const char *const shades[] = {" ", "░", "▒", "▓", "█"};
  const json_t *heat = json_object_get(focus, "heat");
  const json_t *starts = json_object_get(heat, "starts");
  const json_t *samples = json_object_get(heat, "samples");
  size_t end = json_array_size(samples), first = end - MIN_OF(end, HEAT_COLUMNS);
  json_int_t peak = 0;
  for (size_t band = 0; band < json_array_size(starts); band++) {
    for (size_t i = first; i < end; i++) peak = MAX_OF(peak, load_at(samples, i, band));
  }
  if (peak <= 0) return;
  buffer_printf(out, "\nRequests to ");
  append_shortened(out, text_at(focus, "name"));
  buffer_printf(out, " by key range, up to now (█ is up to %lld a second)\n", peak);
  for (size_t band = 0; band < json_array_size(starts); band++) {
    const char *start = json_string_value(json_array_get(starts, band));
    buffer label = {0};
    append_shortened(&label, start && *start ? start : "(start)");
    buffer_printf(out, "%*.*s │", HEAT_LABEL_COLUMNS, HEAT_LABEL_COLUMNS, buffer_string(&label));
    buffer_free(&label);
    for (size_t i = first; i < end; i++) {
      json_int_t load = MAX_OF(load_at(samples, i, band), 0);
      buffer_printf(out, "%s",
                    shades[(load * (json_int_t)(COUNT_OF(shades) - 1) + peak - 1) / peak]);
    }
    buffer_printf(out, "│\n");
  }
}

static void draw_status(buffer *out, const json_t *overview) {
  add_summary(out, overview);
  add_list(
      out, json_object_get(overview, "tables"), SIZE_MAX,
      (const char *[]){"name", "tablets", "unowned", "failing", "bytes", "reads", "writes", NULL});
  add_list(out, json_object_get(overview, "events"), SHOWN_EVENTS,
           (const char *[]){"time", "kind", "text", NULL});
}

static void draw_top(buffer *out, const json_t *overview) {
  add_summary(out, overview);
  add_list(
      out, json_object_get(overview, "busiest"), SHOWN_TABLETS,
      (const char *[]){"table", "start", "server", "reads", "writes", "hot_row", "problem", NULL});
  add_heat(out, json_object_get(overview, "focus"));
}

static status *describe(invocation *request, void (*draw)(buffer *out, const json_t *overview),
                        buffer *out) {
  char *text = NULL;
  const char *table = request->operand_count ? request->operands[0] : NULL;
  TRY(status_of(stele_overview(request->session->client, table, &request->call, &text)));
  json_t *overview = json_loads(text, 0, NULL);
  stele_free(text);
  if (!overview) return status_new(STATUS_INTERNAL, "the master's overview is not JSON");
  if (request->given[OPTION_JSON]) {
    text = json_dumps(overview, JSON_COMPACT | JSON_ENSURE_ASCII);
    INVARIANT(text);
    buffer_printf(out, "%s\n", text);
    free(text);
  } else {
    draw(out, overview);
  }
  bool serving = json_array_size(json_object_get(overview, "servers")) && !tablets_down(overview);
  request->exit_status = serving ? EXIT_SUCCESS : EXIT_NO;
  json_decref(overview);
  return NULL;
}

status *run_status(invocation *request) {
  buffer out = {0};
  TRY(describe(request, draw_status, &out));
  return print_buffer(&out);
}

static void cut_to_screen(buffer *frame) {
  struct winsize screen;
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &screen) != 0) return;
  for (size_t at = 0, lines = 1; at < frame->size; at++) {
    if (frame->data[at] == '\n' && ++lines == screen.ws_row) frame->size = at + 1;
  }
}

// False if the shell's user has interrupted it.
static bool pause_for(const invocation *request, int64_t duration_us) {
  for (int64_t until_us = deadline_after(duration_us), left_us;
       !request->session->interrupted && (left_us = until_us - steady_time_us()) > 0;) {
    sleep_us(MIN_OF(left_us, INTERRUPT_POLL_US));
  }
  return !request->session->interrupted;
}

status *run_top(invocation *request) {
  bool on_screen = isatty(STDOUT_FILENO) && !request->given[OPTION_JSON];
  int64_t rounds = option_number(request, OPTION_ROUNDS, isatty(STDOUT_FILENO) ? INT64_MAX : 1);
  do {
    buffer frame = {0};
    if (on_screen) buffer_printf(&frame, CLEAR_SCREEN);
    status *failure = describe(request, draw_top, &frame);
    if (failure) {
      buffer_free(&frame);
      return failure;
    }
    if (on_screen) cut_to_screen(&frame);
    TRY(print_buffer(&frame));
  } while (--rounds > 0 &&
           pause_for(request, option_number(request, OPTION_EVERY, USUAL_INTERVAL_US)));
  request->exit_status = EXIT_SUCCESS;
  return NULL;
}
