#include "tabletserver/lsm/rewrite.h"

#include "tabletserver/lsm/delete_set.h"
#include "tabletserver/lsm/reclaim.h"
#include "tabletserver/lsm/sstable_writer.h"

typedef struct group_output {
  held_file *held;
  sstable_writer *writer;
  size_t charged_bytes;
} group_output;

typedef struct rewriter {
  const rewrite_job *job;
  merger merge;
  reclaimer judge;
  group_output *outputs; // One for each of the schema's groups.
  const family_policy *policy;
  group_output *output; // The current family's.
  key_copy qualifier;
  delete_set deletes;
  arena pool;
} rewriter;

static status *start_output(rewriter *run, group_output *output) {
  const rewrite_job *job = run->job;
  char *name = sstable_new_name();
  // Held before it exists, so that the collector never takes it for an orphan.
  output->held = file_table_hold(&job->engine->files, name);
  free(name);
  sstable_options options = {job->state->table, run->policy->family->group_id, job->now_us,
                             MAX_OF(job->rank_time_us, 0)};
  return sstable_writer_open(job->engine->options.storage, output->held->name, &options,
                             &output->writer);
}

static void charge_output(const rewriter *run, group_output *output, size_t size_bytes) {
  budget_charge(&run->job->engine->budget, (int64_t)size_bytes - (int64_t)output->charged_bytes);
  output->charged_bytes = size_bytes;
}

// Passes the least record.
static status *pass(rewriter *run, bool keep) {
  if (atomic_load_explicit(run->job->cancelled, memory_order_relaxed)) {
    return status_new(STATUS_CANCELLED, "the tablet is closing");
  }
  if (keep) {
    group_output *output = run->output;
    if (!output->writer) TRY(start_output(run, output));
    TRY(sstable_writer_add(output->writer, merger_record(&run->merge)));
    size_t memory_bytes = sstable_writer_memory_bytes(output->writer);
    if (memory_bytes != output->charged_bytes) charge_output(run, output, memory_bytes);
  }
  return merger_step(&run->merge);
}

static status *rewrite_column(rewriter *run, uint64_t family_delete_sequence) {
  const record *top = merger_record(&run->merge);
  key_copy_set(&run->qualifier, top->key.qualifier, &run->pool);
  delete_set_reset(&run->deletes, family_delete_sequence);
  uint64_t rank = 0;
  int64_t last_timestamp_us = INT64_MIN;
  do {
    bool keep;
    if (top->key.kind == ENTRY_DELETE_COLUMN) {
      keep = delete_set_add(&run->deletes, top) && !reclaimer_drops_delete(&run->judge, top);
    } else {
      keep = top->key.timestamp_us != last_timestamp_us && !delete_set_covers(&run->deletes, top) &&
             !reclaimer_drops_version(&run->judge, run->policy, rank++, top->key.timestamp_us);
      last_timestamp_us = top->key.timestamp_us;
    }
    TRY(pass(run, keep));
    top = merger_record(&run->merge);
  } while (top && key_is_in_column(&top->key, run->policy->id, run->qualifier.key));
  return NULL;
}

static void choose_family(rewriter *run, uint32_t id) {
  if (run->policy && run->policy->id == id) return;
  run->policy = reclaimer_policy(&run->judge, id);
  if (!run->policy->family) return;
  const schema *table = run->job->state->table;
  const locality_group *group = schema_group(table, run->policy->family->group_id);
  INVARIANT(group);
  run->output = &run->outputs[group - table->groups];
}

static status *rewrite_family(rewriter *run, uint32_t id) {
  choose_family(run, id);
  uint64_t delete_sequence = 0;
  for (const record *top; (top = merger_record(&run->merge)) && top->key.family_id == id;) {
    if (!run->policy->family) {
      TRY(pass(run, false));
    } else if (top->key.kind == ENTRY_DELETE_FAMILY) {
      bool is_newest = top->sequence > delete_sequence;
      if (is_newest) delete_sequence = top->sequence;
      TRY(pass(run, is_newest && !reclaimer_drops_delete(&run->judge, top)));
    } else {
      TRY(rewrite_column(run, delete_sequence));
    }
  }
  return NULL;
}

static status *rewrite_rows(rewriter *run) {
  for (;;) {
    bytes row;
    TRY(merger_next_row(&run->merge, &row));
    if (row.size == 0) return NULL;
    while (run->merge.top) TRY(rewrite_family(run, merger_record(&run->merge)->key.family_id));
  }
}

static void start_merge(rewriter *run) {
  const rewrite_job *job = run->job;
  merge_input *inputs = ARENA_NEW(&run->pool, merge_input, job->memtable_count + job->files.count);
  size_t count = 0;
  for (; count < job->memtable_count; count++) {
    inputs[count].at =
        memtable_cursor(job->state->memtables.items[count]->entries, UINT64_MAX, &run->pool);
  }
  for (size_t i = 0; i < job->files.count; i++) {
    if (!tree_file_may_hold_rows(job->files.items[i], job->rows)) continue;
    inputs[count++] = tree_file_input(job->files.items[i], NO_BYTES, READ_ONCE, &run->pool);
  }
  merger_start(&run->merge, inputs, count, job->rows, false, &run->pool);
}

// Takes `failure`, and gives the file up if there is one.
static status *end_output(rewriter *run, group_output *output, status *failure, file_list *files) {
  if (!output->held) return failure;
  lsm_engine *engine = run->job->engine;
  if (failure) {
    sstable_writer_abandon(output->writer);
  } else {
    failure = sstable_writer_finish(output->writer);
  }
  charge_output(run, output, 0);
  if (failure) {
    file_table_release(&engine->files, output->held, true);
    return failure;
  }
  tree_file *file;
  TRY(tree_file_open(engine, output->held, &(file_ref){.range = run->job->rows}, run->job->rows,
                     &file));
  ARRAY_PUSH(files, file);
  return NULL;
}

status *rewrite_run(const rewrite_job *job, file_list *outputs) {
  rewriter run = {.job = job};
  size_t group_count = job->state->table->group_count;
  run.outputs = ARENA_NEW(&run.pool, group_output, group_count);
  reclaimer_start(&run.judge, job);
  start_merge(&run);
  status *failure = rewrite_rows(&run);
  merger_close(&run.merge);
  reclaimer_free(&run.judge);
  for (size_t i = 0; i < group_count; i++) {
    failure = end_output(&run, &run.outputs[i], failure, outputs);
  }
  delete_set_free(&run.deletes);
  arena_free(&run.pool);
  return failure;
}
