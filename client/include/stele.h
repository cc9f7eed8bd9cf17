// libstele: the C client of Stele, a sorted map (row, family:qualifier, timestamp) -> bytes.
//
// Errors     A call that can fail returns a `stele_error *`: NULL for success, or else the caller's
//            to free. After a failure, its outputs are NULL or zero.
// Ownership  Arguments are borrowed until the call returns, by asynchronous calls too, unless a
//            comment says "takes". A result marked "for stele_free" is released, with all that it
//            points to, by one call of stele_free. Every destructor accepts NULL.
// Threads    Clients, tables, filters, batches and cancel tokens may be shared by any number of
//            threads. A mutation, a key or a scan is for one thread at a time.
// Callbacks  Those of the *_async calls run on a thread of the library, or perhaps before the call
//            returns. They may make asynchronous calls, but must not block.
// Defaults   In every options struct, zero means the default, and so does a NULL pointer to it.
// Times      Microseconds. Timestamps count from the Unix epoch.
#ifndef STELE_H
#define STELE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)
#define STELE_CHECKED __attribute__((warn_unused_result))

// ---- Basics ------------------------------------------------------------------------------------

#define STELE_MILLISECOND INT64_C(1000)
#define STELE_SECOND (1000 * STELE_MILLISECOND)
#define STELE_MINUTE (60 * STELE_SECOND)
#define STELE_HOUR (60 * STELE_MINUTE)
#define STELE_DAY (24 * STELE_HOUR)
#define STELE_FOREVER INT64_MAX

// Arbitrary bytes, with no NUL after them.
typedef struct stele_bytes {
  const void *data;
  size_t size;
} stele_bytes;

static inline stele_bytes stele_text(const char *text) {
  stele_bytes result = {text, strlen(text)};
  return result;
}

// The rows from `start` up to, but not including, `end`. An empty bound is no bound.
typedef struct stele_range {
  stele_bytes start, end;
} stele_range;

const char *stele_version(void);
// The wall clock, as a timestamp.
int64_t stele_now(void);
void stele_free(const void *result);

typedef enum stele_code {
  STELE_OK = 0,
  STELE_CANCELLED = 1,
  STELE_UNKNOWN = 2,
  STELE_INVALID_ARGUMENT = 3,
  STELE_DEADLINE_EXCEEDED = 4,
  STELE_NOT_FOUND = 5, // Of a table or a family. A missing row is no error.
  STELE_ALREADY_EXISTS = 6,
  STELE_PERMISSION_DENIED = 7,
  STELE_RESOURCE_EXHAUSTED = 8,
  STELE_FAILED_PRECONDITION = 9,
  STELE_ABORTED = 10,
  STELE_OUT_OF_RANGE = 11,
  STELE_UNIMPLEMENTED = 12,
  STELE_INTERNAL = 13,
  STELE_UNAVAILABLE = 14, // No server has ever answered this client.
  STELE_DATA_LOSS = 15,
  STELE_UNAUTHENTICATED = 16,
  // A write or a change may or may not have taken effect. After any other code, it has not.
  STELE_OUTCOME_UNKNOWN = 100,
} stele_code;

typedef struct stele_error stele_error;

// STELE_OK for NULL.
stele_code stele_error_code(const stele_error *error);
// Names the cause, and is valid until the error is freed. Empty for NULL.
const char *stele_error_message(const stele_error *error);
void stele_error_free(stele_error *error);
// Such as "NOT_FOUND".
const char *stele_code_name(stele_code code);

// ---- Clients, tables, deadlines and cancellation ------------------------------------------------

typedef struct stele_client stele_client;
typedef struct stele_table stele_table;
typedef struct stele_cancel stele_cancel;

typedef struct stele_client_options {
  // HOST:PORT[,...]: any servers of the cluster. Default: $STELE_SERVER, or 127.0.0.1:8086.
  const char *servers;
  const char *instance; // PROJECT/INSTANCE, a namespace of tables. Default: local/default.
  int64_t timeout_us;   // For calls that set none. Default: 30 seconds.
  // For a secure cluster: a directory with its ca.pem, and a token or a certificate. Default:
  // $STELE_CREDENTIALS. Empty is none.
  const char *credentials;
  // In place of the directory's. Default: $STELE_TOKEN, unless `credentials` is given.
  const char *token;
} stele_client_options;

// Connects at first use. One client is enough for a process.
STELE_CHECKED stele_error *stele_client_open(const stele_client_options *options,
                                             stele_client **client);
// Cancels asynchronous calls and waits for their callbacks. Close scans and batches first.
void stele_client_close(stele_client *client);

// A handle that lives as long as the client. Asks no server: the table need not exist yet.
stele_table *stele_client_table(stele_client *client, const char *name);

// A call is retried through splits, moves and failovers until it ends in one of these two ways.
typedef struct stele_call {
  int64_t timeout_us;   // STELE_FOREVER for none.
  stele_cancel *cancel; // Optional.
} stele_call;

stele_cancel *stele_cancel_new(void);
// Ends every call made with the token, now or later, with STELE_CANCELLED; or, if it is a write
// that was already sent, with STELE_OUTCOME_UNKNOWN.
void stele_cancel_trigger(stele_cancel *cancel);
// Calls that use it may still be running.
void stele_cancel_free(stele_cancel *cancel);

// ---- Rows ---------------------------------------------------------------------------------------

typedef struct stele_cell {
  stele_bytes family, qualifier;
  int64_t timestamp_us;
  stele_bytes value;
  stele_bytes label; // From stele_filter_label; usually empty.
} stele_cell;

typedef struct stele_row {
  stele_bytes key;
  // By family (in the order of their creation), then by qualifier, then newest first.
  const stele_cell *cells;
  size_t cell_count; // 0 if the row does not exist, or the filter passed nothing.

  // Set only by a scan with `in_parts`.
  bool continues; // The next part belongs to the same row.
  bool abandoned; // Has no cells. Forget this row's earlier parts: it is read again from its start.
} stele_row;

// The newest cell of a column, or NULL.
const stele_cell *stele_row_find(const stele_row *row, const char *family, stele_bytes qualifier);
// Reads a counter or an aggregate: 8 bytes, big-endian. False for NULL, or another size.
bool stele_cell_int64(const stele_cell *number, int64_t *value);
// For stele_free.
stele_row *stele_row_copy(const stele_row *row);

// ---- Filters ------------------------------------------------------------------------------------
//
// A filter picks and changes a row's cells on the server. It is immutable, and NULL passes
// everything. A bad one is reported by the call that uses it. Patterns are RE2, work on raw bytes
// and must match the whole text; \C matches any byte.

typedef struct stele_filter stele_filter;

typedef enum stele_bound {
  STELE_UNBOUNDED,
  STELE_INCLUSIVE,
  STELE_EXCLUSIVE,
} stele_bound;

typedef struct stele_interval {
  stele_bound start_bound, end_bound;
  stele_bytes start, end;
} stele_interval;

stele_filter *stele_filter_family(const char *family);
stele_filter *stele_filter_column(const char *family, stele_bytes qualifier);
stele_filter *stele_filter_column_prefix(const char *family, stele_bytes prefix);
stele_filter *stele_filter_column_range(const char *family, stele_interval qualifiers);
// From `start_us` up to, but not including, `end_us`. An end of 0 is no bound.
stele_filter *stele_filter_time_range(int64_t start_us, int64_t end_us);
stele_filter *stele_filter_value(stele_bytes value);
stele_filter *stele_filter_value_range(stele_interval values);
// Values as long as `mask` that have all its bits set.
stele_filter *stele_filter_value_bitmask(stele_bytes mask);

stele_filter *stele_filter_row_regex(stele_bytes pattern);
stele_filter *stele_filter_family_regex(const char *pattern);
stele_filter *stele_filter_qualifier_regex(stele_bytes pattern);
stele_filter *stele_filter_value_regex(stele_bytes pattern);

stele_filter *stele_filter_latest(int64_t versions);   // Of each column.
stele_filter *stele_filter_first_cells(int64_t count); // Of each row.
stele_filter *stele_filter_skip_cells(int64_t count);  // Of each row.
stele_filter *stele_filter_sample_rows(double probability);

stele_filter *stele_filter_strip_values(void);
stele_filter *stele_filter_label(const char *label);
stele_filter *stele_filter_pass_all(void);
stele_filter *stele_filter_block_all(void);
// Sends its input straight to the result, past the filters around it.
stele_filter *stele_filter_sink(void);

// These three take the filters that they are given.
// Each filter works on the output of the one before.
stele_filter *stele_filter_chain(stele_filter *const *filters, size_t count);
// Each filter works on the whole row, and the outputs are merged, duplicates included.
stele_filter *stele_filter_interleave(stele_filter *const *filters, size_t count);
// `then` if `predicate` outputs any cell of the row, and `otherwise` if not.
stele_filter *stele_filter_condition(stele_filter *predicate, stele_filter *then,
                                     stele_filter *otherwise);

// STELE_CHAIN(stele_filter_family("anchor"), stele_filter_latest(1))
#define STELE_CHAIN(...) stele_filter_chain(STELE_FILTER_LIST(__VA_ARGS__))
#define STELE_INTERLEAVE(...) stele_filter_interleave(STELE_FILTER_LIST(__VA_ARGS__))
#define STELE_FILTER_LIST(...)                                                                     \
  (stele_filter *[]){__VA_ARGS__}, sizeof((stele_filter *[]){__VA_ARGS__}) / sizeof(stele_filter *)

void stele_filter_free(stele_filter *filter);

// ---- Reading rows by key ------------------------------------------------------------------------

// Reads one row atomically. `*row` is for stele_free. A row of more than STELE_MAX_ROW_BYTES is
// STELE_RESOURCE_EXHAUSTED: filter it, or scan it in parts.
STELE_CHECKED stele_error *stele_get(stele_table *table, stele_bytes key,
                                     const stele_filter *filter, const stele_call *call,
                                     stele_row **row);
#define STELE_MAX_ROW_BYTES ((size_t)1 << 30)

// Reads the rows concurrently. `(*rows)[i]` answers `keys[i]`; the array is for stele_free.
STELE_CHECKED stele_error *stele_get_many(stele_table *table, const stele_bytes *keys, size_t count,
                                          const stele_filter *filter, const stele_call *call,
                                          stele_row **rows);

// Runs exactly once. Takes `error`; borrows `row`, which is NULL on failure, until it returns.
typedef void stele_get_done(void *context, stele_error *error, const stele_row *row);
void stele_get_async(stele_table *table, stele_bytes key, const stele_filter *filter,
                     const stele_call *call, stele_get_done *done, void *context);

// ---- Scans --------------------------------------------------------------------------------------
//
// A scan yields rows in key order, each read atomically, and resumes after any move or failover
// with no row missed or repeated. The call's timeout applies to each page that it fetches.

typedef struct stele_scan stele_scan;

typedef struct stele_scan_options {
  stele_range range; // Default: the whole table.
  // If not NULL, only the rows of `range` that are in one of these. They may overlap, in any order.
  const stele_range *ranges;
  size_t range_count;
  stele_bytes prefix; // Only rows that start with this.
  stele_bytes after;  // Only rows that the scan would yield after this one: the next page's rows.

  const stele_filter *filter;
  uint64_t row_limit;
  bool reversed;         // Rows in descending order.
  bool reversed_columns; // Qualifiers in descending order within each family.

  // Yields a large row in parts, so that it need not fit in memory. See stele_row.
  bool in_parts;
  uint32_t page_bytes; // About how much to fetch at a time.

  // For keys made by stele_key_salt: scans every salt and merges the rows in their unsalted order.
  // `range`, `ranges` and `prefix` have no salt; `after` and the rows' keys have theirs.
  unsigned salts;
} stele_scan_options;

// What the servers went through to produce the rows so far.
typedef struct stele_scan_stats {
  uint64_t rows_seen, cells_seen;
} stele_scan_stats;

// Starts to fetch, and stays a page ahead of the caller. Failures come from stele_scan_close.
stele_scan *stele_scan_open(stele_table *table, const stele_scan_options *options,
                            const stele_call *call);
// The next row, valid until the next call. NULL at the end, and after a failure.
const stele_row *stele_scan_next(stele_scan *scan);
stele_scan_stats stele_scan_get_stats(const stele_scan *scan);
// May be called at any point. Returns the failure that made stele_scan_next return NULL, if any.
STELE_CHECKED stele_error *stele_scan_close(stele_scan *scan);

// Borrows `row`. Returns false to stop the scan, which then ends without an error.
typedef bool stele_row_visitor(void *context, const stele_row *row);
// Runs exactly once, last, and takes `error`.
typedef void stele_scan_done(void *context, stele_error *error);
void stele_scan_async(stele_table *table, const stele_scan_options *options, const stele_call *call,
                      stele_row_visitor *visit, stele_scan_done *done, void *context);

// Cuts the scan at tablet boundaries, and within large tablets, and scans the pieces on `workers`
// threads. Worker i passes `contexts[i]` to `visit`, which may block. Rows come in order only
// within a piece, so `row_limit` and `salts` are refused.
STELE_CHECKED stele_error *stele_scan_parallel(stele_table *table,
                                               const stele_scan_options *options,
                                               const stele_call *call, stele_row_visitor *visit,
                                               void *const *contexts, size_t workers);

// ---- Writes -------------------------------------------------------------------------------------
//
// A mutation is a list of changes to one row, applied in order, atomically, and exactly once
// however often the library has to send it. It copies what it is given. A bad change is reported by
// the call that writes it.

typedef struct stele_mutation stele_mutation;

stele_mutation *stele_mutation_new(stele_bytes row);
// Makes it like a new one, and keeps its memory.
void stele_mutation_reset(stele_mutation *changes, stele_bytes row);
void stele_mutation_free(stele_mutation *changes);

// Adds a version, with a timestamp from the server.
void stele_mutation_set(stele_mutation *changes, const char *family, stele_bytes qualifier,
                        stele_bytes value);
// Replaces a version that has the same timestamp.
void stele_mutation_set_at(stele_mutation *changes, const char *family, stele_bytes qualifier,
                           int64_t timestamp_us, stele_bytes value);

// A delete removes what exists when it is applied, and never hides a later write.
// From `start_us` up to, but not including, `end_us`. An end of 0 is no bound.
void stele_mutation_delete_versions(stele_mutation *changes, const char *family,
                                    stele_bytes qualifier, int64_t start_us, int64_t end_us);
void stele_mutation_delete_column(stele_mutation *changes, const char *family,
                                  stele_bytes qualifier);
void stele_mutation_delete_family(stele_mutation *changes, const char *family);
void stele_mutation_delete_row(stele_mutation *changes);

// Folds `amount` into the cell at that timestamp, by the family's aggregate (sum, min or max).
void stele_mutation_aggregate(stele_mutation *changes, const char *family, stele_bytes qualifier,
                              int64_t timestamp_us, int64_t amount);

// These two add a version made from the column's newest, and return it in the write's result. They
// mix only with each other. A counter is 8 bytes, big-endian, and starts at 0.
void stele_mutation_increment(stele_mutation *changes, const char *family, stele_bytes qualifier,
                              int64_t amount);
void stele_mutation_append(stele_mutation *changes, const char *family, stele_bytes qualifier,
                           stele_bytes suffix);

// Makes the write conditional, and takes `predicate`. If that outputs any cell of the row (NULL: if
// the row exists), the changes added before stele_mutation_else apply; if not, those added after.
void stele_mutation_if(stele_mutation *changes, stele_filter *predicate);
void stele_mutation_else(stele_mutation *changes);

typedef enum stele_durability {
  STELE_SYNCED, // Acknowledged once it is on stable storage. The default.
  // Acknowledged before the sync. If the server fails before its next sync of the log has ended,
  // usually milliseconds later, the write is lost.
  STELE_UNSYNCED,
} stele_durability;

void stele_mutation_durability(stele_mutation *changes, stele_durability durability);

typedef struct stele_write_result {
  bool matched;  // Whether the predicate of a conditional write did.
  stele_row row; // The cells that increments and appends made.
} stele_write_result;

// `result` may be NULL; `*result` is for stele_free.
STELE_CHECKED stele_error *stele_write(stele_table *table, const stele_mutation *changes,
                                       const stele_call *call, stele_write_result **result);

// Runs exactly once. Takes `error`; borrows `result`, which is NULL on failure, until it returns.
typedef void stele_write_done(void *context, stele_error *error, const stele_write_result *result);
// Writes that are in flight together apply in any order; a batch keeps each row's in order.
void stele_write_async(stele_table *table, const stele_mutation *changes, const stele_call *call,
                       stele_write_done *done, void *context);

// Mutations of one change. `total` may be NULL.
STELE_CHECKED stele_error *stele_set(stele_table *table, stele_bytes row, const char *family,
                                     stele_bytes qualifier, stele_bytes value,
                                     const stele_call *call);
STELE_CHECKED stele_error *stele_increment(stele_table *table, stele_bytes row, const char *family,
                                           stele_bytes qualifier, int64_t amount,
                                           const stele_call *call, int64_t *total);

// ---- The batch writer ---------------------------------------------------------------------------
//
// Keeps many writes in flight, in bounded memory. Those for one server share messages; those for
// one row apply in the order of their adding. Each succeeds or fails alone.

typedef struct stele_batch stele_batch;

// Borrows its arguments. Runs inside a call of stele_batch_add, _flush or _close, on the caller's
// thread, one at a time. It may block, but must not use the batch.
typedef void stele_batch_failed(void *context, stele_bytes row, uint64_t tag,
                                const stele_error *error);

typedef struct stele_batch_options {
  size_t max_bytes; // Of writes not yet acknowledged; a larger write goes alone. Default: 8 MiB.
  stele_call call;  // For each write, from when it is sent.
  stele_batch_failed *failed;
  void *context;
} stele_batch_options;

stele_batch *stele_batch_open(stele_table *table, const stele_batch_options *options);
// Copies the mutation, and blocks while the batch is full. `tag`, such as a line number, is only
// passed to `failed`. Returns false if any write has failed since the last flush.
bool stele_batch_add(stele_batch *batch, const stele_mutation *changes, uint64_t tag);
// Waits for every write. If any has failed since the last flush, returns the first failure, with
// their number in its message.
STELE_CHECKED stele_error *stele_batch_flush(stele_batch *batch);
// Flushes, and frees the batch.
STELE_CHECKED stele_error *stele_batch_close(stele_batch *batch);

// ---- Bulk load ----------------------------------------------------------------------------------
//
// Sorts cells, has a tablet server build SSTables of them, and adds those to the table in one step,
// with no commit log: all of the cells appear together, or none. They count as written at the
// commit. A load is for one thread at a time.

typedef struct stele_load stele_load;

typedef struct stele_load_options {
  size_t memory_bytes;   // For sorting. Default: 64 MiB.
  const char *directory; // For what does not fit there. Default: $TMPDIR, or else /tmp.
  stele_call call;       // The timeout is for each wait on the server, not for the whole load.
} stele_load_options;

// `options` may be NULL. End the load with stele_load_commit or _abandon before closing the client.
STELE_CHECKED stele_error *stele_load_open(stele_table *table, const stele_load_options *options,
                                           stele_load **out);
// Copies the cells, which carry their own timestamps. Rows may come in any order and come again,
// but ascending rows need no temporary file. Of two values for one version, the later wins. A value
// for an aggregate family is 8 bytes, big-endian, and replaces that version. Once a call has
// failed, so do all later ones, and the commit.
STELE_CHECKED stele_error *stele_load_add(stele_load *load, stele_bytes row,
                                          const stele_cell *cells, size_t count);
// Frees the load. After any failure but STELE_OUTCOME_UNKNOWN, the table is unchanged.
STELE_CHECKED stele_error *stele_load_commit(stele_load *load);
// Frees the load, which may be NULL, and leaves the table unchanged.
void stele_load_abandon(stele_load *load);

// ---- Row keys -----------------------------------------------------------------------------------
//
// A composite key sorts as its fields do, the first field first, and the key of some leading fields
// is a prefix of just those keys that start with the same fields.

typedef struct stele_key stele_key;

typedef enum stele_order {
  STELE_ASCENDING,
  STELE_DESCENDING,
} stele_order;

stele_key *stele_key_new(void);
void stele_key_clear(stele_key *key);
void stele_key_free(stele_key *key);
// Valid until the key changes.
stele_bytes stele_key_bytes(const stele_key *key);

// Each appends a field. A string may hold any bytes; a time is a timestamp.
void stele_key_string(stele_key *key, stele_bytes value, stele_order order);
void stele_key_uint64(stele_key *key, uint64_t value, stele_order order);
void stele_key_int64(stele_key *key, int64_t value, stele_order order);
void stele_key_time(stele_key *key, int64_t time_us, stele_order order);
// Appends bytes as they are.
void stele_key_raw(stele_key *key, stele_bytes raw);

// Once the key is complete: puts a byte below `salts` (1 or more), a hash of the key, in front of
// it, which spreads neighbouring keys over that many ranges. See stele_scan_options.salts.
void stele_key_salt(stele_key *key, unsigned salts);
enum { STELE_MAX_SALTS = 256 };

// The rows that start with the key, and the one row that equals it. Valid until the key changes or
// either is called again.
stele_range stele_key_prefix_range(stele_key *key);
stele_range stele_key_row_range(stele_key *key);

// Each takes a field off the front of `*rest`. False, with nothing changed, if none is there.
// A string replaces the contents of `value`.
bool stele_key_read_string(stele_bytes *rest, stele_order order, stele_key *value);
bool stele_key_read_uint64(stele_bytes *rest, stele_order order, uint64_t *value);
bool stele_key_read_int64(stele_bytes *rest, stele_order order, int64_t *value);
bool stele_key_read_time(stele_bytes *rest, stele_order order, int64_t *time_us);
bool stele_key_read_salt(stele_bytes *rest);

// The start of the bucket that holds `time_us`. Buckets are `width_us` (above 0) wide, and one
// starts at the epoch.
int64_t stele_time_bucket(int64_t time_us, int64_t width_us);

// Appends a page's key: https://www.CNN.com/a?b becomes com.cnn.www/a?b. The host is in lower case
// and punycode, with its labels reversed unless it is an IP address; then come a port other than
// the scheme's own, the path and the query, percent-encoded in one
// canonical way. `url` may be relative to `base`, which may be NULL.
// A URL with no host, such as mailto:, is STELE_INVALID_ARGUMENT.
STELE_CHECKED stele_error *stele_key_url(stele_key *key, const char *url, const char *base);
// The pages of a domain, such as "cnn.com", with its subdomains and ports. For stele_free.
STELE_CHECKED stele_error *stele_domain_ranges(const char *domain, stele_range **ranges,
                                               size_t *count);

// ---- Schemas ------------------------------------------------------------------------------------

typedef enum stele_gc_kind {
  STELE_GC_KEEP_ALL,
  STELE_GC_MAX_VERSIONS,
  STELE_GC_MAX_AGE,
  STELE_GC_UNION,        // Drops what any child drops.
  STELE_GC_INTERSECTION, // Drops what all children drop.
} stele_gc_kind;

// Which versions of a column a family keeps.
typedef struct stele_gc_rule {
  stele_gc_kind kind;
  uint32_t max_versions;
  int64_t max_age_us;
  const struct stele_gc_rule *children;
  size_t child_count;
} stele_gc_rule;

typedef enum stele_aggregate {
  STELE_AGGREGATE_NONE,
  STELE_AGGREGATE_SUM,
  STELE_AGGREGATE_MIN,
  STELE_AGGREGATE_MAX,
} stele_aggregate;

typedef enum stele_compression {
  STELE_COMPRESSION_SNAPPY,
  STELE_COMPRESSION_NONE,
  STELE_COMPRESSION_ZSTD,
} stele_compression;

typedef enum stele_bloom {
  STELE_BLOOM_ROW,
  STELE_BLOOM_ROW_COLUMN,
  STELE_BLOOM_NONE,
} stele_bloom;

typedef struct stele_family {
  const char *name;
  stele_gc_rule gc;
  const char *group;
  stele_aggregate aggregate;
  bool holds_text; // Its values must be UTF-8.
} stele_family;

// A locality group: families that are stored, and so read, together.
typedef struct stele_group {
  const char *name;
  stele_compression compression;
  uint32_t block_bytes;
  stele_bloom bloom;
  bool in_memory;
} stele_group;

typedef struct stele_schema {
  const char *name; // Without the instance.
  uint64_t id;      // Tells a table from an earlier one of the same name.
  bool millisecond_timestamps;
  bool deletion_protection;
  uint64_t split_bytes;
  const stele_family *families;
  size_t family_count;
  const stele_group *groups;
  size_t group_count;
} stele_schema;

typedef enum stele_change_kind {
  STELE_CREATE_FAMILY, // name, gc, group, aggregate, holds_text. Makes the group if need be.
  STELE_UPDATE_FAMILY, // name, gc, group, holds_text
  STELE_DROP_FAMILY,   // name
  STELE_SET_GROUP,     // name, compression, block_bytes, bloom, in_memory. Creates or updates.
  STELE_DROP_GROUP,    // name
  STELE_SET_TABLE,     // deletion_protection, split_bytes
} stele_change_kind;

enum {
  STELE_SETS_GC = 1 << 0,
  STELE_SETS_GROUP = 1 << 1,
  STELE_SETS_AGGREGATE = 1 << 2,
  STELE_SETS_COMPRESSION = 1 << 3,
  STELE_SETS_BLOCK_BYTES = 1 << 4,
  STELE_SETS_BLOOM = 1 << 5,
  STELE_SETS_IN_MEMORY = 1 << 6,
  STELE_SETS_DELETION_PROTECTION = 1 << 7,
  STELE_SETS_SPLIT_BYTES = 1 << 8,
  STELE_SETS_HOLDS_TEXT = 1 << 9,
};

// Sets the fields that are not zero, and those named in `sets`. The others stay as they are.
typedef struct stele_change {
  stele_change_kind kind;
  const char *name;
  uint32_t sets;

  stele_gc_rule gc;
  const char *group;
  stele_aggregate aggregate;
  bool holds_text;

  stele_compression compression;
  uint32_t block_bytes;
  stele_bloom bloom;
  bool in_memory;

  bool deletion_protection;
  uint64_t split_bytes;
} stele_change;

typedef struct stele_table_options {
  const stele_change *changes; // The table's families, groups and settings.
  size_t change_count;
  const stele_bytes *splits; // Rows at which tablets start.
  size_t split_count;
  bool millisecond_timestamps;
} stele_table_options;

// A change returns once every server applies it.
STELE_CHECKED stele_error *
stele_table_create(stele_table *table, const stele_table_options *options, const stele_call *call);
// In order, and all or nothing.
STELE_CHECKED stele_error *stele_table_change(stele_table *table, const stele_change *changes,
                                              size_t count, const stele_call *call);
STELE_CHECKED stele_error *stele_table_delete(stele_table *table, const stele_call *call);
// For stele_free.
STELE_CHECKED stele_error *stele_table_describe(stele_table *table, const stele_call *call,
                                                stele_schema **description);
// The instance's tables by name, for stele_free.
STELE_CHECKED stele_error *stele_list_tables(stele_client *client, const stele_call *call,
                                             stele_schema **tables, size_t *count);

// ---- Tablets and servers ------------------------------------------------------------------------
//
// Each call returns when its work is done, so give those that go through data (flush, compact,
// drain, check) a long timeout.

typedef struct stele_tablet {
  uint64_t id;
  stele_range range;
  const char *server; // Its address; empty while the tablet has none.
  uint64_t stored_bytes, memtable_bytes;
  uint32_t file_count;
  double reads_per_second, writes_per_second;
  stele_bytes hot_row; // If not empty, takes most of the requests of a busy tablet.
  const char *problem; // If not empty, why the tablet cannot be served.
} stele_tablet;

// In key order, for stele_free.
STELE_CHECKED stele_error *stele_table_tablets(stele_table *table, const stele_call *call,
                                               stele_tablet **tablets, size_t *count);
// Makes `row` the start of a tablet.
STELE_CHECKED stele_error *stele_table_split(stele_table *table, stele_bytes row,
                                             const stele_call *call);
// Joins the tablet that starts at `row` to the one before it.
STELE_CHECKED stele_error *stele_table_merge(stele_table *table, stele_bytes row,
                                             const stele_call *call);
// Moves the tablet that holds `row` to the server at `address`.
STELE_CHECKED stele_error *stele_table_move(stele_table *table, stele_bytes row,
                                            const char *address, const stele_call *call);
// Deletes every row in the range, without reading any.
STELE_CHECKED stele_error *stele_table_drop_rows(stele_table *table, stele_range rows,
                                                 const stele_call *call);
// Puts all earlier writes in SSTables.
STELE_CHECKED stele_error *stele_table_flush(stele_table *table, const stele_call *call);
// Flushes, then rewrites the SSTables without what was deleted or has expired.
STELE_CHECKED stele_error *stele_table_compact(stele_table *table, const stele_call *call);

typedef struct stele_sample {
  stele_bytes row;
  uint64_t offset_bytes; // About how much of the range lies below `row`.
} stele_sample;

// The end of every tablet within `rows`, and rows about `interval_bytes` apart between them. The
// last sample is the end of `rows`, so its offset is their size. Needs no master. For stele_free.
STELE_CHECKED stele_error *stele_table_sample(stele_table *table, stele_range rows,
                                              uint64_t interval_bytes, const stele_call *call,
                                              stele_sample **samples, size_t *count);

typedef struct stele_server {
  const char *name, *address;
  uint32_t tablet_count;
  uint64_t stored_bytes;
  double requests_per_second;
  bool draining;
} stele_server;

typedef struct stele_cluster {
  const char *master;
  const stele_server *servers;
  size_t server_count;
} stele_cluster;

// For stele_free.
STELE_CHECKED stele_error *stele_list_servers(stele_client *client, const stele_call *call,
                                              stele_cluster **cluster);
// Servers, tables, recent events and the load's history, as the JSON object that docs/monitoring.md
// describes; for stele_free. `table` is the one to show in detail, or NULL for the busiest.
STELE_CHECKED stele_error *stele_overview(stele_client *client, const char *table,
                                          const stele_call *call, char **json);
// Moves every tablet off a server, which is then given no more.
STELE_CHECKED stele_error *stele_drain(stele_client *client, const char *address,
                                       const stele_call *call);

typedef struct stele_check_report {
  const char *const *faults; // None if all is sound.
  size_t fault_count;
  const char *const *orphans; // Files that nothing names. They do no harm.
  size_t orphan_count;
  uint64_t table_count, tablet_count, file_count;
} stele_check_report;

// Checks the catalog, and every file's presence and checksums, in all instances. An error means
// that the check could not be made. The report is for stele_free.
STELE_CHECKED stele_error *stele_check(stele_client *client, const stele_call *call,
                                       stele_check_report **report);

// ---- Backups. They belong to the client's instance, and outlive their tables.

// Holds every write acknowledged before the call. It is deleted at `expire_us`, in microseconds
// since the epoch, unless that is 0.
STELE_CHECKED stele_error *stele_backup_create(stele_table *table, const char *name,
                                               int64_t expire_us, const stele_call *call);
// Creates `table`, which must not exist.
STELE_CHECKED stele_error *stele_backup_restore(stele_table *table, const char *name,
                                                const stele_call *call);

typedef struct stele_backup {
  const char *name, *table;
  int64_t start_us, expire_us;
  uint64_t stored_bytes; // Estimated, and with what it shares.
  bool complete;         // False until an upload has finished.
} stele_backup;

// These two act on the cluster if `directory` is NULL. The list is for stele_free.
STELE_CHECKED stele_error *stele_list_backups(stele_client *client, const char *directory,
                                              const stele_call *call, stele_backup **backups,
                                              size_t *count);
STELE_CHECKED stele_error *stele_backup_delete(stele_client *client, const char *name,
                                               const char *directory, const stele_call *call);

typedef struct stele_copy_report {
  uint64_t file_count;                 // Of the backup.
  uint64_t copied_files, copied_bytes; // The others were there already.
} stele_copy_report;

// Copy a backup to a directory of this machine, and from one into the cluster. Every file is
// verified, and calling again resumes. The call's time limit applies to each step.
STELE_CHECKED stele_error *stele_backup_download(stele_client *client, const char *name,
                                                 const char *directory, const stele_call *call,
                                                 stele_copy_report *report);
STELE_CHECKED stele_error *stele_backup_upload(stele_client *client, const char *name,
                                               const char *directory, const stele_call *call,
                                               stele_copy_report *report);

// ---- Users and their rights, in a secure cluster. A change returns once every server applies it.

// These two make a token. They give it in `token`, for stele_free, and write it to `directory`,
// which must be new; either may be NULL. With neither, the user is made with no token.
STELE_CHECKED stele_error *stele_user_create(stele_client *client, const char *user,
                                             const char *directory, const stele_call *call,
                                             char **token);
STELE_CHECKED stele_error *stele_user_add_token(stele_client *client, const char *user,
                                                const char *directory, const stele_call *call,
                                                char **token);
// Writes a key and a certificate to a new `directory`. `security_directory` is the one that
// `stele security init` made.
STELE_CHECKED stele_error *stele_user_add_certificate(stele_client *client, const char *user,
                                                      const char *security_directory,
                                                      const char *directory,
                                                      const stele_call *call);
// Ends the rights of a token or a certificate, on connections that are open too.
STELE_CHECKED stele_error *stele_user_revoke_credential(stele_client *client, const char *user,
                                                        uint64_t id, const stele_call *call);
STELE_CHECKED stele_error *stele_user_delete(stele_client *client, const char *user,
                                             const stele_call *call);

enum { STELE_RIGHT_READ = 1, STELE_RIGHT_WRITE = 2, STELE_RIGHT_ADMIN = 4 };

typedef struct stele_grant {
  unsigned rights;
  const char *table;  // NULL for the cluster. A listing names those of other instances in full.
  const char *family; // NULL for the whole table.
} stele_grant;

STELE_CHECKED stele_error *stele_user_grant(stele_client *client, const char *user,
                                            stele_grant grant, const stele_call *call);
// From a whole table, it takes the rights on each family too.
STELE_CHECKED stele_error *stele_user_revoke(stele_client *client, const char *user,
                                             stele_grant grant, const stele_call *call);

typedef struct stele_credential {
  uint64_t id;
  bool is_certificate;
  int64_t created_us;
} stele_credential;

typedef struct stele_user {
  const char *name;
  const stele_credential *credentials;
  size_t credential_count;
  const stele_grant *grants;
  size_t grant_count;
} stele_user;

// Everyone, for a cluster admin; otherwise the caller, and the grants on the tables that it
// administers. For stele_free.
STELE_CHECKED stele_error *stele_list_users(stele_client *client, const stele_call *call,
                                            stele_user **users, size_t *count);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
