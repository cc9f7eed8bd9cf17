// A method with no row here is for cluster admins only. A row is the first check, made where the
// call arrives; the master, or the tablet's owner, checks the original caller again.
#include "common/access/methods.h"

#include "common/base/escape.h"
#include "common/wire/field.h"

#define DATA(name) "/stele.v1.Data/" name
#define ADMIN(name) "/stele.v1.Admin/" name
#define GOOGLE_DATA(name) "/google.bigtable.v2.Bigtable/" name
#define GOOGLE_ADMIN(name) "/google.bigtable.admin.v2.BigtableTableAdmin/" name

// The method's work is checked, or its reply narrowed, further on.
enum { ANY_USER = 0 };

typedef struct method_rule {
  const char *method;
  unsigned wanted; // Any one of these rights, on the table that the request's field 1 names.
} method_rule;

static const method_rule rules[] = {
    {GOOGLE_DATA("ReadRows"), RIGHT_READ},
    {GOOGLE_DATA("MutateRow"), RIGHT_WRITE},
    {GOOGLE_DATA("MutateRows"), RIGHT_WRITE},
    {GOOGLE_DATA("CheckAndMutateRow"), RIGHT_WRITE},
    {GOOGLE_DATA("ReadModifyWriteRow"), RIGHT_WRITE},
    {GOOGLE_DATA("SampleRowKeys"), RIGHT_READ},
    {GOOGLE_DATA("PingAndWarm"), ANY_USER},

    {DATA("Execute"), ANY_USER},
    {DATA("Load"), ANY_USER},
    {DATA("Locate"), ALL_RIGHTS},
    {ADMIN("GetTable"), ALL_RIGHTS},
    {ADMIN("ListTables"), ANY_USER},
    {ADMIN("ChangeTable"), RIGHT_ADMIN},
    {ADMIN("DeleteTable"), RIGHT_ADMIN},
    {ADMIN("DropRows"), RIGHT_ADMIN},
    {ADMIN("ListTablets"), RIGHT_ADMIN},
    {ADMIN("Split"), RIGHT_ADMIN},
    {ADMIN("Merge"), RIGHT_ADMIN},
    {ADMIN("ChangeGrant"), RIGHT_ADMIN},
    {ADMIN("ListUsers"), ANY_USER},
    {ADMIN("CreateBackup"), RIGHT_ADMIN},
    {ADMIN("GetBackup"), ANY_USER},
    {ADMIN("ListBackups"), ANY_USER},
    {ADMIN("UpdateBackup"), ANY_USER},
    {ADMIN("DeleteBackup"), ANY_USER},

    {GOOGLE_ADMIN("GetTable"), ALL_RIGHTS},
    {GOOGLE_ADMIN("ListTables"), ANY_USER},
    {GOOGLE_ADMIN("UpdateTable"), ANY_USER},
    {GOOGLE_ADMIN("DeleteTable"), RIGHT_ADMIN},
    {GOOGLE_ADMIN("ModifyColumnFamilies"), RIGHT_ADMIN},
    {GOOGLE_ADMIN("DropRowRange"), RIGHT_ADMIN},
    {GOOGLE_ADMIN("GenerateConsistencyToken"), ALL_RIGHTS},
    {GOOGLE_ADMIN("CheckConsistency"), ALL_RIGHTS},
    {GOOGLE_ADMIN("CreateBackup"), ANY_USER},
    {GOOGLE_ADMIN("GetBackup"), ANY_USER},
    {GOOGLE_ADMIN("ListBackups"), ANY_USER},
    {GOOGLE_ADMIN("UpdateBackup"), ANY_USER},
    {GOOGLE_ADMIN("DeleteBackup"), ANY_USER},
    {"/google.longrunning.Operations/GetOperation", ANY_USER},
};

static bool is_internal(const char *method) {
  return bytes_has_prefix(bytes_of_string(method), LITERAL("/stele.v1.Master/")) ||
         bytes_has_prefix(bytes_of_string(method), LITERAL("/stele.v1.TabletServer/"));
}

static const method_rule *rule_for(const char *method) {
  for (size_t i = 0; i < COUNT_OF(rules); i++) {
    if (strcmp(rules[i].method, method) == 0) return &rules[i];
  }
  return NULL;
}

// Empty unless there is exactly one, so that no later parser can find another.
static bytes table_named_in(bytes request) {
  bytes name = NO_BYTES;
  size_t count = 0;
  decoder in = decoder_of(request);
  for (wire_field field; field_next(&in, &field);) {
    if ((uint32_t)(field.key >> 3) != 1) continue;
    name = field.content;
    count++;
  }
  return count == 1 && !in.failed ? name : NO_BYTES;
}

status *table_access_denied(const access_user *user, unsigned wanted, bytes table) {
  const char *kind = wanted == RIGHT_READ    ? "read "
                     : wanted == RIGHT_WRITE ? "write "
                     : wanted == RIGHT_ADMIN ? "admin "
                                             : "";
  return status_new(STATUS_PERMISSION_DENIED, "user '%s' has no %saccess to %s",
                    user_wire(user)->name, kind, table.size ? PRINTABLE(table) : "that");
}

status *method_authorize(const access_policy *policy, const char *method,
                         const rpc_identity *caller, const bytes *request,
                         const access_user **user) {
  TRY(policy_authenticate(policy, caller, user));
  if (!*user) return NULL;
  if (is_internal(method)) {
    return status_new(STATUS_PERMISSION_DENIED, "only the cluster's servers may call %s", method);
  }
  if (user_wire(*user)->is_admin) return NULL;
  const method_rule *rule = rule_for(method);
  if (!rule) {
    return status_new(STATUS_PERMISSION_DENIED, "user '%s' is not an admin of the cluster",
                      user_wire(*user)->name);
  }
  if (rule->wanted == ANY_USER || !request) return NULL;
  bytes table = table_named_in(*request);
  if (user_rights_by_name(*user, table)->anywhere & rule->wanted) return NULL;
  return table_access_denied(*user, rule->wanted, table);
}
