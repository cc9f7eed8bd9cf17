// What the catalog knows of a tablet.
#pragma once

#include "common/model/row_range.h"

// A tablet's share of one SSTable. Splits, merges and dropped row ranges only edit `range`.
typedef struct file_ref {
  const char *name;
  row_range range; // Rows of the file outside it do not exist for this tablet.
  uint64_t bytes;  // Stored bytes within `range`, estimated.
  // If not 0, stands in for the sequence number of every entry. Set for a bulk-loaded file.
  uint64_t sequence;
} file_ref;

// A commit log that may hold writes of the tablet that its files lack.
typedef struct log_ref {
  const char *name;
  uint64_t epoch; // The tablet's, when it was written.
  uint64_t floor; // The log's first record that may matter. Filled in by the master.
} log_ref;

// Enough to open a tablet: its files, and then every record in `logs` past `last_sequence`.
typedef struct manifest {
  const file_ref *files; // In no order; one file may appear with several ranges.
  size_t file_count;
  uint64_t last_sequence;
  int64_t last_timestamp_us; // The highest that a server has given out.
  const log_ref *logs;       // Oldest first.
  size_t log_count;
  const char *const *result_files; // Blobs with the results of writes that may yet be retried.
  size_t result_file_count;
} manifest;

typedef struct tablet_location {
  uint64_t id; // Random, and tied to `range`: a split or a merge makes new tablets.
  row_range range;
  const char *address; // Empty while the tablet has no owner.
} tablet_location;

manifest manifest_copy(arena *pool, const manifest *original);
// Random, and so never used before. For free().
char *sstable_new_name(void);

// The suffixes of the blobs that tablet servers write, and the prefix of their logs' names.
#define SSTABLE_SUFFIX ".sst"
#define RESULT_FILE_SUFFIX ".results"
#define SERVER_NAME_PREFIX "server-"
