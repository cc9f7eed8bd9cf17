// Clients, table handles, errors, cancel tokens and results.
#include "client/library/library.h"

#include "common/base/escape.h"

#define DEFAULT_SERVER "127.0.0.1:8086"
#define DEFAULT_INSTANCE "local/default"
#define DEFAULT_TIMEOUT_US (30 * SECOND_US)

const char *stele_version(void) {
  return STELE_VERSION_STRING;
}

int64_t stele_now(void) {
  return wall_time_us();
}

typedef struct result_block {
  arena pool;
  alignas(max_align_t) uint8_t result[];
} result_block;

void *result_new(size_t size, size_t extra_bytes) {
  size = (size + ARENA_ALIGNMENT - 1) / ARENA_ALIGNMENT * ARENA_ALIGNMENT;
  result_block *block = allocate(sizeof *block + size + extra_bytes);
  block->pool = arena_over(block->result + size, extra_bytes);
  return memset(block->result, 0, size);
}

arena *result_pool(void *result) {
  return &CONTAINER_OF(result, result_block, result)->pool;
}

void stele_free(const void *result) {
  if (!result) return;
  result_block *block = CONTAINER_OF(result, result_block, result);
  arena_free(&block->pool);
  free(block);
}

stele_code stele_error_code(const stele_error *error) {
  return (stele_code)status_code_of((const status *)error);
}

const char *stele_error_message(const stele_error *error) {
  return status_message((const status *)error);
}

void stele_error_free(stele_error *error) {
  status_free(from_error(error));
}

const char *stele_code_name(stele_code code) {
  return status_code_name((status_code)code);
}

stele_cancel *stele_cancel_new(void) {
  return (stele_cancel *)cancel_token_new();
}

void stele_cancel_trigger(stele_cancel *cancel) {
  cancel_token_trigger((cancel_token *)cancel);
}

void stele_cancel_free(stele_cancel *cancel) {
  cancel_token_release((cancel_token *)cancel);
}

call_limits limits_of(const stele_client *client, const stele_call *call) {
  int64_t timeout_us = call && call->timeout_us ? call->timeout_us : client->timeout_us;
  return (call_limits){.deadline_us = deadline_after(MAX_OF(timeout_us, 0)),
                       .cancel = call ? (cancel_token *)call->cancel : NULL};
}

static const char *or_environment(const char *given, const char *variable) {
  const char *value = given ? given : getenv(variable);
  return value && *value ? value : NULL;
}

static status *load_credentials(stele_client_options options, rpc_credentials **out) {
  const char *directory = or_environment(options.credentials, "STELE_CREDENTIALS");
  // A directory that is asked for by name says who the caller is, whatever the environment holds.
  const char *token =
      options.credentials ? options.token : or_environment(options.token, "STELE_TOKEN");
  *out = NULL;
  if (directory) return status_wrap(rpc_credentials_load(directory, token, out), "credentials");
  if (!token) return NULL;
  return status_new(STATUS_INVALID_ARGUMENT,
                    "a token is sent only over TLS; set STELE_CREDENTIALS to a directory with the "
                    "cluster's " AUTHORITY_FILE);
}

static status *open_client(stele_client_options options, stele_client **out) {
  const char *instance = options.instance ? options.instance : DEFAULT_INSTANCE;
  const char *slash = strchr(instance, '/');
  if (!slash || slash == instance || !slash[1] || strchr(slash + 1, '/')) {
    return status_new(STATUS_INVALID_ARGUMENT, "the instance \"%s\" is not PROJECT/INSTANCE",
                      PRINTABLE(bytes_of_string(instance)));
  }
  const char *servers = options.servers;
  if (!servers) servers = getenv("STELE_SERVER");
  if (!servers || (!options.servers && !*servers)) servers = DEFAULT_SERVER;
  router *routes;
  rpc_credentials *credentials;
  TRY(load_credentials(options, &credentials));
  status *failure =
      router_open(&(router_options){.servers = servers, .credentials = credentials}, &routes);
  if (failure) {
    rpc_credentials_free(credentials);
    return failure;
  }

  stele_client *client = NEW(stele_client);
  client->routes = routes;
  client->credentials = credentials;
  client->instance =
      string_format("projects/%.*s/instances/%s", (int)(slash - instance), instance, slash + 1);
  client->timeout_us = options.timeout_us ? options.timeout_us : DEFAULT_TIMEOUT_US;
  *out = client;
  return NULL;
}

stele_error *stele_client_open(const stele_client_options *options, stele_client **client) {
  *client = NULL;
  return to_error(open_client(options ? *options : (stele_client_options){0}, client));
}

void stele_client_close(stele_client *client) {
  if (!client) return;
  router_close(client->routes);
  MAP_FOREACH (stele_table, table, &client->tables) {
    free(table->name);
    free(table);
  }
  map_free(&client->tables);
  rpc_credentials_free(client->credentials);
  free(client->instance);
  free(client);
}

stele_table *stele_client_table(stele_client *client, const char *name) {
  char *full_name = string_format("%s/tables/%s", client->instance, name);
  mutex_lock(&client->lock);
  stele_table *table = map_get(&client->tables, bytes_of_string(full_name));
  if (table) {
    free(full_name);
  } else {
    table = NEW(stele_table);
    *table = (stele_table){client, full_name};
    map_put(&client->tables, bytes_of_string(full_name), table);
  }
  mutex_unlock(&client->lock);
  return table;
}
