#include "tabletserver/lsm/reclaim.h"

#include "tabletserver/lsm/bloom.h"

void reclaimer_start(reclaimer *judge, const rewrite_job *job) {
  // Every memtable is newer than every file.
  *judge = (reclaimer){
      .job = job, .min_sequence = UINT64_MAX, .max_sequence = job->memtable_count ? UINT64_MAX : 0};
  uint64_t waste_ns = 0;
  for (size_t i = 0; i < job->memtable_count; i++)
    waste_ns += job->state->memtables.items[i]->waste;
  for (size_t i = 0; i < job->state->files.count; i++) {
    tree_file *file = job->state->files.items[i];
    if (!file_list_has(&job->files, file)) {
      ARRAY_PUSH(&judge->outside, file);
      continue;
    }
    judge->min_sequence = MIN_OF(judge->min_sequence, file->min_sequence);
    judge->max_sequence = MAX_OF(judge->max_sequence, file->max_sequence);
    waste_ns += file->waste;
  }
  // Looking each delete up in the older files is worth it only when reads are paying for them.
  if (waste_ns >= LEAST_REWRITE_NS) {
    judge->probes = ARENA_NEW(&judge->pool, cursor *, judge->outside.count);
  }
}

void reclaimer_free(reclaimer *judge) {
  for (size_t i = 0; judge->probes && i < judge->outside.count; i++) {
    if (judge->probes[i]) judge->probes[i]->methods->close(judge->probes[i]);
  }
  ARRAY_FREE(&judge->outside);
  map_free(&judge->policies);
  arena_free(&judge->pool);
}

// A file between the inputs may have deleted a newer version before an older one was written. A
// later column delete should have taken along what was pushed out, but a file does not say when it
// was resolved, nor under which rule.
static bool upsets_ranks(const reclaimer *judge, const tree_file *file, uint32_t family_id) {
  const family_summary *stored = sstable_summary_family(&file->reader->summary, family_id);
  if (!stored || file->max_sequence < judge->min_sequence) return false;
  return file->min_sequence <= judge->max_sequence || stored->column_deletes > 0;
}

const family_policy *reclaimer_policy(reclaimer *judge, uint32_t family_id) {
  family_policy *policy = map_get(&judge->policies, KEY_OF(family_id));
  if (policy) return policy;
  policy = ARENA_NEW(&judge->pool, family_policy, 1);
  *policy = (family_policy){family_id, schema_family(judge->job->state->table, family_id),
                            judge->job->rank_time_us};
  for (size_t i = 0; i < judge->outside.count; i++) {
    if (upsets_ranks(judge, judge->outside.items[i], family_id))
      policy->rank_time_us = NO_RANK_TIME;
  }
  map_put(&judge->policies, KEY_OF(policy->id), policy);
  return policy;
}

bool reclaimer_drops_version(const reclaimer *judge, const family_policy *policy, uint64_t rank,
                             int64_t timestamp_us) {
  const gc_rule *rule = &policy->family->gc;
  if (rule->kind == GC_KEEP_ALL) return false;
  return gc_rule_condemns(rule, 0, timestamp_us, judge->job->now_us) ||
         (rank > 0 && policy->rank_time_us != NO_RANK_TIME &&
          gc_rule_condemns(rule, rank, timestamp_us, policy->rank_time_us));
}

static status *probe(cursor *at, const record *deletion, bool *covers_something) {
  *covers_something = false;
  TRY(at->methods->find_row(at, deletion->row, bloom_row_hash(deletion->row)));
  if (!at->valid) return NULL;
  cell_key first = deletion->key;
  bool whole_family = first.kind == ENTRY_DELETE_FAMILY;
  if (!whole_family) first.kind = ENTRY_CELL;
  TRY(at->methods->seek(at, deletion->row, &first));
  const cell_key *found = &at->current.key;
  if (!at->valid || !key_bytes_equal(at->current.row, deletion->row)) return NULL;
  *covers_something = whole_family ? found->family_id == first.family_id
                                   : key_is_in_column(found, first.family_id, first.qualifier) &&
                                         found->timestamp_us >= column_delete_start_us(deletion);
  return NULL;
}

static bool may_hold_covered(reclaimer *judge, size_t index, const record *deletion) {
  const tree_file *file = judge->outside.items[index];
  if (file->min_sequence >= deletion->sequence) return false;
  const family_summary *stored =
      sstable_summary_family(&file->reader->summary, deletion->key.family_id);
  if (!stored || stored->cells == 0 || !tree_file_may_hold_row(file, deletion->row)) return false;
  if (!judge->probes || file->reader->damaged) return true;

  cursor **at = &judge->probes[index];
  if (!*at) *at = tree_file_input(file, NO_BYTES, READ_ONCE, &judge->pool).at;
  bool covers_something;
  status *failure = probe(*at, deletion, &covers_something);
  if (!failure) return covers_something;
  status_free(failure);
  (*at)->methods->close(*at);
  *at = NULL;
  return true;
}

bool reclaimer_drops_delete(reclaimer *judge, const record *deletion) {
  for (size_t i = 0; i < judge->outside.count; i++) {
    if (may_hold_covered(judge, i, deletion)) return false;
  }
  return true;
}
