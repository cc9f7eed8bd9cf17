// The cache of a table's tablets, and the one look-up at a time that fills it.
#include "client/core/router_state.h"

#include "common/base/escape.h"
#include "common/wire/catalog_wire.h"

// Short at first, to get away from a frozen server; it doubles while no server meets it.
#define MIN_LOOKUP_TIMEOUT_US (250 * MILLISECOND_US)
#define MAX_LOOKUP_TIMEOUT_US (8 * SECOND_US)

table_routes *locator_enter(router *routes, const char *table) {
  table_routes *entry = map_get(&routes->tables, bytes_of_string(table));
  if (!entry) {
    entry = NEW(table_routes);
    entry->routes = routes;
    entry->name = string_copy(table);
    TAILQ_INIT(&entry->parked);
    map_put(&routes->tables, bytes_of_string(entry->name), entry);
  }
  entry->call_count++;
  return entry;
}

static cached_tablet *cached(tablet_location *location) {
  return location ? CONTAINER_OF(location, cached_tablet, location) : NULL;
}

static void forget_tablets(table_routes *table) {
  for (size_t i = 0; i < table->tablets.count; i++) free(cached(table->tablets.items[i]));
  ARRAY_FREE(&table->tablets);
}

void locator_free(table_routes *table) {
  forget_tablets(table);
  free(table->name);
  free(table);
}

void locator_leave(table_routes *table) {
  if (--table->call_count || table->tablets.count || table->asked) return;
  map_remove(&table->routes->tables, bytes_of_string(table->name));
  locator_free(table);
}

cached_tablet *locator_find(const routed_call *call) {
  const tablet_index *tablets = &call->progress.table->tablets;
  return cached(call->backwards ? tablet_index_find_below(tablets, call->row)
                                : tablet_index_find(tablets, call->row));
}

static cached_tablet *cache_tablet(table_routes *table, uint64_t id, row_range range) {
  for (tablet_location *old; (old = tablet_index_find_overlap(&table->tablets, range));) {
    if (old->id == id) return cached(old);
    tablet_index_remove(&table->tablets, old);
    free(cached(old));
  }
  cached_tablet *tablet = allocate(sizeof *tablet + range.start.size + range.end.size);
  uint8_t *start = (uint8_t *)(tablet + 1), *end = bytes_put(start, range.start);
  bytes_put(end, range.end);
  *tablet = (cached_tablet){
      .location = {id, {bytes_of(start, range.start.size), bytes_of(end, range.end.size)}, ""}};
  tablet_index_insert(&table->tablets, &tablet->location);
  return tablet;
}

// False if the answer held nothing new.
static bool install(table_routes *table, const Stele__V1__LocateResponse *answer) {
  bool changed = false;
  for (size_t i = 0; i < answer->n_tablets; i++) {
    const Stele__V1__LocateResponse__Tablet *named = answer->tablets[i];
    row_range range = {bytes_from_wire(named->start), bytes_from_wire(named->end)};
    if (row_range_is_empty(range)) continue;
    cached_tablet *tablet = cache_tablet(table, named->id, range);
    server_link *link = *named->address ? link_to(table->routes, named->address) : NULL;
    changed |= !tablet->lookup || tablet->link != link;
    tablet->link = link;
    tablet->stale = false;
    tablet->lookup = table->lookup_count;
  }
  return changed;
}

// Moves a parked call on, if the look-up that has just ended speaks of its row.
static void use_answer(table_routes *table, routed_call *call, int64_t now_us) {
  struct call_progress *progress = &call->progress;
  cached_tablet *tablet = locator_find(call);
  bool covered = tablet && tablet->lookup == table->lookup_count;
  if (!covered && call != table->asker) return;

  locator_unpark(call);
  if (covered && tablet->link) {
    if (tablet->link == progress->link && tablet->location.id == progress->tablet_id) return;
    call_withdraw(table->routes, call);
    call_dispatch(table->routes, call, now_us);
  } else if (!progress->link) {
    call_retry(table->routes, call,
               status_new(STATUS_UNAVAILABLE, "no server has the tablet of row \"%s\" yet",
                          PRINTABLE(call->row)));
  }
}

static void use_failure(table_routes *table, routed_call *call, const status *failure, bool retry) {
  // A call that came after the question was put deserves a new answer: its table may be newer too.
  if (call->progress.parked_at > table->lookup_count) return;
  if (!retry) {
    call_withdraw(table->routes, call);
    call_fail(table->routes, call, status_copy(failure));
  } else if (!call->progress.link) {
    call_retry(table->routes, call, status_copy(failure));
  } else if (!status_is(failure, STATUS_DEADLINE_EXCEEDED)) {
    // After a timeout it stays, so that the next server is asked at once.
    locator_unpark(call);
  }
}

static void start_lookup(table_routes *table);

static void lookup_ended(void *context, status *failure, bytes reply) {
  table_routes *table = context;
  router *routes = table->routes;
  arena pool = {0};
  Stele__V1__LocateResponse *answer = NULL;
  if (!failure) {
    failure = message_unpack(&pool, &stele__v1__locate_response__descriptor, reply, &answer);
  }
  int64_t now_us = steady_time_us();

  router_lock(routes);
  bool retry;
  failure = server_list_report(routes->servers, table->asked, failure, &retry);
  if (answer && !failure) {
    routes->lookup_timeout_us /= 2;
    server_list_learn(routes->servers, answer->servers, answer->n_servers);
    // A server that has lost touch with the master would repeat its stale answer for ever.
    if (!install(table, answer)) server_list_rotate(routes->servers);
  } else if (status_is(failure, STATUS_DEADLINE_EXCEEDED)) {
    routes->lookup_timeout_us = MIN_OF(2 * routes->lookup_timeout_us, MAX_LOOKUP_TIMEOUT_US);
  } else if (status_is(failure, STATUS_NOT_FOUND)) {
    forget_tablets(table);
  }
  for (routed_call *call = TAILQ_FIRST(&table->parked), *next; call; call = next) {
    next = TAILQ_NEXT(call, progress.in_table);
    if (failure) {
      use_failure(table, call, failure, retry);
    } else {
      use_answer(table, call, now_us);
    }
  }
  free(table->asked);
  table->asked = NULL;
  table->call_count++;
  start_lookup(table);
  locator_leave(table);
  router_unlock(routes);
  status_free(failure);
  arena_free(&pool);
}

static void start_lookup(table_routes *table) {
  router *routes = table->routes;
  if (table->asked || TAILQ_EMPTY(&table->parked) || routes->cancelled) return;
  table->asked = server_list_pick(routes->servers);
  table->asker = TAILQ_FIRST(&table->parked);
  table->lookup_count++;

  Stele__V1__LocateRequest request = STELE__V1__LOCATE_REQUEST__INIT;
  request.table = table->name;
  request.row = bytes_to_wire(table->asker->row);
  request.backwards = table->asker->backwards;
  buffer encoded = {0};
  message_pack(&encoded, &request.base);
  routes->lookup_timeout_us = MAX_OF(routes->lookup_timeout_us, MIN_LOOKUP_TIMEOUT_US);
  rpc_start(routes->rpc, table->asked, LOCATE_METHOD, buffer_bytes(&encoded),
            deadline_after(routes->lookup_timeout_us), lookup_ended, table);
  buffer_free(&encoded);
}

void locator_park(routed_call *call) {
  if (call->progress.parked_at) return;
  table_routes *table = call->progress.table;
  call->progress.parked_at = table->lookup_count + 1;
  TAILQ_INSERT_TAIL(&table->parked, call, progress.in_table);
  start_lookup(table);
}

void locator_unpark(routed_call *call) {
  if (!call->progress.parked_at) return;
  table_routes *table = call->progress.table;
  call->progress.parked_at = 0;
  TAILQ_REMOVE(&table->parked, call, progress.in_table);
  if (table->asker == call) table->asker = NULL;
}
