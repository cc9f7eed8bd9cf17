// What the workloads of a chaos run share.
#pragma once

#include "common/base/random.h"
#include "common/base/thread.h"

#include <stele.h>

#define LIST_TABLE "list"
#define REGISTER_TABLE "registers"

// Every fault heals in seconds, so a call that has this long must succeed.
#define PATIENCE_US (90 * SECOND_US)

typedef struct chaos_run {
  const char *servers;
  uint64_t seed;

  mutex lock; // Guards the fields below.
  condition changed;
  bool paused, stopping;
  int64_t hurry_until_us;
} chaos_run;

void run_set_paused(chaos_run *run, bool paused);
// Cuts out the rests for a moment, so that a fault finds work in flight although the load is light.
void run_hurry(chaos_run *run);
void run_stop(chaos_run *run);
// Waits for up to twice `mean_us`, and for as long as the load is paused. False once it must stop.
bool run_rest(chaos_run *run, rng *source, int64_t mean_us);

// Each has its own connections and its own, possibly stale, idea of where the tablets are.
stele_client *run_new_client(const chaos_run *run);

// Reports a fault of the cluster and ends the process.
[[noreturn]] void run_fail(const char *format, ...) PRINTF_LIKE(1);
void run_expect_success(stele_error *error, const char *action);

// Sixteen hexadecimal digits. Different numbers give different keys, spread over the whole table.
typedef struct row_key {
  char text[17];
} row_key;

row_key row_key_of(uint64_t number);
