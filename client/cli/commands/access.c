// A cluster's certificates, its users and their rights.
#include "client/cli/commands/commands.h"
#include "client/cli/text/numbers.h"
#include "common/access/issuer.h"
#include "common/base/escape.h"

#include <inttypes.h>

// In the order of their bits.
static const char *const right_names[] = {"read", "write", "admin"};

status *run_security_init(invocation *request) {
  const char *directory = request->operands[0];
  ARRAY(const char *) hosts = {0};
  VALUE_FOREACH (host, request, OPTION_HOST) ARRAY_PUSH(&hosts, host->text);
  status *failure = issue_cluster(directory, hosts.items, hosts.count);
  ARRAY_FREE(&hosts);
  TRY(failure);
  tell("Start each server with:  --security %s/server", directory);
  tell("Act as the first admin:  export STELE_CREDENTIALS=%s/admin", directory);
  tell("Keep %s/authority away from the servers; it issues users' certificates.", directory);
  return NULL;
}

typedef stele_error *token_maker(stele_client *client, const char *user, const char *directory,
                                 const stele_call *call, char **token);

static status *make_token(invocation *request, token_maker *make) {
  const char *directory = option_text(request, OPTION_OUT);
  char *token = NULL;
  TRY(status_of(make(request->session->client, request->operands[0], directory, &request->call,
                     directory ? NULL : &token)));
  if (!token) return NULL;
  buffer out = {0};
  if (request->given[OPTION_JSON]) {
    buffer_printf(&out, "{\"token\":\"%s\"}\n", token);
  } else {
    buffer_printf(&out, "%s\n", token);
  }
  stele_free(token);
  tell_person("The token is shown only this once.");
  return print_buffer(&out);
}

status *run_user_create(invocation *request) {
  if (!request->given[OPTION_NO_TOKEN]) return make_token(request, stele_user_create);
  TRY(options_exclude(request, OPTION_NO_TOKEN, OPTION_OUT));
  return status_of(stele_user_create(request->session->client, request->operands[0], NULL,
                                     &request->call, NULL));
}

status *run_user_token(invocation *request) {
  return make_token(request, stele_user_add_token);
}

status *run_user_certificate(invocation *request) {
  const char *directory = option_text(request, OPTION_OUT);
  if (!directory) return BAD_INPUT("say where the certificate goes, with --out DIR");
  return status_of(stele_user_add_certificate(request->session->client, request->operands[0],
                                              request->operands[1], directory, &request->call));
}

status *run_user_revoke(invocation *request) {
  const char *id = request->operands[1];
  // The text is not repeated, since it may be a token given by mistake.
  if (strlen(id) != 16 || strspn(id, "0123456789abcdef") != 16) {
    return BAD_INPUT("a credential's id is 16 hex digits; see 'stele user credentials'");
  }
  return status_of(stele_user_revoke_credential(request->session->client, request->operands[0],
                                                strtoull(id, NULL, 16), &request->call));
}

status *run_user_delete(invocation *request) {
  TRY(confirm(request, "delete user '%s', with its credentials and grants", request->operands[0]));
  return status_of(
      stele_user_delete(request->session->client, request->operands[0], &request->call));
}

static void list_grant(listing *list, const char *user, stele_grant grant) {
  buffer rights = {0};
  for (size_t bit = 0; bit < COUNT_OF(right_names); bit++) {
    if (!(grant.rights >> bit & 1)) continue;
    buffer_printf(&rights, "%s%s", rights.size ? "," : "", right_names[bit]);
  }
  listing_text(list, user);
  listing_text(list, buffer_string(&rights));
  listing_text(list, grant.table ? grant.table : grant.rights ? "*" : "");
  listing_text(list, grant.family ? grant.family : grant.rights ? "*" : "");
  buffer_free(&rights);
}

static void list_grants(listing *list, const stele_user *user) {
  if (user->grant_count == 0) list_grant(list, user->name, (stele_grant){0});
  for (size_t i = 0; i < user->grant_count; i++) list_grant(list, user->name, user->grants[i]);
}

static void list_credentials(listing *list, const stele_user *user) {
  for (size_t i = 0; i < user->credential_count; i++) {
    const stele_credential *one = &user->credentials[i];
    buffer id = {0}, created = {0};
    buffer_printf(&id, "%016" PRIx64, one->id);
    format_time(&created, one->created_us);
    listing_text(list, user->name);
    listing_text(list, buffer_string(&id));
    listing_text(list, one->is_certificate ? "certificate" : "token");
    listing_text(list, buffer_string(&created));
    buffer_free(&id);
    buffer_free(&created);
  }
}

static status *list_users(invocation *request, const char *const *columns,
                          void (*add)(listing *list, const stele_user *user)) {
  stele_user *users;
  size_t count;
  TRY(status_of(stele_list_users(request->session->client, &request->call, &users, &count)));
  listing list = listing_for(request, &(buffer){0}, columns);
  for (size_t i = 0; i < count; i++) {
    if (!request->operand_count || strcmp(request->operands[0], users[i].name) == 0) {
      add(&list, &users[i]);
    }
  }
  stele_free(users);
  return print_listing(&list);
}

status *run_user_list(invocation *request) {
  static const char *const columns[] = {"user", "rights", "table", "family", NULL};
  return list_users(request, columns, list_grants);
}

status *run_user_credentials(invocation *request) {
  static const char *const columns[] = {"user", "id", "kind", "created", NULL};
  return list_users(request, columns, list_credentials);
}

static status *parse_rights(invocation *request, unsigned *out) {
  char *rest = arena_copy_string(&request->pool, request->operands[1]);
  for (const char *word; (word = strsep(&rest, ","));) {
    size_t bit = 0;
    while (bit < COUNT_OF(right_names) && strcmp(word, right_names[bit]) != 0) bit++;
    if (bit == COUNT_OF(right_names)) {
      return BAD_INPUT("'%s' is not a right; use read, write or admin, joined by commas",
                       PRINTABLE(bytes_of_string(word)));
    }
    *out |= 1U << bit;
  }
  return NULL;
}

typedef stele_error *grant_changer(stele_client *client, const char *user, stele_grant grant,
                                   const stele_call *call);

static status *change_grants(invocation *request, grant_changer *change) {
  size_t count = request->operand_count;
  // The cluster is asked for by name, lest a forgotten table make someone its admin.
  if ((count > 2) == (request->given[OPTION_CLUSTER] != NULL)) {
    return BAD_INPUT("name a table, or give --cluster");
  }
  stele_grant grant = {.table = count > 2 ? request->operands[2] : NULL};
  TRY(parse_rights(request, &grant.rights));
  size_t next = 3;
  do {
    grant.family = next < count ? request->operands[next] : NULL;
    TRY(status_of(change(request->session->client, request->operands[0], grant, &request->call)));
  } while (++next < count);
  return NULL;
}

status *run_grant(invocation *request) {
  return change_grants(request, stele_user_grant);
}

status *run_revoke(invocation *request) {
  return change_grants(request, stele_user_revoke);
}
