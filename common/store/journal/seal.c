// Sealing: fence the writer, find the last whole record, make it durable, and put the count in the
// label.
//
// A fenced writer may still finish the one frame that it had begun, so two sealers can see ends
// that differ by a record which was never acknowledged. Either is right; the first to swap the
// label decides for all. Damage below the end is left for the readers who need those records.
#include "common/store/journal/scanner.h"

#include <inttypes.h>

// Leaves the scanner in the segment of the last valid header; `last->kind` is 0 if there is none.
static status *find_last_frame(scanner *scan, frame *last) {
  *last = (frame){0};
  TRY(scanner_seek(scan, UINT64_MAX));
  size_t last_position = scan->position;
  for (;;) {
    frame header;
    bool found;
    TRY(scanner_next(scan, &header, &found));
    if (found) {
      *last = header;
      last_position = scan->position;
      continue;
    }
    // One segment more is searched, in case only its first header was damaged.
    if (scan->position > last_position || scan->position + 1 == scan->indexes.count) break;
    TRY(scanner_enter(scan, scan->position + 1));
  }
  return scanner_enter(scan, last_position);
}

static status *missing_segment(const scanner *scan, uint64_t index) {
  return status_new(STATUS_DATA_LOSS,
                    "segment %" PRIu64 " of journal %s, next to %s, is missing, and with it the "
                    "journal's end",
                    index, scan->name, scan->segment->location);
}

// The writer always leaves room for one more header.
static status *check_not_cut_short(const scanner *scan, uint64_t used_bytes) {
  if (!scan->storage->backend->journals->preallocates) return NULL;
  if (blob_size(scan->segment) >= used_bytes + frame_bytes(0)) return NULL;
  return status_new(STATUS_DATA_LOSS, "%s has been cut short, and the end of journal %s is lost",
                    scan->segment->location, scan->name);
}

static status *check_nothing_follows(scanner *scan, const frame *last) {
  const uint64_t *index = &scan->indexes.items[scan->position];
  switch (last->kind) {
    case FRAME_CLOSE:
      return NULL;
    case FRAME_RECORD:
      return check_not_cut_short(scan, last->offset + frame_bytes(last->body_size));
    case FRAME_ROLL:
      if (scan->position + 1 == scan->indexes.count || index[1] != *index + 1) {
        return missing_segment(scan, *index + 1);
      }
      TRY(scanner_enter(scan, scan->position + 1));
      return check_not_cut_short(scan, 0);
  }
  // No frame at all. But a segment is trimmed only once a later one holds a record.
  return *index > 0 ? missing_segment(scan, *index - 1) : check_not_cut_short(scan, 0);
}

static status *find_durable_end(scanner *scan, uint64_t *end) {
  frame last;
  TRY(find_last_frame(scan, &last));
  TRY(check_nothing_follows(scan, &last));
  bytes whole = NO_BYTES;
  if (last.kind == FRAME_RECORD) TRY(scanner_load(scan, &last, &whole));
  *end = last.number + (whole.size > 0);
  const journal_backend *backend = scan->storage->backend->journals;
  if (!whole.size || !backend->harden_segment) return NULL;
  return backend->harden_segment(scan->storage, scan->name, scan->indexes.items[scan->position],
                                 last.offset, whole);
}

static status *propose_end(store *storage, const char *name, journal_label unsealed) {
  journal_label sealed = unsealed;
  scanner scan;
  status *failure = scanner_open(&scan, storage, name, unsealed.salt);
  if (!failure) failure = find_durable_end(&scan, &sealed.end);
  scanner_close(&scan);
  if (failure) return failure;

  char *expected = journal_label_encode(unsealed), *wanted = journal_label_encode(sealed);
  failure = storage->backend->journals->swap_label(storage, name, expected, wanted);
  free(expected);
  free(wanted);
  return failure;
}

status *store_seal_journal(store *storage, const char *name) {
  TRY(store_check_name(name));
  TRY(storage->backend->journals->fence(storage, name));
  journal_label label;
  TRY(journal_label_read(storage, name, &label));
  if (label.end != NOT_SEALED) return NULL;
  status *failure = propose_end(storage, name, label);
  // Callers take NOT_FOUND to mean that there is nothing to recover.
  if (status_is(failure, STATUS_NOT_FOUND)) failure = status_recode(failure, STATUS_UNAVAILABLE);
  // Reading the label makes the winner's durable. It also shows whether segments that seemed to be
  // missing went because the whole journal was deleted meanwhile.
  return status_first(journal_label_read(storage, name, &label), failure);
}
