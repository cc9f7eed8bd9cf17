// Decides the next records that move the cluster toward what is wanted. It does no I/O and reads no
// clock, so a simulation can run it. It changes only the observed parts of the catalog.
#pragma once

#include "master/intent.h"

typedef struct planner planner;

// Stores the record and applies it to the catalog, or fails and leaves the catalog as it was.
typedef status *record_writer(void *context, bytes record);
// Told of each split, merge, move or drop that has been recorded.
typedef void change_listener(void *context, const intent_request *done);

typedef struct planner_options {
  const catalog *state;
  int64_t observation_us; // See master_options.
  uint64_t seed;          // For tablet ids.
  record_writer *write;
  change_listener *on_change; // May be NULL.
  void *context;
} planner_options;

planner *planner_new(const planner_options *options);
void planner_free(planner *self);

// The intent is the caller's to watch until it finishes, and to withdraw, finished or not.
intent *planner_submit(planner *self, const intent_request *request);
void planner_withdraw(planner *self, intent *submitted);

// Servers or their reports have changed, so splits, merges and moves deserve a fresh look.
void planner_note_activity(planner *self);

// Writes records until nothing more can be done for now. Returns when to run again at the latest.
int64_t planner_run(planner *self, int64_t now_us);
