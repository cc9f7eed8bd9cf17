// XXH3, for hash tables, Bloom filters and checksums. Its values are part of the stored formats.
#pragma once

#include "common/base/bytes.h"

uint64_t hash_bytes(bytes input);
uint64_t hash_bytes_seeded(bytes input, uint64_t seed);
