// A step aims at the first tablet of its rows. When it learns where that tablet ends, on its first
// attempt or after a split, it leaves the rest to a new step.
#include "client/core/tablet_walk.h"

#include "client/core/routed_call.h"

enum { MAX_STEPS_IN_FLIGHT = 16 };

typedef struct walk {
  tablet_visitor *visit;
  void *context;

  mutex lock; // Guards all below. Taken under the router's lock.
  condition changed;
  ARRAY(row_range) untouched;
  arena keys;
  size_t in_flight;
  status *failure;
} walk;

typedef struct step {
  routed_call call;
  walk *whole;
  row_range rows;
} step;

static void prepare_step(routed_call *call, const tablet_location *tablet) {
  step *one = CONTAINER_OF(call, step, call);
  if (row_range_covers(tablet->range, one->rows)) return;
  walk *whole = one->whole;
  mutex_lock(&whole->lock);
  bytes boundary = arena_copy(&whole->keys, tablet->range.end);
  ARRAY_PUSH(&whole->untouched, (row_range){boundary, one->rows.end});
  one->rows.end = boundary;
  condition_signal(&whole->changed);
  mutex_unlock(&whole->lock);
}

static void finish_step(routed_call *call, status *failure, const operation_result *result) {
  step *one = CONTAINER_OF(call, step, call);
  walk *whole = one->whole;
  mutex_lock(&whole->lock);
  if (whole->visit) failure = whole->visit(whole->context, one->rows, failure, result);
  whole->failure = status_first(whole->failure, failure);
  whole->in_flight--;
  condition_signal(&whole->changed);
  mutex_unlock(&whole->lock);
  free(one);
}

static const call_type step_type = {.prepare = prepare_step, .finish = finish_step};

status *tablet_walk(router *routes, const char *table, row_set rows, const operation *request,
                    call_limits limits, tablet_visitor *visit, void *context) {
  walk whole = {.visit = visit, .context = context};
  for (size_t i = 0; i < rows.count; i++) ARRAY_PUSH(&whole.untouched, rows.ranges[i]);

  mutex_lock(&whole.lock);
  while (whole.in_flight || (whole.untouched.count && !whole.failure)) {
    if (whole.failure || !whole.untouched.count || whole.in_flight == MAX_STEPS_IN_FLIGHT) {
      condition_wait(&whole.changed, &whole.lock);
      continue;
    }
    row_range next = whole.untouched.items[--whole.untouched.count];
    whole.in_flight++;
    mutex_unlock(&whole.lock);
    step *one = NEW(step);
    *one = (step){{.type = &step_type, .row = next.start, .request = *request}, &whole, next};
    router_submit(routes, table, &one->call, limits);
    mutex_lock(&whole.lock);
  }
  mutex_unlock(&whole.lock);
  ARRAY_FREE(&whole.untouched);
  arena_free(&whole.keys);
  return whole.failure;
}
