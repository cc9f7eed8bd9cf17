// What a file's name says of its contents, to both import and export.
#pragma once

typedef enum file_format {
  // In the order of the words of import's --format.
  FORMAT_CSV,
  FORMAT_TSV,
  FORMAT_JSON_LINES,
  FORMAT_WARC,
  FORMAT_UNKNOWN,
} file_format;

bool is_gzip_name(const char *path);
// Looks past a final ".gz".
file_format format_of_name(const char *path);
