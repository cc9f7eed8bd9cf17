#include "common/base/random.h"

#include "common/base/memory.h"

#include <unistd.h>

uint64_t random_id(void) {
  uint64_t id = 0;
  while (id == 0) INVARIANT(getentropy(&id, sizeof id) == 0);
  return id;
}
