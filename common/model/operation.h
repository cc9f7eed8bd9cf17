// The one internal request that both APIs become, and its result. An operation concerns one tablet.
#pragma once

#include "common/model/row_filter.h"
#include "common/model/row_range.h"

// Set by the tablet's owner, and never sent. NULL is every right.
typedef struct table_rights table_rights;

typedef struct read_request {
  row_set rows;             // Within the tablet.
  const row_filter *filter; // NULL passes everything.
  uint64_t row_limit;       // 0 is no limit.
  bool reversed_rows;
  bool reversed_columns; // Within each family. Versions stay newest first.
  uint32_t page_bytes;   // Roughly; 0 is the server's choice.
  // From the previous page, to go on with its unfinished row; the other fields are then ignored.
  // ABORTED if the server no longer has it, and the reader must start that row again.
  uint64_t cursor;
  const table_rights *rights;
} read_request;

// Names a write, so that it is applied once however often it is sent.
typedef struct write_id {
  uint64_t client; // Random. 0 opts out.
  uint64_t sequence;
  uint64_t lowest_pending; // The client will never again send a lower sequence.
} write_id;

typedef struct write_request {
  bytes row;
  mutation_list mutations; // For a conditional write: those to apply if the predicate matches.
  bool conditional;
  const row_filter *predicate; // Matches if it outputs a cell. NULL passes everything.
  mutation_list otherwise;
  bytes idempotency_token; // Guards aggregate mutations; usually empty.
  bool skip_sync;          // Acknowledge before the log is synced.
  write_id id;
  const table_rights *rights;
} write_request;

typedef enum operation_kind {
  OPERATION_READ,
  OPERATION_WRITE,
  OPERATION_FLUSH,   // Ends when all earlier writes are in SSTables that the catalog names.
  OPERATION_COMPACT, // A flush, then a full compaction.
  OPERATION_SAMPLE,  // Row keys that cut the tablet into parts of about `sample_bytes`.
  OPERATION_VERIFY,  // Reads every file of the tablet from the store and checks its checksums.
} operation_kind;

typedef struct operation {
  operation_kind kind;
  uint64_t tablet_id;
  union {
    read_request read;
    write_request write;
    uint64_t sample_bytes;
  };
  uint64_t caller; // The id of the user's credential; 0 for a server, or with no security.
} operation;

typedef struct read_stats {
  uint64_t rows_seen, cells_seen;
} read_stats;

typedef struct key_sample {
  bytes row;       // The last sample's is the tablet's end.
  uint64_t offset; // Bytes in the tablet below `row`.
} key_sample;

typedef struct operation_result {
  bytes cells; // A cell block: a read's page, or the new cells of increments and appends.
  bool matched;

  // A page that stops short of the request says where; a finished read leaves both unset.
  bytes last_row; // Every row up to and including this one, in read order, has been dealt with.
  uint64_t
      cursor; // The page ends inside a row, and the next page has at least one more cell of it.
  uint64_t row_count; // Rows that end in this page.
  read_stats stats;

  const key_sample *samples;
  size_t sample_count;
} operation_result;

// Runs exactly once, on any thread, perhaps before the submitting call returns. It takes `failure`,
// borrows `result` (NULL on failure) until it returns, and must not block.
typedef void operation_done(void *context, status *failure, const operation_result *result);

enum { MAX_ROW_RANGES = 1 << 20, MIN_TOKEN_BYTES = 8 };

// The checks that need no schema: sizes, counts, order, timestamps' signs, which kinds may mix, and
// row_filter_validate. A request that passes can be encoded, and fits a message.
MUST_USE status *read_request_validate(const read_request *request);
MUST_USE status *write_request_validate(const write_request *request);
// Two of those checks, for a decoder to make before it allocates.
MUST_USE status *size_validate(const char *what, size_t size, size_t limit);
MUST_USE status *row_range_count_validate(size_t count);
MUST_USE status *mutation_count_validate(size_t count);
