// GC rules in words that say which versions are dropped:
//
//   rule = all {"or" all}      all = term {"and" term}
//   term = "never" | "versions" ">" NUMBER | "age" ">" DURATION | "(" rule ")"
#pragma once

#include "client/cli/library.h"
#include "common/base/arena.h"
#include "common/base/buffer.h"

MUST_USE status *gc_words_parse(arena *pool, const char *text, stele_gc_rule *rule);
void gc_words_format(buffer *out, const stele_gc_rule *rule);

// Whether `rule` drops a version with this many newer ones and of this age.
bool gc_drops(const stele_gc_rule *rule, uint64_t newer_versions, int64_t age_us);
// Whether `after` drops any version that `before` keeps.
bool gc_tightens(const stele_gc_rule *before, const stele_gc_rule *after);
