#include "common/http/monitor.h"

#include "common/base/escape.h"
#include "common/base/log.h"
#include "common/base/metrics.h"
#include "common/http/http_server.h"
#include "common/http/page_files.h"
#include "common/rpc/client.h"
#include "common/wire/catalog_wire.h"
#include "stele/v1/admin.pb-c.h"

#include <arpa/inet.h>
#include <jansson.h>
#include <microhttpd.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#define MASTER_PATIENCE_US (3 * SECOND_US)

struct monitor {
  const daemon_process *process;
  ARRAY(monitored_role) roles;
  int64_t started_us;
  bool checks_host;
  rpc_client *calls;
  http_server *server;
};

static http_reply plain_reply(unsigned code, const char *text) {
  http_reply reply = {.code = code};
  buffer_printf(&reply.body, "%s\n", text);
  return reply;
}

static bool is_ready(const monitor *self) {
  for (size_t i = 0; i < self->roles.count; i++) {
    if (!self->roles.items[i].is_ready(self->roles.items[i].role)) return false;
  }
  return true;
}

static double resident_bytes(void) {
  char line[128] = "";
  FILE *file = fopen("/proc/self/statm", "re");
  const char *second = file && fgets(line, sizeof line, file) ? strchr(line, ' ') : NULL;
  if (file) fclose(file);
  return second ? strtod(second, NULL) * (double)sysconf(_SC_PAGESIZE) : 0;
}

static http_reply metrics_reply(const monitor *self) {
  http_reply reply = {.code = MHD_HTTP_OK, .type = "text/plain; version=0.0.4; charset=utf-8"};
  buffer *out = &reply.body;
  metrics_heading(out, "build_info", "gauge", "Always 1.");
  metrics_sample(out, "build_info", "version", STELE_VERSION_STRING, 1);
  metrics_gauge(out, "start_time_seconds", "When the process started, since the Unix epoch.",
                (double)self->started_us / SECOND_US);
  metrics_gauge(out, "ready", "1 while /readyz succeeds.", is_ready(self));
  metrics_gauge(out, "resident_bytes", "The process's resident memory.", resident_bytes());
  for (size_t i = 0; i < self->roles.count; i++) {
    self->roles.items[i].write_metrics(self->roles.items[i].role, out);
  }
  return reply;
}

static status *ask_master(const monitor *self, const char *table, json_t **overview) {
  Stele__V1__OverviewRequest request = STELE__V1__OVERVIEW_REQUEST__INIT;
  request.table = (char *)table;
  Stele__V1__Overview *reply = NULL;
  arena pool = {0};
  // This server's own port leads to the active master, whichever that is.
  status *failure = rpc_invoke(self->calls, self->process->address, ADMIN_METHOD("GetOverview"),
                               &request.base, deadline_after(MASTER_PATIENCE_US), &pool,
                               &stele__v1__overview__descriptor, &reply);
  if (!failure) *overview = json_loads(reply->json, 0, NULL);
  arena_free(&pool);
  return failure;
}

static http_reply status_reply(const monitor *self, const http_request *request) {
  json_t *overview = NULL;
  status *failure = ask_master(self, http_query_value(request, "table"), &overview);
  json_t *whole = json_pack("{s{ss ss ss sb} so? ss ss}", "self", "program",
                            self->process->kind->name, "address", self->process->address, "version",
                            STELE_VERSION_STRING, "ready", is_ready(self), "cluster", overview,
                            "code", status_code_name(status_code_of(failure)), "error",
                            PRINTABLE(bytes_of_string(status_message(failure))));
  status_free(failure);
  char *text = json_dumps(whole, JSON_COMPACT | JSON_ENSURE_ASCII);
  json_decref(whole);
  if (!text) return plain_reply(MHD_HTTP_INTERNAL_SERVER_ERROR, "out of memory");
  http_reply reply = plain_reply(MHD_HTTP_OK, text);
  reply.type = "application/json";
  free(text);
  return reply;
}

typedef struct verdict {
  event given;
  status *refusal;
} verdict;

static void take_verdict(void *context, status *failure, bytes reply) {
  (void)reply;
  verdict *awaited = context;
  awaited->refusal = failure;
  event_set(&awaited->given);
}

static status *admit(const monitor *self, bytes token) {
  access_guard *guard = self->process->security.guard;
  status *refusal = guard ? guard_admit_token(guard, token) : NULL;
  if (!status_is(refusal, STATUS_UNAVAILABLE)) return refusal;
  status_free(refusal);
  // A standby knows no users. It has the active master judge a call that only admins may make.
  rpc_identity caller = {.size = DIGEST_BYTES};
  digest_token(token, caller.digest);
  verdict awaited = {0};
  rpc_start_for(self->calls, &caller, self->process->address, ADMIN_METHOD("ListServers"), NO_BYTES,
                deadline_after(MASTER_PATIENCE_US), take_verdict, &awaited);
  event_wait(&awaited.given, NO_DEADLINE);
  return awaited.refusal;
}

// Takes `refusal`.
static http_reply refusal_reply(status *refusal) {
  bool unknown =
      !status_is(refusal, STATUS_UNAUTHENTICATED) && !status_is(refusal, STATUS_PERMISSION_DENIED);
  status_free(refusal);
  if (unknown) return plain_reply(MHD_HTTP_SERVICE_UNAVAILABLE, "tokens cannot be checked now");
  return plain_reply(MHD_HTTP_UNAUTHORIZED,
                     "give a cluster admin's token, as a bearer token or as the password");
}

// Any web page can make its own name resolve to loopback, and would then be allowed to read ours.
static bool is_own_host(const monitor *self, const char *host) {
  struct in_addr ip;
  if (inet_pton(AF_INET, host, &ip)) return ntohl(ip.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  return strcasecmp(host, "localhost") == 0 || strcmp(host, "[::1]") == 0 ||
         bytes_equal(bytes_of_string(host), rpc_address_host(self->process->settings.http));
}

static http_reply handle(void *context, const http_request *request) {
  const monitor *self = context;
  if (strcmp(request->path, "/healthz") == 0) return plain_reply(MHD_HTTP_OK, "ok");
  if (strcmp(request->path, "/readyz") == 0) {
    return is_ready(self) ? plain_reply(MHD_HTTP_OK, "ready")
                          : plain_reply(MHD_HTTP_SERVICE_UNAVAILABLE, "not ready");
  }
  if (self->checks_host && !is_own_host(self, request->host)) {
    return plain_reply(MHD_HTTP_FORBIDDEN, "this server answers only to localhost and 127.0.0.1");
  }
  status *refusal = admit(self, bytes_of_string(request->token));
  if (refusal) return refusal_reply(refusal);
  if (strcmp(request->path, "/metrics") == 0) return metrics_reply(self);
  if (strcmp(request->path, "/status.json") == 0) return status_reply(self, request);
  const page_file *file = page_file_at(request->path);
  if (!file) return plain_reply(MHD_HTTP_NOT_FOUND, "not found");
  http_reply reply = {.code = MHD_HTTP_OK, .type = file->type};
  buffer_append(&reply.body, file->contents);
  return reply;
}

static status *serve(monitor *self) {
  const char *address = self->process->settings.http;
  const rpc_credentials *credentials = self->process->security.credentials;
  address_reach reach = REACH_LOOPBACK;
  TRY(rpc_address_reach(address, &reach));
  self->checks_host = reach == REACH_LOOPBACK && !credentials;
  http_options options = {.address = address, .handle = handle, .context = self};
  if (credentials) {
    options.certificate = credentials->certificate;
    options.key = credentials->key;
  }
  TRY(http_server_start(&options, &self->server));
  log_info("status and metrics at %s://%.*s:%u/", options.key ? "https" : "http",
           (int)rpc_address_host(address).size, address, http_server_port(self->server));
  return NULL;
}

monitor *monitor_start(daemon_process *process, const monitored_role *roles, size_t role_count) {
  if (!process->settings.http) return NULL;
  monitor *self = NEW(monitor);
  *self = (monitor){.process = process, .started_us = wall_time_us()};
  for (size_t i = 0; i < role_count; i++) ARRAY_PUSH(&self->roles, roles[i]);
  self->calls = rpc_client_beside(process->server);
  status *failure = serve(self);
  if (!failure) return self;
  monitor_stop(self);
  daemon_fail(process, status_wrap(failure, "--http"));
  return NULL;
}

void monitor_stop(monitor *self) {
  if (!self) return;
  rpc_client_cancel(self->calls);
  http_server_stop(self->server);
  rpc_client_free(self->calls);
  ARRAY_FREE(&self->roles);
  free(self);
}
