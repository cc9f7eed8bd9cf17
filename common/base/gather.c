#include "common/base/gather.h"

#include <string.h>

enum { MAX_DEFERRED = 64 };

typedef struct deferred {
  gather_flush *flush;
  void *subject;
  int64_t due_us;
} deferred;

static thread_local struct {
  unsigned depth;
  size_t operations, count;
  deferred items[MAX_DEFERRED];
} gathering;

void gather_begin(void) {
  gathering.depth++;
}

// A flush may gather, and so change the list.
static void flush_due_by(int64_t time_us) {
  for (size_t i = 0; i < gathering.count;) {
    deferred next = gathering.items[i];
    if (next.due_us > time_us) {
      i++;
      continue;
    }
    memmove(&gathering.items[i], &gathering.items[i + 1], (--gathering.count - i) * sizeof next);
    next.flush(next.subject);
  }
}

void gather_end(void) {
  if (--gathering.depth > 0) return;
  gathering.operations = 0;
  flush_due_by(NO_DEADLINE);
}

bool gather_defer(gather_flush *flush, void *subject, int64_t patience_us) {
  if (gathering.depth == 0 || gathering.count == MAX_DEFERRED) return false;
  gathering.items[gathering.count++] = (deferred){flush, subject, deadline_after(patience_us)};
  return true;
}

bool gather_holds(const void *subject) {
  for (size_t i = 0; i < gathering.count; i++) {
    if (gathering.items[i].subject == subject) return true;
  }
  return false;
}

void gather_flush_overdue(void) {
  if (gathering.count > 0) flush_due_by(steady_time_us());
}

void gather_count(void) {
  gathering.operations++;
}

bool gather_is_busy(void) {
  return gathering.count > 0 && gathering.operations > 1;
}
