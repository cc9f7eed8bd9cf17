// A Bloom filter that keeps each key's bits within one 64-byte line: one bit in each of the line's
// eight words. At 12 bits a key it passes about 0.5% of absent keys.
#pragma once

#include "common/base/buffer.h"

enum { BLOOM_LINE_BYTES = 64 };

// Appends a filter, of whole lines, over the hashes.
void bloom_build(const uint64_t *hashes, size_t count, buffer *out);
// An empty filter may hold anything.
bool bloom_may_hold(bytes filter, uint64_t hash);

uint64_t bloom_row_hash(bytes row);
uint64_t bloom_column_hash(uint64_t row_hash, uint32_t family_id, bytes qualifier);
