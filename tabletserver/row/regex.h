// RE2 over raw bytes.
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct regex regex;

// Never NULL; see regex_error. `memory_bytes` bounds the program and its caches together.
regex *regex_new(const void *text, size_t size, size_t memory_bytes);
void regex_free(regex *compiled);
// NULL if the regex is usable. Borrowed from it.
const char *regex_error(const regex *compiled);
size_t regex_program_size(const regex *compiled);
// Whether the whole subject matches.
bool regex_matches(const regex *compiled, const void *subject, size_t size);

#ifdef __cplusplus
}
#endif
