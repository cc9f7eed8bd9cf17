#include "tabletserver/lsm/planner.h"

// A file is merged with the newer ones once they are this many times its size together. So a byte
// is rewritten about once for each fourfold growth of its tablet.
#define SIZE_RATIO 2.5
// Smaller files count as this large: merging them costs next to nothing.
#define LEAST_FILE_BYTES (256 * KIB)
enum { MIN_MERGE_FILES = 4, MAX_GROUP_FILES = 12 };
enum { URGENCY_TIDY = 1, URGENCY_RECLAIM = 5, URGENCY_READS = 8, URGENCY_LOAD = 10 };

#define MAX_MEMTABLE_AGE_US (10 * MINUTE_US)
#define QUIET_US (5 * MINUTE_US)
#define DAY_US (24 * 60 * MINUTE_US)

// The files of one group, newest first.
typedef struct file_run {
  tree_file *const *files;
  size_t count;
} file_run;

static const sstable_summary *summary_of(const tree_file *file) {
  return &file->reader->summary;
}

static file_run group_from(const tree_version *state, size_t first) {
  file_run group = {state->files.items + first, 1};
  while (first + group.count < state->files.count &&
         summary_of(group.files[group.count])->group_id == summary_of(group.files[0])->group_id) {
    group.count++;
  }
  return group;
}

// A compaction that reads a damaged file can only fail, so none is planned. Older files can still
// be merged around it.
static file_run sound_run_from(const tree_version *state, size_t first) {
  file_run run = group_from(state, first);
  for (size_t i = 0; i < run.count; i++) {
    if (run.files[i]->reader->damaged) run.count = i;
  }
  return run;
}

static void adopt(compaction_plan *best, file_run run, size_t urgency, bool flush_first) {
  best->files.count = 0;
  for (size_t i = 0; i < run.count; i++) ARRAY_PUSH(&best->files, run.files[i]);
  *best = (compaction_plan){best->files, urgency, .flush_first = flush_first,
                            .room_bytes = best->room_bytes};
}

// A merge that ran the store full would fail the commit log along with itself. It is passed over,
// so that it cannot hold up the work that makes room.
static void propose(compaction_plan *best, file_run run, size_t urgency, bool flush_first) {
  if (urgency <= best->urgency) return;
  uint64_t needed_bytes = 0;
  for (size_t i = 0; i < run.count; i++) needed_bytes += run.files[i]->ref.bytes;
  if (needed_bytes <= best->room_bytes) {
    adopt(best, run, urgency, flush_first);
  } else {
    best->lacks_room = true;
  }
}

static file_run newest(file_run run, size_t count) {
  return (file_run){run.files, count};
}

// ---- Too many files

static double size_of(const tree_file *file) {
  return (double)MAX_OF(file->ref.bytes, LEAST_FILE_BYTES);
}

// A layer is one file, or those of one bulk load: they share a sequence number and no rows, so a
// read meets only one of them.
static bool ends_layer(file_run run, size_t at) {
  uint64_t sequence = run.files[at]->ref.sequence;
  return sequence == 0 || at + 1 == run.count || sequence != run.files[at + 1]->ref.sequence;
}

static size_t count_layers(file_run run) {
  size_t layers = 0;
  for (size_t i = 0; i < run.count; i++) layers += ends_layer(run, i);
  return layers;
}

static void plan_by_size(compaction_plan *best, file_run run) {
  size_t all_layers = count_layers(run), layers = 0, by_size = 0, by_number = 0;
  double newer = 0, layer_size = 0;
  for (size_t i = 0; i < run.count; i++) {
    layer_size += size_of(run.files[i]);
    if (!ends_layer(run, i)) continue;
    if (++layers >= MIN_MERGE_FILES && newer >= SIZE_RATIO * layer_size) by_size = i + 1;
    if (all_layers > MAX_GROUP_FILES && layers == all_layers - MAX_GROUP_FILES + MIN_MERGE_FILES) {
      by_number = i + 1;
    }
    newer += layer_size;
    layer_size = 0;
  }
  size_t count = by_size ? by_size : by_number;
  if (count > 0) propose(best, newest(run, count), all_layers, false);
}

// ---- Reads that lose time

static double rewrite_cost_ns(uint64_t records, uint64_t raw_bytes) {
  return 100 * (double)records + 1.5 * (double)raw_bytes;
}

// The part of the file that the tree uses, from 0 to 1.
static double share_of(const tree_file *file) {
  return (double)file->ref.bytes / (double)file->reader->size_bytes;
}

typedef struct record_counts {
  uint64_t cells, deletes;
} record_counts;

static record_counts count_records(const tree_file *file) {
  record_counts counts = {0};
  for (size_t i = 0; i < summary_of(file)->family_count; i++) {
    const family_summary *stored = &summary_of(file)->families[i];
    counts.cells += stored->cells;
    counts.deletes += stored->column_deletes + stored->family_deletes;
  }
  return counts;
}

static double memtable_cost_ns(const tree_memtable *memory) {
  return rewrite_cost_ns(memtable_entry_count(memory->entries), memtable_bytes(memory->entries));
}

static void plan_by_waste(compaction_plan *best, const tree_version *state, file_run run) {
  double cost_ns = LEAST_REWRITE_NS;
  bool has_deletes = false;
  size_t count = 0;
  for (size_t i = 0; i < state->memtables.count; i++) {
    cost_ns += memtable_cost_ns(state->memtables.items[i]);
    has_deletes |= state->memtables.items[i]->waste > 0;
  }
  for (size_t i = 0; i < run.count; i++) {
    record_counts counts = count_records(run.files[i]);
    cost_ns += share_of(run.files[i]) *
               rewrite_cost_ns(counts.cells + counts.deletes, summary_of(run.files[i])->raw_bytes);
    if ((double)run.files[i]->waste >= cost_ns) count = i + 1;
  }
  // With one file the waste is dead records, and what killed them may be in a memtable.
  if (count > 0) propose(best, newest(run, count), URGENCY_READS, has_deletes || count == 1);
}

// ---- Space to reclaim

// Under a rule that also counts versions this is a guess, and a rewrite may not change it, so a new
// file is given a rest.
static bool has_expired(const gc_rule *rule, int64_t timestamp_us, const sstable_summary *summary,
                        int64_t now_us) {
  const uint64_t ranks[] = {1, UINT64_MAX};
  bool expired = gc_rule_condemns(rule, 0, timestamp_us, now_us);
  bool has_rested = now_us - summary->written_us >= MINUTE_US;
  for (size_t i = 0; !expired && has_rested && i < COUNT_OF(ranks); i++) {
    expired = gc_rule_condemns(rule, ranks[i], timestamp_us, now_us) &&
              !gc_rule_condemns(rule, ranks[i], timestamp_us, summary->judged_us);
  }
  return expired;
}

// When a quarter of the file has expired, or any of it has and the file is a day old.
static bool is_expiring(const tree_file *file, const schema *table, int64_t now_us) {
  const sstable_summary *summary = summary_of(file);
  double expired_bytes = 0;
  for (size_t i = 0; i < summary->family_count; i++) {
    const family_summary *stored = &summary->families[i];
    const family *held = schema_family(table, stored->id);
    if (!held || !stored->cells || !gc_rule_mentions(&held->gc, GC_MAX_AGE)) continue;
    size_t expired = 0;
    for (size_t s = 0; s < stored->sample_count; s++) {
      expired += has_expired(&held->gc, stored->samples_us[s], summary, now_us);
    }
    if (expired) expired_bytes += (double)(stored->raw_bytes * expired / stored->sample_count);
    if (now_us - summary->written_us >= DAY_US &&
        (expired || has_expired(&held->gc, stored->min_timestamp_us, summary, now_us))) {
      return true;
    }
  }
  return expired_bytes > 0 && 4 * expired_bytes >= (double)summary->raw_bytes;
}

static void plan_by_rules(compaction_plan *best, const schema *table, file_run run,
                          int64_t now_us) {
  for (size_t count = run.count; count > 0 && best->urgency < URGENCY_RECLAIM; count--) {
    const tree_file *file = run.files[count - 1];
    if (summary_of(file)->settings != sstable_settings_hash(summary_of(file), table) ||
        is_expiring(file, table, now_us)) {
      adopt(best, newest(run, count), URGENCY_RECLAIM, true);
    }
  }
}

// A file stays whole for as long as any tablet has a part of it.
static void plan_by_share(compaction_plan *best, file_run run, bool quiet) {
  for (size_t first = 0, end; first < run.count; first = end) {
    const tree_file *file = run.files[first];
    uint64_t used_bytes = 0;
    bool is_cut = false;
    for (end = first; end < run.count && run.files[end]->reader == file->reader; end++) {
      used_bytes += run.files[end]->ref.bytes;
      is_cut |= run.files[end]->cut.start.size || run.files[end]->cut.end.size;
    }
    if (!is_cut) continue;
    file_run refs = {run.files + first, end - first};
    bool rows_were_dropped = used_bytes < file->bytes_in_tree - file->bytes_in_tree / 16;
    if (rows_were_dropped || used_bytes < file->reader->size_bytes / 5) {
      propose(best, refs, URGENCY_RECLAIM, false);
    } else if (quiet) {
      propose(best, refs, URGENCY_TIDY, false);
    }
  }
}

// With no writes to bring on a merge, what was deleted or replaced would stay for ever.
static void plan_when_quiet(compaction_plan *best, file_run run, int64_t quiet_us) {
  if (run.count < 2) return;
  uint64_t newer_bytes = 0;
  record_counts total = {0};
  for (size_t i = 0; i < run.count; i++) {
    record_counts counts = count_records(run.files[i]);
    total = (record_counts){total.cells + counts.cells, total.deletes + counts.deletes};
    if (i + 1 < run.count) newer_bytes += run.files[i]->ref.bytes;
  }
  if (quiet_us >= DAY_US || total.deletes * 10 >= total.cells ||
      newer_bytes * 2 >= run.files[run.count - 1]->ref.bytes) {
    propose(best, run, URGENCY_TIDY + 1, false);
  }
}

static void plan_loading(compaction_plan *best, file_run run) {
  for (size_t i = 0; i < run.count && best->urgency < URGENCY_LOAD; i++) {
    if (!summary_of(run.files[i])->in_memory || run.files[i]->preloaded) continue;
    adopt(best, (file_run){run.files + i, 1}, URGENCY_LOAD, false);
    best->only_load = true;
  }
}

compaction_plan plan_compaction(const tree_version *state, int64_t now_us, int64_t quiet_us,
                                uint64_t room_bytes) {
  compaction_plan best = {.room_bytes = room_bytes};
  bool quiet = quiet_us >= QUIET_US && state->memtables.count == 0;
  for (size_t first = 0; first < state->files.count;) {
    file_run run = sound_run_from(state, first);
    first += MAX_OF(run.count, 1);
    plan_by_waste(&best, state, run);
    plan_by_rules(&best, state->table, run, now_us);
    plan_by_size(&best, run);
    plan_by_share(&best, run, quiet);
    if (quiet) plan_when_quiet(&best, run, quiet_us);
    plan_loading(&best, run);
  }
  return best;
}

size_t plan_backlog(const tree_version *state) {
  size_t most = 0;
  for (size_t first = 0; first < state->files.count;) {
    file_run run = sound_run_from(state, first);
    most = MAX_OF(most, count_layers(run));
    first += MAX_OF(run.count, 1);
  }
  return most;
}

bool plan_early_flush(const tree_memtable *memory, int64_t now_us) {
  return now_us - memory->created_us >= MAX_MEMTABLE_AGE_US ||
         (double)memory->waste >= LEAST_REWRITE_NS + memtable_cost_ns(memory);
}
