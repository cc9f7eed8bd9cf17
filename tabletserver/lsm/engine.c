#include "tabletserver/lsm/engine_state.h"

lsm_engine *lsm_engine_new(const lsm_options *options) {
  lsm_engine *engine = NEW(lsm_engine);
  engine->options = *options;
  if (!options->wall_time_us) engine->options.wall_time_us = wall_time_us;
  budget_start(&engine->budget, options->memory_bytes, options->resident_bytes != NULL);
  engine->files = (file_table){.storage = options->storage, .budget = &engine->budget};
  engine->background = scheduler_new(engine);
  return engine;
}

void lsm_engine_free(lsm_engine *engine) {
  if (!engine) return;
  scheduler_free(engine->background);
  file_table_free(&engine->files);
  chunk_pool_free(&engine->chunks);
  budget_stop(&engine->budget);
  free(engine);
}

int64_t lsm_engine_time_us(lsm_engine *engine) {
  int64_t now = engine->options.wall_time_us(), latest = engine->time_us;
  while (now > latest && !atomic_compare_exchange_weak(&engine->time_us, &latest, now)) continue;
  return MAX_OF(now, latest);
}

void lsm_engine_charge(lsm_engine *engine, int64_t size_bytes) {
  budget_charge(&engine->budget, size_bytes);
}

int64_t lsm_engine_write_delay_us(lsm_engine *engine, size_t written_bytes) {
  return budget_write_delay_us(&engine->budget, written_bytes);
}

bool lsm_engine_is_full(lsm_engine *engine) {
  return budget_is_full(&engine->budget);
}

void lsm_engine_list_held_files(lsm_engine *engine, string_list *names) {
  file_table_list_held(&engine->files, names);
}

lsm_file_hold *lsm_engine_hold_file(lsm_engine *engine, const char *name) {
  return file_table_hold(&engine->files, name);
}

void lsm_engine_release_file(lsm_engine *engine, lsm_file_hold *hold) {
  file_table_release(&engine->files, hold, false);
}

lsm_statistics lsm_engine_statistics(lsm_engine *engine) {
  int64_t unflushed = engine->budget.unflushed_bytes;
  int64_t other = engine->budget.used_bytes - unflushed;
  return (lsm_statistics){.cache_bytes = block_cache_bytes(engine->budget.cache),
                          .unflushed_bytes = (uint64_t)unflushed,
                          .other_bytes = (uint64_t)MAX_OF(other, 0),
                          .running_tasks = scheduler_running_tasks(engine->background),
                          .cache_misses = block_cache_misses(engine->budget.cache),
                          .backlog_files = engine->budget.deepest_backlog,
                          .write_pressure = budget_pressure(&engine->budget),
                          .flushes = engine->flushes,
                          .compactions = engine->compactions,
                          .flushed_bytes = engine->flushed_bytes,
                          .compacted_bytes = engine->compacted_bytes};
}
