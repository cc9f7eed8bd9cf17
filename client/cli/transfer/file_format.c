#include "client/cli/transfer/file_format.h"

#include "client/cli/text/quoting.h"

#define GZIP_EXTENSION ".gz"

bool is_gzip_name(const char *path) {
  return ends_with_word(bytes_of_string(path), GZIP_EXTENSION);
}

file_format format_of_name(const char *path) {
  static const struct {
    const char *extension;
    file_format format;
  } names[] = {{".csv", FORMAT_CSV},           {".tsv", FORMAT_TSV},
               {".tab", FORMAT_TSV},           {".jsonl", FORMAT_JSON_LINES},
               {".ndjson", FORMAT_JSON_LINES}, {".json", FORMAT_JSON_LINES},
               {".warc", FORMAT_WARC},         {".txt", FORMAT_CSV}};
  bytes name = bytes_of_string(path);
  if (is_gzip_name(path)) name.size -= strlen(GZIP_EXTENSION);
  for (size_t i = 0; i < COUNT_OF(names); i++) {
    if (ends_with_word(name, names[i].extension)) return names[i].format;
  }
  return FORMAT_UNKNOWN;
}
