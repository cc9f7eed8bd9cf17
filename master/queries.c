// The methods that only read the catalog.
#include "common/model/names.h"
#include "common/wire/catalog_wire.h"
#include "master/methods.h"
#include "master/survey.h"
#include "stele/v1/admin.pb-c.h"

enum { MAX_SUGGESTED_SERVERS = 16 };

status *find_table(const leader *self, const char *name, catalog_table **out) {
  *out = catalog_table_named(self->state, name);
  if (*out) return NULL;
  TRY(table_name_validate(name));
  return table_not_found(name);
}

status *answer_locate(leader *self, request *call) {
  const Stele__V1__LocateRequest *asked = call->message;
  catalog_table *table = catalog_table_named(self->state, asked->table);
  if (!table) return table_not_found(asked->table);
  Stele__V1__LocateResponse *reply =
      message_new(&call->pool, &stele__v1__locate_response__descriptor);
  locate_answer(&call->pool, &table->tablets, asked, reply);
  reply->servers = ARENA_NEW(&call->pool, char *, MAX_SUGGESTED_SERVERS);
  MAP_FOREACH (catalog_server, server, &self->state->servers) {
    if (reply->n_servers == MAX_SUGGESTED_SERVERS) break;
    if (!server->dead && !server->leaving) reply->servers[reply->n_servers++] = server->address;
  }
  call->reply = &reply->base;
  return NULL;
}

status *answer_get_table(leader *self, request *call) {
  catalog_table *table;
  TRY(find_table(self, ((const Stele__V1__TableRequest *)call->message)->table, &table));
  const schema *visible = schema_for_caller(call, table->definition);
  if (!visible) return table_not_found(table->definition->name);
  call->reply = &schema_to_wire(&call->pool, visible)->base;
  return NULL;
}

static bool is_in_instance(const char *table, const char *instance) {
  size_t length = strlen(instance);
  return length == 0 || (strncmp(table, instance, length) == 0 &&
                         table + length + strlen("/tables/") == table_short_name(table));
}

static int compare_tables(const void *a, const void *b) {
  return strcmp((*(Stele__V1__Schema *const *)a)->name, (*(Stele__V1__Schema *const *)b)->name);
}

status *answer_list_tables(leader *self, request *call) {
  const Stele__V1__ListTablesRequest *asked = call->message;
  Stele__V1__ListTablesResponse *reply =
      message_new(&call->pool, &stele__v1__list_tables_response__descriptor);
  reply->tables = ARENA_NEW(&call->pool, Stele__V1__Schema *, self->state->tables.count);
  MAP_FOREACH (catalog_table, table, &self->state->tables) {
    if (!is_in_instance(table->definition->name, asked->instance)) continue;
    const schema *visible = schema_for_caller(call, table->definition);
    if (visible) reply->tables[reply->n_tables++] = schema_to_wire(&call->pool, visible);
  }
  qsort(reply->tables, reply->n_tables, sizeof(Stele__V1__Schema *), compare_tables);
  call->reply = &reply->base;
  return NULL;
}

static void describe_tablet(const catalog_tablet *tablet,
                            Stele__V1__ListTabletsResponse__Tablet *out) {
  const tablet_activity *activity = &tablet->activity;
  out->id = tablet->location.id;
  out->start = bytes_to_wire(tablet->location.range.start);
  out->end = bytes_to_wire(tablet->location.range.end);
  out->address = (char *)tablet->location.address;
  out->stored_bytes = activity->stored_bytes;
  out->memtable_bytes = activity->memtable_bytes;
  out->file_count = (uint32_t)tablet->contents.file_count;
  out->reads_per_second = activity->reads_per_second;
  out->writes_per_second = activity->writes_per_second;
  out->hot_row = bytes_to_wire(activity->hot_row);
  if (activity->problem) out->problem = activity->problem;
}

status *answer_list_tablets(leader *self, request *call) {
  catalog_table *table;
  TRY(find_table(self, ((const Stele__V1__ListTabletsRequest *)call->message)->table, &table));
  Stele__V1__ListTabletsResponse *reply =
      message_new(&call->pool, &stele__v1__list_tablets_response__descriptor);
  reply->n_tablets = table->tablets.count;
  reply->tablets = message_new_array(
      &call->pool, &stele__v1__list_tablets_response__tablet__descriptor, reply->n_tablets);
  for (size_t i = 0; i < reply->n_tablets; i++) {
    describe_tablet(table_tablet(table, i), reply->tablets[i]);
  }
  call->reply = &reply->base;
  return NULL;
}

static int compare_servers(const void *a, const void *b) {
  const catalog_server *left = ((const server_load *)a)->server;
  const catalog_server *right = ((const server_load *)b)->server;
  int order = strcmp(left->address, right->address);
  return order ? order : strcmp(left->name, right->name);
}

status *answer_list_servers(leader *self, request *call) {
  survey loads = survey_take(&call->pool, self->state, steady_time_us());
  qsort(loads.servers, loads.count, sizeof *loads.servers, compare_servers);
  Stele__V1__ListServersResponse *reply =
      message_new(&call->pool, &stele__v1__list_servers_response__descriptor);
  reply->master = (char *)self->options->address;
  reply->n_servers = loads.count;
  reply->servers = message_new_array(
      &call->pool, &stele__v1__list_servers_response__server__descriptor, loads.count);
  for (size_t i = 0; i < loads.count; i++) {
    const server_load *load = &loads.servers[i];
    reply->servers[i]->name = load->server->name;
    reply->servers[i]->address = load->server->address;
    reply->servers[i]->tablet_count = (uint32_t)load->server->tablet_count;
    const catalog_tablet *tablet;
    TAILQ_FOREACH (tablet, &load->server->tablets, link) {
      reply->servers[i]->stored_bytes += tablet->activity.stored_bytes;
    }
    reply->servers[i]->requests_per_second = load->carried[MEASURE_LOAD];
    reply->servers[i]->draining = load->fit <= FIT_DRAINED;
  }
  call->reply = &reply->base;
  return NULL;
}
