#include "common/heap/heap.h"

#ifdef STELE_SANITIZED

size_t heap_resident_bytes(size_t limit_bytes) {
  (void)limit_bytes;
  return 0;
}

#else

#include <jemalloc/jemalloc.h>
#include <stdio.h>
#include <unistd.h>

#define TEXT_OF(number) #number
#define PURGE(arena) "arena." TEXT_OF(arena) ".purge"

// Without the thread, an idle server would keep its free pages.
__attribute__((visibility("default"))) const char *malloc_conf =
    "background_thread:true,max_background_threads:1,dirty_decay_ms:2000";

static size_t read_resident_bytes(void) {
  FILE *status = fopen("/proc/self/statm", "re");
  if (!status) return 0;
  size_t pages = 0;
  if (fscanf(status, "%*u %zu", &pages) != 1) pages = 0;
  fclose(status);
  return pages * (size_t)sysconf(_SC_PAGESIZE);
}

size_t heap_resident_bytes(size_t limit_bytes) {
  size_t resident_bytes = read_resident_bytes();
  if (resident_bytes <= limit_bytes) return resident_bytes;
  mallctl(PURGE(MALLCTL_ARENAS_ALL), NULL, NULL, NULL, 0);
  return read_resident_bytes();
}

#endif
