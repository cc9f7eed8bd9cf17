// The catalog in memory. It changes only by applying records, so replaying them rebuilds it.
//
// What catalog_apply upholds:
//   1. The tablets of a table do not overlap.
//   2. A tablet's owner is alive.
//   3. Every log that a manifest names belongs to a server that the catalog still lists.
//   4. The map version rises with each record that changes what tablet servers follow: schemas,
//      ranges, owners, epochs and requests to release, users and grants.
//   5. A grant goes when its table or family does.
//
// The parts marked "observed" are not stored; each master learns them afresh. Not thread-safe.
#pragma once

#include "common/access/policy.h"
#include "common/base/map.h"
#include "common/model/schema.h"
#include "common/model/tablet_index.h"
#include "stele/v1/backup.pb-c.h"

#include <sys/queue.h>

typedef struct catalog_tablet catalog_tablet;
typedef TAILQ_HEAD(tablet_queue, catalog_tablet) tablet_queue;

typedef struct catalog_table {
  uint64_t id;
  schema *definition;
  tablet_index tablets;
  uint64_t changed_version;
} catalog_table;

// One incarnation of a tablet server, and its commit log of the same name.
typedef struct catalog_server {
  char *name, *address;
  uint64_t log_floor, commit_sequence;
  bool dead;    // It can write to its log no more.
  bool drained; // By a user.
  tablet_queue tablets;
  size_t tablet_count;
  size_t log_references;

  // Observed.
  uint64_t applied_version;
  int64_t heard_at_us;
  int64_t overloaded_since_us; // 0 while it is not.
  bool leaving;                // It is shutting down.
  bool log_is_sealed;
  size_t survey_position;
} catalog_server;

// Observed. The keys and strings are on the heap.
typedef struct tablet_activity {
  uint64_t stored_bytes, memtable_bytes;
  double reads_per_second, writes_per_second;
  bytes size_split_key, load_split_key, hot_row;
  char *problem; // Or NULL.

  // A new owner's first reports understate the load, so the earlier figure stands for a while.
  double inherited_rate;
  int64_t inherited_until_us;
  int64_t quiet_since_us;  // 0 while it is busy.
  int64_t pinned_until_us; // The balancer leaves it where it is.
  char *last_owner;        // Or NULL.
  uint64_t claimed_step, held_step;
} tablet_activity;

struct catalog_tablet {
  tablet_location location;
  catalog_table *table;
  catalog_server *owner; // Or NULL.
  uint64_t epoch;
  bool release;       // The owner has been asked to give it up.
  bool user_boundary; // A user chose its first key.
  manifest contents;
  uint64_t changed_version;
  tablet_activity activity;
  TAILQ_ENTRY(catalog_tablet) link; // In its owner's list, or among the unowned.
  arena pool;                       // Holds the range and the manifest.
};

typedef struct catalog_file {
  size_t references;
  uint64_t named_since; // The catalog's `record_count` before the record that named it.
  char name[];
} catalog_file;

typedef struct catalog_backup {
  Stele__V1__BackupImage *image; // Valid, as backup_image_validate has it.
  arena pool;
} catalog_backup;

typedef enum map_change_kind {
  TABLE_CHANGED,
  TABLE_DROPPED,
  TABLET_CHANGED,
  TABLET_DROPPED,
  ACCESS_CHANGED,
} map_change_kind;

typedef struct map_change {
  uint64_t version, id;
  map_change_kind kind;
} map_change;

enum { REMEMBERED_REQUESTS = 4096 };

typedef struct catalog {
  map tables, tables_by_name; // To catalog_table.
  map tablets;                // By id.
  map servers;                // By name.
  map backups;                // By name.
  map files;                  // By name: every blob that a tablet or a backup names.
  tablet_queue unowned;
  access_policy *access;

  uint64_t map_version;
  ARRAY(map_change) history; // Every change after `history_start`, in order.
  uint64_t history_start;

  uint64_t requests[REMEMBERED_REQUESTS]; // A ring.
  uint64_t request_count;

  uint64_t record_count;
  int64_t no_expiry_before_us; // Of a backup. Observed.
  // Rises whenever a file or a log may have become garbage.
  uint64_t garbage_events;
  // While set, receives the name of each file that loses its last reference.
  string_list *dropped_files;
} catalog;

catalog *catalog_new(void);
void catalog_free(catalog *state);

// DATA_LOSS if the record is malformed or would break an invariant, and FAILED_PRECONDITION if its
// format is newer. After a failure the catalog may only be freed.
MUST_USE status *catalog_apply(catalog *state, bytes record);

// Each is NULL if there is none.
catalog_table *catalog_table_by_id(const catalog *state, uint64_t id);
catalog_table *catalog_table_named(const catalog *state, const char *name);
catalog_tablet *catalog_tablet_by_id(const catalog *state, uint64_t id);
catalog_server *catalog_server_named(const catalog *state, const char *name);
// The live server there. Of several incarnations, the one heard from last.
catalog_server *catalog_server_at(const catalog *state, const char *address);

bool catalog_remembers_request(const catalog *state, uint64_t request_id);

static inline catalog_tablet *table_tablet(const catalog_table *table, size_t position) {
  return CONTAINER_OF(table->tablets.items[position], catalog_tablet, location);
}

// Forgets what the last report said, apart from the stored size.
void tablet_activity_clear(tablet_activity *activity);
// Requests a second.
double tablet_rate(const catalog_tablet *tablet, int64_t now_us);
// In files and in memory.
uint64_t tablet_bytes(const catalog_tablet *tablet);
