// What the files behind stele.h share: the handles, and the passage between public and inner types.
#pragma once

#include "client/core/routed_call.h"
#include "client/include/stele.h"
#include "common/base/map.h"

struct stele_client {
  router *routes;
  rpc_credentials *credentials; // Or NULL.
  char *instance;               // projects/P/instances/I
  int64_t timeout_us;
  mutex lock; // Guards `tables`.
  map tables; // By full name.
};

struct stele_table {
  stele_client *client;
  char *name; // In full.
};

// A stele_error is a status, and a stele_cancel a cancel_token.
static inline stele_error *to_error(status *failure) {
  return (stele_error *)failure;
}

static inline status *from_error(stele_error *error) {
  return (status *)error;
}

static inline bytes from_public(stele_bytes value) {
  return bytes_of(value.data, value.size);
}

static inline stele_bytes to_public(bytes value) {
  return (stele_bytes){value.data, value.size};
}

static inline row_range range_from_public(stele_range range) {
  return (row_range){from_public(range.start), from_public(range.end)};
}

static inline stele_range range_to_public(row_range range) {
  return (stele_range){to_public(range.start), to_public(range.end)};
}

// The limits of a call that starts now. `call` may be NULL.
call_limits limits_of(const stele_client *client, const stele_call *call);

// Zeroed memory for stele_free, which also frees its arena. That has `extra_bytes` at hand.
NEVER_NULL void *result_new(size_t size, size_t extra_bytes);
arena *result_pool(void *result);

// A result that takes over `pool`, and so may point into a reply.
static inline void *result_with(arena pool, size_t size) {
  void *result = result_new(size, 0);
  *result_pool(result) = pool;
  return result;
}

// NULL gives NULL.
const row_filter *filter_tree(const stele_filter *filter);
bytes mutation_row(const stele_mutation *changes);
// As routed_write_new.
MUST_USE status *mutation_to_write(const stele_mutation *changes, operation_done *done,
                                   void *context, routed_write **out);
