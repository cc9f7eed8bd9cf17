// The members of one JSON object. Only strings are decoded: numbers and nested values keep their
// spelling, so that 19.90 and a 64-bit id are stored as they were written.
#pragma once

#include "common/base/arena.h"
#include "common/base/status.h"

typedef struct json_member {
  bytes name, value;
  bool is_string;
} json_member;

typedef ARRAY(json_member) json_members;

// Replaces `members`, which point into `text` and `pool`. `text` must be UTF-8.
MUST_USE status *json_object_parse(arena *pool, bytes text, json_members *members);
