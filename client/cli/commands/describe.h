// The two forms in which a table's schema is shown. Each has every setting.
#pragma once

#include "client/cli/library.h"
#include "common/base/buffer.h"

// Appends the commands that would create the table, a line each.
void describe_as_commands(buffer *out, const stele_schema *schema);
void describe_as_json(buffer *out, const stele_schema *schema);
