#include "tabletserver/lsm/bloom.h"

#include "common/base/hash.h"

enum { BITS_PER_KEY = 12, WORDS_PER_LINE = 8 };

static size_t line_offset(size_t filter_bytes, uint64_t hash) {
  return ((hash >> 32) * (filter_bytes / BLOOM_LINE_BYTES) >> 32) * BLOOM_LINE_BYTES;
}

// The position within the line of the key's bit in `word`.
static unsigned bit_in_line(uint64_t hash, unsigned word) {
  uint64_t mixed = hash * UINT64_C(0x9e3779b97f4a7c15);
  return word * 64 + (unsigned)(mixed >> (16 + 6 * word) & 63);
}

void bloom_build(const uint64_t *hashes, size_t count, buffer *out) {
  if (count == 0) return;
  size_t size = (count * BITS_PER_KEY / 8 / BLOOM_LINE_BYTES + 1) * BLOOM_LINE_BYTES;
  uint8_t *filter = memset(buffer_extend(out, size), 0, size);
  for (size_t i = 0; i < count; i++) {
    uint8_t *line = filter + line_offset(size, hashes[i]);
    for (unsigned word = 0; word < WORDS_PER_LINE; word++) {
      unsigned bit = bit_in_line(hashes[i], word);
      line[bit / 8] |= (uint8_t)(1 << bit % 8);
    }
  }
}

bool bloom_may_hold(bytes filter, uint64_t hash) {
  if (filter.size < BLOOM_LINE_BYTES) return true;
  const uint8_t *line = filter.data + line_offset(filter.size, hash);
  unsigned all = 1;
  for (unsigned word = 0; word < WORDS_PER_LINE; word++) {
    unsigned bit = bit_in_line(hash, word);
    all &= (unsigned)line[bit / 8] >> bit % 8;
  }
  return all;
}

uint64_t bloom_row_hash(bytes row) {
  return hash_bytes(row);
}

uint64_t bloom_column_hash(uint64_t row_hash, uint32_t family_id, bytes qualifier) {
  return hash_bytes_seeded(qualifier, row_hash + family_id);
}
