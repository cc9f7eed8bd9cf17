#include "measure.h"

#include "common/base/encoding.h"
#include "common/base/hash.h"
#include "common/base/random.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <time.h>

void must(status *failure) {
  if (!failure) return;
  fprintf(stderr, "stele-engine-bench: %s\n", status_message(failure));
  exit(1);
}

static double seconds_on(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

double wall_seconds(void) {
  return seconds_on(CLOCK_MONOTONIC);
}

double process_cpu_seconds(void) {
  return seconds_on(CLOCK_PROCESS_CPUTIME_ID);
}

double thread_cpu_seconds(void) {
  return seconds_on(CLOCK_THREAD_CPUTIME_ID);
}

double proc_figure(const char *path, const char *label) {
  FILE *file = fopen(path, "re");
  INVARIANT(file);
  double figure = 0;
  for (char line[256]; fgets(line, sizeof line, file);) {
    if (strncmp(line, label, strlen(label)) == 0) figure = strtod(line + strlen(label), NULL);
  }
  fclose(file);
  return figure;
}

static int compare_doubles(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double median(double *values, size_t count) {
  qsort(values, count, sizeof *values, compare_doubles);
  return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

char *scratch_new(const char *parent) {
  char *path = string_format("%s/stele-engine-bench-XXXXXX", parent);
  if (!mkdtemp(path)) must(status_from_errno(errno, "make a directory in %s", parent));
  return path;
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *place) {
  (void)info, (void)type, (void)place;
  return remove(path);
}

void scratch_remove(char *path) {
  nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
  free(path);
}

bytes key_of(uint64_t number, uint8_t key[KEY_BYTES]) {
  uint64_t mixed = rng_next(&(rng){number});
  for (size_t i = 0; i < KEY_BYTES; i++) key[i] = (uint8_t)"0123456789abcdef"[mixed >> 4 * i & 15];
  return bytes_of(key, KEY_BYTES);
}

bytes value_for(bytes key, size_t size, bool random) {
  enum { SOURCE_BYTES = 4 * MAX_BENCH_VALUE_BYTES, RUN_BYTES = 48 };
  static uint8_t sources[2][SOURCE_BYTES], value[MAX_BENCH_VALUE_BYTES];
  static bool ready[2];
  uint8_t *source = sources[random];
  for (size_t at = 0; !ready[random] && at < SOURCE_BYTES; at += sizeof(uint64_t)) {
    bool repeats = !random && at / RUN_BYTES % 2 == 1;
    put_u64(source + at, repeats ? load_u64(source + at - RUN_BYTES) : rng_next(&(rng){at}));
  }
  ready[random] = true;
  memcpy(value, source + hash_bytes(key) % (SOURCE_BYTES - size), size);
  bytes_put(value, key);
  return bytes_of(value, size);
}
