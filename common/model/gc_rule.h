// Which versions of a column a family keeps.
//
// Every rule is monotone: if it condemns a version, it condemns each older one, now and later.
#pragma once

#include "common/base/arena.h"
#include "common/base/buffer.h"
#include "common/base/status.h"

typedef enum gc_kind {
  GC_KEEP_ALL,
  GC_MAX_VERSIONS,
  GC_MAX_AGE,
  GC_UNION,        // Condemns what any child condemns.
  GC_INTERSECTION, // Condemns what all children condemn; with no children, nothing.
} gc_kind;

typedef struct gc_rule {
  gc_kind kind;
  uint32_t max_versions;
  int64_t max_age_us;
  const struct gc_rule *children;
  size_t child_count;
} gc_rule;

// `newer_versions` counts the column's undeleted versions with a higher timestamp.
bool gc_rule_condemns(const gc_rule *rule, uint64_t newer_versions, int64_t timestamp_us,
                      int64_t now_us);
// Whether `kind` appears anywhere in the rule.
bool gc_rule_mentions(const gc_rule *rule, gc_kind kind);
MUST_USE status *gc_rule_validate(const gc_rule *rule);
gc_rule gc_rule_copy(arena *pool, const gc_rule *rule);
// Appends the words that say what it drops, such as "versions > 3 or age > 7d".
void gc_rule_format(buffer *out, const gc_rule *rule);
