// A change of shape on its way: a split, a merge, a move, dropped rows or added files.
//
// An intent names rows, not tablets, and looks at the catalog afresh at each step, so it holds
// whatever else happens meanwhile. It asks the owners to release its tablets, keeps those unowned
// until all are, and then makes its whole edit in one record. It lives in the master's memory
// only: if it is forgotten, the released tablets are just assigned again.
#pragma once

#include "common/base/random.h"
#include "master/placement.h"

typedef enum intent_kind {
  INTENT_SPLIT,     // At `rows.start`.
  INTENT_MERGE,     // Across `rows.start`.
  INTENT_MOVE,      // The tablet that holds `rows.start`, to `target`.
  INTENT_DROP_ROWS, // All of `rows`.
  INTENT_ADD_FILES, // `loaded`, which lies within `rows`.
} intent_kind;

typedef struct intent_request {
  intent_kind kind;
  uint64_t table_id;
  row_range rows;
  const char *target; // A server's name.
  bool by_user;
  bool spreads;   // A split whose upper child is to go to another server.
  int64_t pin_us; // How long the balancer is to leave a moved tablet alone.
  uint64_t request_id;
  const char *reason; // A constant, for the log.
  // A bulk load's files, and the server that holds them. Borrowed for the intent's life.
  manifest loaded;
  const char *holder;
} intent_request;

typedef enum intent_state {
  INTENT_WAITING,
  INTENT_RECORDING, // Its edit is in the record being built.
  INTENT_FINISHED,
} intent_state;

typedef struct intent {
  intent_request request;
  intent_state state;
  status *failure; // Once finished.
  int64_t deadline_us;

  // A released tablet waits only so long for the others. It is then served again until they have
  // caught up, and on the next try waits longer.
  int64_t patience_us, give_back_at_us;
  bool backing_off;
  unsigned recoveries; // How often it has asked for a tablet that had logs to replay.

  TAILQ_ENTRY(intent) link;
  arena pool;
} intent;

// One round of decisions, which make one record.
typedef struct plan_step {
  const catalog *state;
  int64_t now_us;
  uint64_t number; // Marks the tablets that are claimed, or held unowned, in this step.
  rng *ids;
  buffer record;
  placing_list placings;
  arena pool;
} plan_step;

// Copies the request.
intent *intent_new(const intent_request *request, int64_t deadline_us);
void intent_free(intent *self);
// Takes `failure`.
void intent_finish(intent *self, status *failure);

// Does what can be done now. An earlier intent's claim on a tablet makes this one wait.
void intent_advance(intent *self, plan_step *step);
