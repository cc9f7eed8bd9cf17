// The decisions that the master makes unasked: which tablets to split, merge and move.
#pragma once

#include "master/intent.h"
#include "master/survey.h"

typedef struct review {
  const catalog *state;
  survey loads;
  uint64_t step_number;
  // How long a server must stay overloaded before anything is done about it. The other waits are
  // multiples of this.
  int64_t observation_us;
  ARRAY(intent_request) proposals; // They borrow from the catalog.
  arena *pool;
} review;

// Whether the tablet is served as the catalog says, with no change under way.
bool review_is_settled(const review *self, const catalog_tablet *tablet);
// Whether the server is fully fit, and in no split, merge or move.
bool review_is_idle(const server_load *load);
// Claims the tablet, counts a change against its owner, and fills in the request's table.
void review_propose(review *self, catalog_tablet *tablet, intent_request request);

// Adds the proposals, the most pressing first.
void review_run(review *self);
