// Tablets and servers.
#include "client/cli/commands/commands.h"
#include "client/cli/text/numbers.h"

#include <inttypes.h>

static uint64_t whole_rate(double per_second) {
  return (uint64_t)(per_second + 0.5);
}

status *run_tablets(invocation *request) {
  static const char *const columns[] = {"start",    "end",     "server", "bytes",
                                        "memtable", "files",   "reads",  "writes",
                                        "hot_row",  "problem", NULL};
  stele_tablet *tablets;
  size_t count;
  TRY(status_of(stele_table_tablets(request->table, &request->call, &tablets, &count)));
  listing list = listing_for(request, &(buffer){0}, columns);
  for (const stele_tablet *tablet = tablets; tablet < tablets + count; tablet++) {
    listing_bytes(&list, from_library(tablet->range.start));
    listing_bytes(&list, from_library(tablet->range.end));
    listing_text(&list, tablet->server);
    listing_size(&list, tablet->stored_bytes);
    listing_size(&list, tablet->memtable_bytes);
    listing_number(&list, tablet->file_count);
    listing_number(&list, whole_rate(tablet->reads_per_second));
    listing_number(&list, whole_rate(tablet->writes_per_second));
    listing_bytes(&list, from_library(tablet->hot_row));
    listing_text(&list, tablet->problem);
  }
  stele_free(tablets);
  return print_listing(&list);
}

static status *read_key(invocation *request, stele_bytes *key) {
  bytes raw;
  TRY(unquote(&request->pool, bytes_of_string(request->operands[1]), &raw));
  *key = to_library(raw);
  return NULL;
}

status *run_split(invocation *request) {
  stele_bytes key;
  TRY(read_key(request, &key));
  return status_of(stele_table_split(request->table, key, &request->call));
}

status *run_merge(invocation *request) {
  stele_bytes key;
  TRY(read_key(request, &key));
  return status_of(stele_table_merge(request->table, key, &request->call));
}

status *run_move(invocation *request) {
  stele_bytes key;
  TRY(read_key(request, &key));
  return status_of(stele_table_move(request->table, key, request->operands[2], &request->call));
}

status *run_flush(invocation *request) {
  return status_of(stele_table_flush(request->table, &request->call));
}

status *run_compact(invocation *request) {
  return status_of(stele_table_compact(request->table, &request->call));
}

status *run_servers(invocation *request) {
  static const char *const columns[] = {"server",   "tablets", "bytes", "requests",
                                        "draining", "name",    NULL};
  stele_cluster *cluster;
  TRY(status_of(stele_list_servers(request->session->client, &request->call, &cluster)));
  listing list = listing_for(request, &(buffer){0}, columns);
  for (size_t i = 0; i < cluster->server_count; i++) {
    const stele_server *server = &cluster->servers[i];
    listing_text(&list, server->address);
    listing_number(&list, server->tablet_count);
    listing_size(&list, server->stored_bytes);
    listing_number(&list, whole_rate(server->requests_per_second));
    listing_flag(&list, server->draining);
    listing_text(&list, server->name);
  }
  tell_person("The master is %s.", cluster->master);
  stele_free(cluster);
  return print_listing(&list);
}

status *run_drain(invocation *request) {
  return status_of(stele_drain(request->session->client, request->operands[0], &request->call));
}

static void list_findings(listing *list, const char *kind, const char *const *texts, size_t count) {
  for (size_t i = 0; i < count; i++) {
    listing_text(list, kind);
    listing_text(list, texts[i]);
  }
}

status *run_check(invocation *request) {
  stele_check_report *report;
  TRY(status_of(stele_check(request->session->client, &request->call, &report)));
  listing list = listing_for(request, &(buffer){0}, (const char *[]){"finding", "detail", NULL});
  list_findings(&list, "fault", report->faults, report->fault_count);
  list_findings(&list, "orphan", report->orphans, report->orphan_count);
  status *failure = print_listing(&list);
  tell("Checked %" PRIu64 " table%s, %" PRIu64 " tablet%s and %" PRIu64 " file%s: %zu fault%s.",
       report->table_count, plural(report->table_count), report->tablet_count,
       plural(report->tablet_count), report->file_count, plural(report->file_count),
       report->fault_count, plural(report->fault_count));
  if (report->fault_count) request->exit_status = EXIT_NO;
  stele_free(report);
  return failure;
}
