#include "client/cli/text/gc_words.h"

#include "client/cli/text/scanner.h"
#include "common/base/units.h"

enum { MAX_PARENTHESES = 50 };

static status *parse_list(scanner *in, stele_gc_kind kind, int depth, stele_gc_rule *rule);

static status *parse_versions(scanner *in, stele_gc_rule *rule) {
  char *end;
  long long count = strtoll(in->rest, &end, 10);
  if (count < 1 || count > INT32_MAX) return scanner_expected(in, "a number of versions from 1 up");
  in->rest = end;
  *rule = (stele_gc_rule){.kind = STELE_GC_MAX_VERSIONS, .max_versions = (uint32_t)count};
  return NULL;
}

// A duration may have spaces in it, so it runs up to whatever can follow it.
static status *parse_age(scanner *in, stele_gc_rule *rule) {
  const char *start = in->rest;
  for (; *in->rest && *in->rest != ')'; in->rest++) {
    scanner ahead = *in;
    if (*in->rest == ' ' && (scanner_accept(&ahead, "or") || scanner_accept(&ahead, "and"))) break;
  }
  *rule = (stele_gc_rule){.kind = STELE_GC_MAX_AGE};
  bytes duration = trim_spaces(bytes_of(start, (size_t)(in->rest - start)));
  return parse_duration(arena_string_of(in->pool, duration), &rule->max_age_us);
}

static status *parse_term(scanner *in, int depth, stele_gc_rule *rule) {
  *rule = (stele_gc_rule){.kind = STELE_GC_KEEP_ALL};
  if (scanner_accept(in, "never")) return NULL;
  if (scanner_accept(in, "(")) {
    if (depth == MAX_PARENTHESES) return BAD_INPUT("the rule is nested too deeply");
    TRY(parse_list(in, STELE_GC_UNION, depth + 1, rule));
    return scanner_accept(in, ")") ? NULL : scanner_expected(in, "')'");
  }
  bool is_age = scanner_accept(in, "age");
  if (!is_age && !scanner_accept(in, "versions")) {
    return scanner_expected(in, "'versions > N', 'age > DURATION' or 'never'");
  }
  if (!scanner_accept(in, ">")) return scanner_expected(in, "'>'");
  return is_age ? parse_age(in, rule) : parse_versions(in, rule);
}

static const char *conjunction(stele_gc_kind kind) {
  return kind == STELE_GC_UNION ? "or" : "and";
}

static status *parse_list(scanner *in, stele_gc_kind kind, int depth, stele_gc_rule *rule) {
  ARRAY(stele_gc_rule) children = {0};
  status *failure;
  do {
    failure = kind == STELE_GC_UNION ? parse_list(in, STELE_GC_INTERSECTION, depth, rule)
                                     : parse_term(in, depth, rule);
    ARRAY_PUSH(&children, *rule);
  } while (!failure && scanner_accept(in, conjunction(kind)));
  if (children.count > 1) {
    stele_gc_rule *kept = ARENA_NEW(in->pool, stele_gc_rule, children.count);
    memcpy(kept, children.items, children.count * sizeof *kept);
    *rule = (stele_gc_rule){.kind = kind, .children = kept, .child_count = children.count};
  }
  ARRAY_FREE(&children);
  return failure;
}

status *gc_words_parse(arena *pool, const char *text, stele_gc_rule *rule) {
  scanner in = {text, pool};
  TRY(parse_list(&in, STELE_GC_UNION, 0, rule));
  scanner_skip_spaces(&in);
  return *in.rest ? scanner_expected(&in, "'and' or 'or'") : NULL;
}

void gc_words_format(buffer *out, const stele_gc_rule *rule) {
  if (rule->kind == STELE_GC_MAX_VERSIONS) {
    buffer_printf(out, "versions > %u", rule->max_versions);
  } else if (rule->kind == STELE_GC_MAX_AGE) {
    buffer_printf(out, "age > ");
    format_duration(out, rule->max_age_us);
  } else if (rule->child_count == 0) {
    buffer_printf(out, "never");
  }
  for (size_t i = 0; i < rule->child_count; i++) {
    bool is_list = rule->children[i].child_count > 0;
    if (i) buffer_printf(out, " %s ", conjunction(rule->kind));
    if (is_list) buffer_append_byte(out, '(');
    gc_words_format(out, &rule->children[i]);
    if (is_list) buffer_append_byte(out, ')');
  }
}

bool gc_drops(const stele_gc_rule *rule, uint64_t newer_versions, int64_t age_us) {
  if (rule->kind == STELE_GC_MAX_VERSIONS) return newer_versions >= rule->max_versions;
  if (rule->kind == STELE_GC_MAX_AGE) return age_us >= rule->max_age_us;
  size_t dropping = 0;
  for (size_t i = 0; i < rule->child_count; i++) {
    dropping += gc_drops(&rule->children[i], newer_versions, age_us);
  }
  return dropping > 0 && (rule->kind == STELE_GC_UNION || dropping == rule->child_count);
}

typedef ARRAY(const stele_gc_rule *) rule_list;

static void collect_nodes(const stele_gc_rule *rule, rule_list *nodes) {
  ARRAY_PUSH(nodes, rule);
  for (size_t i = 0; i < rule->child_count; i++) collect_nodes(&rule->children[i], nodes);
}

// Rules are monotone, so it is enough to try the corners at which `after` starts to drop.
bool gc_tightens(const stele_gc_rule *before, const stele_gc_rule *after) {
  rule_list nodes = {0};
  collect_nodes(after, &nodes);
  bool tightens = false;
  for (size_t i = 0; i < nodes.count; i++) {
    for (size_t j = 0; j < nodes.count && !tightens; j++) {
      uint64_t versions = nodes.items[i]->max_versions;
      int64_t age_us = nodes.items[j]->max_age_us;
      tightens = gc_drops(after, versions, age_us) && !gc_drops(before, versions, age_us);
    }
  }
  ARRAY_FREE(&nodes);
  return tightens;
}
