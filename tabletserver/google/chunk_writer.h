// Turns the pages of a read into ReadRowsResponse messages that each of Google's clients accepts.
//
// - A message ends between rows, at about 64 KiB unless one row is larger.
// - A row over 1 MiB is cut into several messages, since Python's client refuses one over 4 MiB;
//   but not with `whole_rows`, since Go's fails when a message ends inside a row.
// - Python's client needs the row key on the first chunk of every message, which therefore cannot
//   be a reset. Node's decodes each piece of a value by itself, so no cut splits a UTF-8 character.
// - A progress key has a message to itself, between rows, strictly beyond every key sent.
#pragma once

#include "client/core/pager.h"
#include "common/base/buffer.h"

// Set the first five fields, and zero the others.
typedef struct chunk_writer {
  bool whole_rows, hides_progress, reversed;
  void (*send)(void *context, buffer message); // Takes the message.
  void *context;

  uint64_t rows_returned, cells_returned;

  buffer unsent;
  size_t finished_bytes; // The part of `unsent` before the open row.
  uint64_t open_cells;   // Of the unfinished row; 0 between rows.
  bool open_row_sent;    // In part. Its latest chunk is always still in `unsent`.
  buffer furthest_key;   // The last row or progress key sent.
} chunk_writer;

// Sends the rows that the page finishes. After the last page, the final message is left in
// `unsent`, which may be empty.
MUST_USE status *chunk_writer_add(chunk_writer *writer, const page *fetched);
void chunk_writer_free(chunk_writer *writer);
