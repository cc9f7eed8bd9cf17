// Reads a sealed journal. Its label says how many records there are, so each must be found whole.
#include "common/store/journal/scanner.h"

#include <inttypes.h>

struct journal_reader {
  scanner scan;
  uint64_t next, end;
  status *failure; // Repeated for ever, so that no caller can step over damage.
};

status *journal_reader_open(store *storage, const char *name, uint64_t first,
                            journal_reader **out) {
  TRY(store_check_name(name));
  journal_label label;
  TRY(journal_label_read(storage, name, &label));
  if (label.end == NOT_SEALED) {
    return status_new(STATUS_FAILED_PRECONDITION, "journal %s is not sealed", name);
  }
  journal_reader *reader = NEW(journal_reader);
  reader->next = first;
  reader->end = label.end;
  status *failure = NULL;
  if (first < label.end) {
    failure = scanner_open(&reader->scan, storage, name, label.salt);
    if (!failure) failure = scanner_seek(&reader->scan, first);
  }
  if (failure) {
    journal_reader_close(reader);
    return failure;
  }
  *out = reader;
  return NULL;
}

static status *lost_record(const journal_reader *reader, const char *how) {
  return status_new(STATUS_DATA_LOSS, "record %" PRIu64 " of journal %s is %s %s", reader->next,
                    reader->scan.name, how, reader->scan.segment->location);
}

static status *find_record(journal_reader *reader, frame *header) {
  scanner *scan = &reader->scan;
  for (;;) {
    bool found;
    TRY(scanner_next(scan, header, &found));
    if (found && header->number > reader->next) {
      return lost_record(reader, "damaged or missing, in or before");
    }
    if (found && header->kind == FRAME_RECORD && header->number == reader->next) return NULL;
    if (found && header->kind != FRAME_ROLL) continue;
    if (scan->position + 1 == scan->indexes.count) {
      return lost_record(reader, "damaged or missing, in or after");
    }
    TRY(scanner_enter(scan, scan->position + 1));
  }
}

static status *read_record(journal_reader *reader, bytes *record) {
  frame header;
  TRY(find_record(reader, &header));
  bytes whole;
  TRY(scanner_load(&reader->scan, &header, &whole));
  if (!whole.size) return lost_record(reader, "damaged, in");
  *record = bytes_of(whole.data + FRAME_HEADER_BYTES, header.body_size);
  reader->next++;
  return NULL;
}

status *journal_reader_next(journal_reader *reader, bytes *record) {
  *record = NO_BYTES;
  if (!reader->failure && reader->next < reader->end) reader->failure = read_record(reader, record);
  return status_copy(reader->failure);
}

void journal_reader_close(journal_reader *reader) {
  if (!reader) return;
  scanner_close(&reader->scan);
  status_free(reader->failure);
  free(reader);
}
