#include "client/cli/transfer/spool.h"

#include <errno.h>
#include <unistd.h>

#define MAX_HELD_BYTES (8 * MIB)
#define WRITE_BYTES (256 * KIB)

static status *write_text(FILE *out, bytes text, const char *what) {
  if (!text.size || (fwrite(text.data, 1, text.size, out) == text.size && !fflush(out)))
    return NULL;
  return status_from_errno(errno, "write %s", what);
}

static status *open_overflow(spool *held) {
  const char *directory = getenv("TMPDIR");
  char *path = string_format("%s/stele-XXXXXX", directory && *directory ? directory : P_tmpdir);
  int descriptor = mkstemp(path);
  status *failure = descriptor < 0 ? status_from_errno(errno, "create %s", path) : NULL;
  if (!failure) {
    unlink(path);
    held->overflow = fdopen(descriptor, "w+");
    INVARIANT(held->overflow);
  }
  free(path);
  return failure;
}

status *spool_spill(spool *held) {
  if (held->text.size < MAX_HELD_BYTES) return NULL;
  if (!held->overflow) TRY(open_overflow(held));
  fseeko(held->overflow, (off_t)held->overflow_bytes, SEEK_SET);
  TRY(write_text(held->overflow, buffer_bytes(&held->text), "a temporary file"));
  held->overflow_bytes += held->text.size;
  held->text.size = 0;
  return NULL;
}

void spool_truncate(spool *held, uint64_t size) {
  held->overflow_bytes = MIN_OF(held->overflow_bytes, size);
  held->text.size = size - held->overflow_bytes;
}

status *spool_drain(spool *held, FILE *out) {
  if (held->overflow_bytes) rewind(held->overflow);
  while (held->overflow_bytes) {
    uint8_t block[64 * KIB];
    size_t size = fread(block, 1, MIN_OF(sizeof block, held->overflow_bytes), held->overflow);
    if (!size) return status_from_errno(errno, "read a temporary file");
    TRY(write_text(out, bytes_of(block, size), "the output"));
    held->overflow_bytes -= size;
  }
  TRY(write_text(out, buffer_bytes(&held->text), "the output"));
  held->text.size = 0;
  return NULL;
}

status *spool_scan(spool *held, stele_scan *scan, cell_printer *printer, FILE *out) {
  size_t enough_bytes = printer->list.style == LISTING_TABLE ? 1 : WRITE_BYTES;
  printer->list.out = &held->text;
  status *failure = NULL;
  bool inside_row = false;
  uint64_t row_start = 0;
  for (const stele_row *row; !failure && (row = stele_scan_next(scan));) {
    if (row->continues && !inside_row) {
      listing_flush(&printer->list);
      row_start = held->overflow_bytes + held->text.size;
    }
    inside_row = row->continues && !row->abandoned;
    if (row->abandoned) {
      listing_flush(&printer->list);
      spool_truncate(held, row_start);
      continue;
    }
    printer->format(printer, row);
    held->row_count += !inside_row;
    bool is_due = out && !inside_row && held->overflow_bytes + held->text.size >= enough_bytes;
    failure = is_due ? spool_drain(held, out) : spool_spill(held);
  }
  listing_flush(&printer->list);
  if (inside_row) spool_truncate(held, row_start);
  if (out && !failure) failure = spool_drain(held, out);
  return status_first(failure, status_of(stele_scan_close(scan)));
}

void spool_free(spool *held) {
  if (held->overflow) fclose(held->overflow);
  buffer_free(&held->text);
}
