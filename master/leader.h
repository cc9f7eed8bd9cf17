// The active master, for the length of one term.
//
// It works in turns. A turn takes the calls that have arrived, brings the list of servers up to
// date, lets the planner write what it will, and then answers every call that it can. Nothing waits
// within a turn but the store and the coordinator; a call that must wait is looked at again in the
// next. Since listing leases, admitting servers and burying them happen in that one sequence, no
// list is ever older than a server that it is compared with.
#pragma once

#include "common/base/thread.h"
#include "master/catalog_journal.h"
#include "master/chronicle.h"
#include "master/master.h"
#include "master/planner.h"
#include "master/request.h"

struct leader {
  const master_options *options;
  lease *held;
  event *wake; // Asks for a turn.
  chronicle *past;
  struct collector *collector;

  // Held for the whole of a turn, and briefly by the collector. Guards the rest. The threads that
  // serve gRPC never take it.
  mutex lock;
  catalog *state;
  catalog_journal *journal;
  planner *plans;
  request_queue waiting;
  status *ending; // Once set, nothing more is written, and the term ends.
  int64_t list_leases_at_us, check_fence_at_us;
  // A new master assigns nothing while leaseholders are still to be admitted, up to this time.
  // Otherwise a restarted cluster's first server would get every tablet.
  int64_t gather_until_us;
  uint64_t garbage_events_seen;
  bool store_is_full, membership_is_stale; // So that each is logged once.
};

// Takes the catalog over. The pointers are borrowed until leader_end.
MUST_USE status *leader_begin(const master_options *options, lease *held, event *wake,
                              chronicle *past, mandate_check *has_mandate, void *context,
                              leader **out);
// Answers the waiting calls with `reason`, and frees the leader.
void leader_end(leader *self, const status *reason);

// Empties `arrivals`, and says when the next turn is due at the latest. A failure ends the term.
MUST_USE status *leader_take_turn(leader *self, request_queue *arrivals, bool leases_changed,
                                  int64_t *next_us);

// Both need the lock. They give RESOURCE_EXHAUSTED for a full store, or else UNAVAILABLE, having
// ended the term. The first frees the record, and does nothing for an empty one.
MUST_USE status *leader_write(leader *self, buffer *record);
MUST_USE status *leader_check_fence(leader *self);

// Asks the coordinator, and fills a map from each server's name to its server_entry. Needs no lock.
MUST_USE status *leader_list_leases(const leader *self, arena *pool, map *leases);
