#include "tabletserver/row/regex.h"

#include <re2/re2.h>

struct regex : RE2 {
  using RE2::RE2;
};

regex *regex_new(const void *text, size_t size, size_t memory_bytes) {
  RE2::Options options(RE2::Latin1);
  options.set_log_errors(false);
  options.set_never_capture(true);
  options.set_max_mem(static_cast<int64_t>(memory_bytes));
  return new regex({static_cast<const char *>(text), size}, options);
}

void regex_free(regex *compiled) {
  delete compiled;
}

const char *regex_error(const regex *compiled) {
  return compiled->ok() ? nullptr : compiled->error().c_str();
}

size_t regex_program_size(const regex *compiled) {
  return static_cast<size_t>(compiled->ProgramSize());
}

bool regex_matches(const regex *compiled, const void *subject, size_t size) {
  return RE2::FullMatch({size ? static_cast<const char *>(subject) : "", size}, *compiled);
}
