// Backups.
#include "client/cli/commands/commands.h"
#include "client/cli/text/numbers.h"
#include "common/base/clock.h"

#include <stdckdint.h>

status *run_backup_create(invocation *request) {
  int64_t expire_us = 0;
  if (request->given[OPTION_KEEP_FOR] &&
      ckd_add(&expire_us, wall_time_us(), option_number(request, OPTION_KEEP_FOR, 0))) {
    return BAD_INPUT("--keep-for is too long; leave it out to keep the backup for ever");
  }
  return status_of(
      stele_backup_create(request->table, request->operands[1], expire_us, &request->call));
}

static void list_time(listing *list, int64_t time_us) {
  buffer text = {0};
  if (time_us) format_time(&text, time_us);
  listing_text(list, buffer_string(&text));
  buffer_free(&text);
}

status *run_backup_list(invocation *request) {
  static const char *const columns[] = {"backup", "table",    "started", "expires",
                                        "bytes",  "complete", NULL};
  stele_backup *backups;
  size_t count;
  TRY(status_of(stele_list_backups(request->session->client, option_text(request, OPTION_FROM),
                                   &request->call, &backups, &count)));
  listing list = listing_for(request, &(buffer){0}, columns);
  for (size_t i = 0; i < count; i++) {
    listing_text(&list, backups[i].name);
    listing_text(&list, backups[i].table);
    list_time(&list, backups[i].start_us);
    list_time(&list, backups[i].expire_us);
    listing_size(&list, backups[i].stored_bytes);
    listing_flag(&list, backups[i].complete);
  }
  stele_free(backups);
  return print_listing(&list);
}

status *run_backup_restore(invocation *request) {
  stele_table *table = stele_client_table(request->session->client, request->operands[1]);
  return status_of(stele_backup_restore(table, request->operands[0], &request->call));
}

status *run_backup_delete(invocation *request) {
  const char *name = request->operands[0];
  TRY(confirm(request, "delete the backup '%s'", name));
  return status_of(stele_backup_delete(request->session->client, name,
                                       option_text(request, OPTION_FROM), &request->call));
}

status *run_backup_copy(invocation *request) {
  TRY(options_exclude(request, OPTION_TO, OPTION_FROM));
  const char *to = option_text(request, OPTION_TO), *from = option_text(request, OPTION_FROM);
  if (!to && !from) return BAD_INPUT("say which way to copy, with --to DIR or --from DIR");
  stele_client *client = request->session->client;
  const char *name = request->operands[0];
  stele_copy_report report;
  TRY(status_of(to ? stele_backup_download(client, name, to, &request->call, &report)
                   : stele_backup_upload(client, name, from, &request->call, &report)));
  static const char *const columns[] = {"files", "copied", "bytes", NULL};
  listing list = listing_for(request, &(buffer){0}, columns);
  listing_number(&list, report.file_count);
  listing_number(&list, report.copied_files);
  listing_size(&list, report.copied_bytes);
  return print_listing(&list);
}
