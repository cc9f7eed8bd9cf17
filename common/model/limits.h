// The stated limits of the data model. Input past one is INVALID_ARGUMENT.
#pragma once

#include "common/base/clock.h"
#include "common/base/memory.h"

#define MAX_ROW_KEY_BYTES (64 * KIB)
#define MAX_QUALIFIER_BYTES (16 * KIB)
#define MAX_VALUE_BYTES (100 * MIB)
#define MAX_MESSAGE_BYTES (256 * MIB)
#define MAX_FILTER_BYTES (20 * KIB)

enum {
  MAX_MUTATIONS = 100000,
  MAX_FILTER_DEPTH = 20,
  MAX_GC_RULE_NODES = 100,
  MAX_GC_RULE_DEPTH = 48,
  MAX_TABLE_ID_LENGTH = 50,
  MAX_FAMILY_NAME_LENGTH = 64,
  MAX_FAMILIES = 1000,
  MAX_GROUPS = 100,
};

// How long a server remembers a write, so that a retry is not applied twice.
#define RETRY_WINDOW_US (15 * MINUTE_US)
