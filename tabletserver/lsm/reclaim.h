// What a rewrite may leave out, given the sources that it does not read. No read may be able to
// tell.
//
//   a deleted or overwritten cell   always
//   a cell that is too old          always, since it only gets older
//   a cell with too many newer      only if nothing outside can have deleted those newer ones
//   a delete                        only if no file outside can hold a cell that it covers
#pragma once

#include "common/base/map.h"
#include "tabletserver/lsm/rewrite.h"

typedef struct family_policy {
  uint32_t id;
  const family *family; // NULL if it has been dropped.
  int64_t rank_time_us; // The time at which ranks are judged, or NO_RANK_TIME.
} family_policy;

typedef struct reclaimer {
  const rewrite_job *job;
  file_list outside;
  cursor **probes; // One for each of `outside`, or NULL to judge files by their summaries.
  uint64_t min_sequence, max_sequence; // Of the inputs.
  map policies;
  arena pool;
} reclaimer;

void reclaimer_start(reclaimer *judge, const rewrite_job *job);
void reclaimer_free(reclaimer *judge);

const family_policy *reclaimer_policy(reclaimer *judge, uint32_t family_id);
// `rank` counts the newer versions in the inputs that no delete in the inputs covers.
bool reclaimer_drops_version(const reclaimer *judge, const family_policy *policy, uint64_t rank,
                             int64_t timestamp_us);
bool reclaimer_drops_delete(reclaimer *judge, const record *deletion);
