#include "tests/chaos/load/run.h"

#include "common/base/log.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define HURRY_US (80 * MILLISECOND_US)

static void set_flag(chaos_run *run, bool *flag, bool value) {
  mutex_lock(&run->lock);
  *flag = value;
  condition_broadcast(&run->changed);
  mutex_unlock(&run->lock);
}

void run_set_paused(chaos_run *run, bool paused) {
  set_flag(run, &run->paused, paused);
}

void run_hurry(chaos_run *run) {
  mutex_lock(&run->lock);
  run->hurry_until_us = deadline_after(HURRY_US);
  condition_broadcast(&run->changed);
  mutex_unlock(&run->lock);
}

void run_stop(chaos_run *run) {
  set_flag(run, &run->stopping, true);
}

bool run_rest(chaos_run *run, rng *source, int64_t mean_us) {
  int64_t deadline_us = deadline_after((int64_t)rng_below(source, 2 * (uint64_t)mean_us));
  mutex_lock(&run->lock);
  while (!run->stopping && (run->paused || steady_time_us() >= run->hurry_until_us) &&
         condition_wait_until(&run->changed, &run->lock, run->paused ? NO_DEADLINE : deadline_us)) {
  }
  bool going_on = !run->stopping;
  mutex_unlock(&run->lock);
  return going_on;
}

stele_client *run_new_client(const chaos_run *run) {
  stele_client *client = NULL;
  stele_client_options options = {.servers = run->servers, .timeout_us = PATIENCE_US};
  run_expect_success(stele_client_open(&options, &client), "opening a client");
  return client;
}

void run_fail(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *text = string_format_list(format, arguments);
  va_end(arguments);
  log_warning("FAULT: %s", text);
  fflush(NULL);
  _exit(EXIT_FAILURE);
}

void run_expect_success(stele_error *error, const char *action) {
  if (!error) return;
  run_fail("%s gave %s: %s", action, stele_code_name(stele_error_code(error)),
           stele_error_message(error));
}

row_key row_key_of(uint64_t number) {
  row_key key;
  snprintf(key.text, sizeof key.text, "%016" PRIx64, rng_next(&(rng){number}));
  return key;
}
