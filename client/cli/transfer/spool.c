#include "client/cli/transfer/spool.h"

#include <signal.h>
#include <unistd.h>

#define MAX_HELD_BYTES (8 * MIB)
#define WRITE_BYTES (256 * KIB)

static status *write_text(FILE *out, bytes text, const char *what) {
  if (!text.size || (fwrite(text.data, 1, text.size, out) == text.size && !fflush(out)))
    return NULL;
  // As after `| head`. The signal that the write raised is blocked on all but the main thread.
  if (errno == EPIPE) kill(getpid(), SIGPIPE);
  return FILE_FAILURE("write %s", what);
}

static status *open_overflow(spool *held) {
  const char *directory = getenv("TMPDIR");
  char *path = string_format("%s/stele-XXXXXX", directory && *directory ? directory : P_tmpdir);
  int descriptor = mkstemp(path);
  status *failure = descriptor < 0 ? FILE_FAILURE("create %s", path) : NULL;
  if (!failure) {
    unlink(path);
    held->overflow = fdopen(descriptor, "w+");
    INVARIANT(held->overflow);
  }
  free(path);
  return failure;
}

static status *spill_if_large(spool *held) {
  if (held->text.size < MAX_HELD_BYTES) return NULL;
  if (!held->overflow) TRY(open_overflow(held));
  fseeko(held->overflow, (off_t)held->overflow_bytes, SEEK_SET);
  TRY(write_text(held->overflow, buffer_bytes(&held->text), "a temporary file"));
  held->overflow_bytes += held->text.size;
  held->text.size = 0;
  return NULL;
}

static void forget_unfinished_row(spool *held) {
  if (!held->is_inside_row) return;
  held->overflow_bytes = MIN_OF(held->overflow_bytes, held->row_start);
  held->text.size = held->row_start - held->overflow_bytes;
  held->is_inside_row = false;
}

status *spool_drain(spool *held, FILE *out) {
  forget_unfinished_row(held);
  if (held->overflow_bytes && fseek(held->overflow, 0, SEEK_SET) != 0) {
    return FILE_FAILURE("write a temporary file");
  }
  while (held->overflow_bytes) {
    uint8_t block[64 * KIB];
    size_t size = fread(block, 1, MIN_OF(sizeof block, held->overflow_bytes), held->overflow);
    if (!size) return FILE_FAILURE("read a temporary file");
    TRY(write_text(out, bytes_of(block, size), "the output"));
    held->overflow_bytes -= size;
  }
  TRY(write_text(out, buffer_bytes(&held->text), "the output"));
  held->text.size = 0;
  return NULL;
}

status *spool_row(spool *held, const stele_row *row, cell_printer *printer, FILE *out) {
  printer->list.out = &held->text;
  if (row->abandoned) {
    listing_flush(&printer->list);
    forget_unfinished_row(held);
    return NULL;
  }
  if (row->continues && !held->is_inside_row) {
    listing_flush(&printer->list);
    held->row_start = held->overflow_bytes + held->text.size;
  }
  held->is_inside_row = row->continues;
  held->row_count += !row->continues;
  printer->format(printer, row);
  size_t enough_bytes = printer->list.style == LISTING_TABLE ? 1 : WRITE_BYTES;
  bool is_due = out && !row->continues && held->overflow_bytes + held->text.size >= enough_bytes;
  return is_due ? spool_drain(held, out) : spill_if_large(held);
}

status *spool_scan(spool *held, stele_scan *scan, cell_printer *printer, FILE *out) {
  status *failure = NULL;
  for (const stele_row *row; !failure && (row = stele_scan_next(scan));) {
    failure = spool_row(held, row, printer, out);
  }
  listing_flush(&printer->list);
  if (out && !failure) failure = spool_drain(held, out);
  return status_first(failure, status_of(stele_scan_close(scan)));
}

void spool_free(spool *held) {
  if (held->overflow) fclose(held->overflow);
  buffer_free(&held->text);
}
