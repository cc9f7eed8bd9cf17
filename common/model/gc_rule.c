#include "common/model/gc_rule.h"

#include "common/base/units.h"
#include "common/model/limits.h"

bool gc_rule_condemns(const gc_rule *rule, uint64_t newer_versions, int64_t timestamp_us,
                      int64_t now_us) {
  if (rule->kind == GC_MAX_VERSIONS) return newer_versions >= rule->max_versions;
  if (rule->kind == GC_MAX_AGE) return timestamp_us < now_us - rule->max_age_us;
  size_t condemning = 0;
  for (size_t i = 0; i < rule->child_count; i++) {
    condemning += gc_rule_condemns(&rule->children[i], newer_versions, timestamp_us, now_us);
  }
  return condemning > 0 && (rule->kind == GC_UNION || condemning == rule->child_count);
}

bool gc_rule_mentions(const gc_rule *rule, gc_kind kind) {
  for (size_t i = 0; i < rule->child_count; i++) {
    if (gc_rule_mentions(&rule->children[i], kind)) return true;
  }
  return rule->kind == kind;
}

static status *validate_counting(const gc_rule *rule, int depth, size_t *nodes) {
  if (depth > MAX_GC_RULE_DEPTH) {
    return status_new(STATUS_INVALID_ARGUMENT, "a GC rule may be nested at most %d deep",
                      MAX_GC_RULE_DEPTH);
  }
  if (++*nodes > MAX_GC_RULE_NODES) {
    return status_new(STATUS_INVALID_ARGUMENT, "a GC rule may have at most %d parts",
                      MAX_GC_RULE_NODES);
  }
  if (rule->kind == GC_MAX_VERSIONS &&
      (rule->max_versions == 0 || rule->max_versions > INT32_MAX)) {
    return status_new(STATUS_INVALID_ARGUMENT, "max versions must be from 1 to %d", INT32_MAX);
  }
  if (rule->kind == GC_MAX_AGE && rule->max_age_us < MILLISECOND_US) {
    return status_new(STATUS_INVALID_ARGUMENT, "max age must be at least 1 ms");
  }
  for (size_t i = 0; i < rule->child_count; i++) {
    TRY(validate_counting(&rule->children[i], depth + 1, nodes));
  }
  return NULL;
}

status *gc_rule_validate(const gc_rule *rule) {
  size_t nodes = 0;
  return validate_counting(rule, 1, &nodes);
}

gc_rule gc_rule_copy(arena *pool, const gc_rule *rule) {
  gc_rule copy = *rule;
  gc_rule *children = ARENA_NEW(pool, gc_rule, rule->child_count);
  for (size_t i = 0; i < rule->child_count; i++) {
    children[i] = gc_rule_copy(pool, &rule->children[i]);
  }
  copy.children = children;
  return copy;
}

void gc_rule_format(buffer *out, const gc_rule *rule) {
  if (rule->kind == GC_MAX_VERSIONS) {
    buffer_printf(out, "versions > %u", rule->max_versions);
  } else if (rule->kind == GC_MAX_AGE) {
    buffer_printf(out, "age > ");
    format_duration(out, rule->max_age_us);
  } else if (rule->child_count == 0) {
    buffer_printf(out, "never");
  }
  for (size_t i = 0; i < rule->child_count; i++) {
    const gc_rule *child = &rule->children[i];
    if (i) buffer_printf(out, rule->kind == GC_UNION ? " or " : " and ");
    if (child->child_count) buffer_append_byte(out, '(');
    gc_rule_format(out, child);
    if (child->child_count) buffer_append_byte(out, ')');
  }
}
