#include "client/cli/text/gc_words.h"

#include "client/cli/text/scanner.h"
#include "client/library/schema.h"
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

static status *parse_list(scanner *in, stele_gc_kind kind, int depth, stele_gc_rule *rule) {
  ARRAY(stele_gc_rule) children = {0};
  status *failure;
  do {
    failure = kind == STELE_GC_UNION ? parse_list(in, STELE_GC_INTERSECTION, depth, rule)
                                     : parse_term(in, depth, rule);
    ARRAY_PUSH(&children, *rule);
  } while (!failure && scanner_accept(in, kind == STELE_GC_UNION ? "or" : "and"));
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

static gc_rule model_of(arena *pool, const stele_gc_rule *rule) {
  return gc_rule_from_public(pool, rule, &(size_t){SIZE_MAX});
}

void gc_words_format(buffer *out, const stele_gc_rule *rule) {
  arena pool = {0};
  gc_rule model = model_of(&pool, rule);
  gc_rule_format(out, &model);
  arena_free(&pool);
}

// A version whose age is exactly the limit counts as dropped, so it is dated a microsecond early.
static bool drops(const gc_rule *rule, uint64_t newer_versions, int64_t age_us) {
  return gc_rule_condemns(rule, newer_versions, -1, age_us);
}

bool gc_drops(const stele_gc_rule *rule, uint64_t newer_versions, int64_t age_us) {
  arena pool = {0};
  gc_rule model = model_of(&pool, rule);
  bool is_dropped = drops(&model, newer_versions, age_us);
  arena_free(&pool);
  return is_dropped;
}

typedef ARRAY(const stele_gc_rule *) rule_list;

static void collect_nodes(const stele_gc_rule *rule, rule_list *nodes) {
  ARRAY_PUSH(nodes, rule);
  for (size_t i = 0; i < rule->child_count; i++) collect_nodes(&rule->children[i], nodes);
}

// Rules are monotone, so it is enough to try the corners at which `after` starts to drop.
bool gc_tightens(const stele_gc_rule *before, const stele_gc_rule *after) {
  arena pool = {0};
  gc_rule old_rule = model_of(&pool, before), new_rule = model_of(&pool, after);
  rule_list nodes = {0};
  collect_nodes(after, &nodes);
  bool tightens = false;
  for (size_t i = 0; i < nodes.count; i++) {
    for (size_t j = 0; j < nodes.count && !tightens; j++) {
      uint64_t versions = nodes.items[i]->max_versions;
      int64_t age_us = nodes.items[j]->max_age_us;
      tightens = drops(&new_rule, versions, age_us) && !drops(&old_rule, versions, age_us);
    }
  }
  ARRAY_FREE(&nodes);
  arena_free(&pool);
  return tightens;
}
