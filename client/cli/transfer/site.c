// A directory that mirrors a site.
#include "client/cli/transfer/webtable.h"

#include "client/cli/text/quoting.h"
#include "common/model/limits.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

typedef struct site_walk {
  char *root; // With no symbolic link in it.
  size_t directory_length;
  site_visitor *visit;
  void *context;
} site_walk;

static bool is_within(const char *path, const char *directory) {
  size_t length = strcmp(directory, "/") == 0 ? 0 : strlen(directory);
  return strncmp(path, directory, length) == 0 && (path[length] == '/' || !path[length]);
}

// Why the link at `path` is not followed, or NULL. Sets `*file` to its target.
static const char *link_problem(const site_walk *walk, const char *directory, const char *path,
                                bool is_behind_link, struct stat *file) {
  char *target = realpath(path, NULL), *parent = realpath(directory, NULL);
  const char *problem = NULL;
  if (!target || !parent || stat(target, file) != 0) {
    problem = "it is a symbolic link to nothing";
  } else if (!is_within(target, walk->root)) {
    problem = "it is a symbolic link out of the site's directory";
  } else if (S_ISDIR(file->st_mode) && is_within(parent, target)) {
    problem = "it is a symbolic link to a directory that holds it";
  } else if (S_ISDIR(file->st_mode) && is_behind_link) {
    problem = "it is a symbolic link to a directory, within another";
  }
  free(target);
  free(parent);
  return problem;
}

static status *walk_directory(const site_walk *walk, const char *directory, bool is_behind_link);

static status *walk_entry(const site_walk *walk, const char *directory, const char *path,
                          bool is_behind_link) {
  struct stat file;
  if (lstat(path, &file) != 0) return FILE_FAILURE("read %s", path);
  bool is_link = S_ISLNK(file.st_mode);
  const char *problem = is_link ? link_problem(walk, directory, path, is_behind_link, &file) : NULL;
  if (!problem && S_ISDIR(file.st_mode))
    return walk_directory(walk, path, is_behind_link || is_link);
  if (!problem && !S_ISREG(file.st_mode)) problem = "it is not a regular file";
  return walk->visit(walk->context, path, path + walk->directory_length + 1, &file, problem);
}

static int is_listed(const struct dirent *entry) {
  static const char *const unlisted[] = {".", "..", ".git", ".hg", ".svn"};
  for (size_t i = 0; i < COUNT_OF(unlisted); i++) {
    if (strcmp(entry->d_name, unlisted[i]) == 0) return false;
  }
  return true;
}

static status *walk_directory(const site_walk *walk, const char *directory, bool is_behind_link) {
  struct dirent **entries;
  int count = scandir(directory, &entries, is_listed, alphasort);
  if (count < 0) return FILE_FAILURE("list %s", directory);
  status *failure = NULL;
  for (int i = 0; i < count; i++) {
    char *path = string_format("%s/%s", directory, entries[i]->d_name);
    if (!failure) failure = walk_entry(walk, directory, path, is_behind_link);
    free(path);
    free(entries[i]);
  }
  free(entries);
  return failure;
}

status *walk_site(const char *directory, site_visitor *visit, void *context) {
  site_walk walk = {realpath(directory, NULL), strlen(directory), visit, context};
  if (!walk.root) return FILE_FAILURE("open %s", directory);
  status *failure = walk_directory(&walk, directory, false);
  free(walk.root);
  return failure;
}

static bool has_page_name(const char *path) {
  const char *dot = strrchr(path, '.');
  bytes extension = bytes_of_string(dot ? dot + 1 : "");
  return equals_word(extension, "html") || equals_word(extension, "htm") ||
         equals_word(extension, "xhtml") || equals_word(extension, "shtml");
}

// Mirrors keep names such as "about" and "index.php?page=2".
static bool is_page(const char *path) {
  if (has_page_name(path)) return true;
  uint8_t start[KIB];
  int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  ssize_t size = read(descriptor, start, sizeof start);
  close(descriptor);
  return size > 0 && looks_like_html(bytes_of(start, (size_t)size));
}

static status *parse_file(const import_settings *settings, parcel *part) {
  web_page page = {.url = part->url,
                   .site_url = part->site_url,
                   .is_html = is_page(part->origin),
                   .timestamp_us = settings->timestamp_us};
  if (!page.is_html && !settings->all_files) {
    part->skipped_count++;
    return NULL;
  }
  TRY(read_whole_file(part->origin, MAX_VALUE_BYTES, &part->input));
  page.body = buffer_bytes(&part->input);
  return parcel_add_page(settings, part, &page);
}

typedef struct site_reader {
  importer *import;
  const char *site_url;
  buffer url;
  size_t site_length; // Of the start of `url` that every page shares.
} site_reader;

static status *submit_file(void *context, const char *path, const char *relative,
                           const struct stat *file, const char *problem) {
  site_reader *reader = context;
  if (!problem && (uint64_t)file->st_size > MAX_VALUE_BYTES) problem = "it is too large for a cell";
  parcel *part = parcel_new(path, problem ? NULL : parse_file);
  if (problem) {
    parcel_note(part, "skipped, since %s", problem);
    part->skipped_count++;
  } else {
    reader->url.size = reader->site_length;
    append_url_path(&reader->url, bytes_of_string(relative));
    part->site_url = reader->site_url;
    part->url = arena_string_of(&part->pool, buffer_bytes(&reader->url));
    part->file_bytes = part->job.weight_bytes = (size_t)file->st_size;
  }
  return importer_submit(reader->import, part);
}

status *read_site(importer *import, const char *directory, const char *url) {
  TRY(check_webtable(importer_settings(import)->schema));
  site_reader reader = {.import = import, .site_url = url};
  buffer_printf(&reader.url, "%s%s", url, url[strlen(url) - 1] == '/' ? "" : "/");
  reader.site_length = reader.url.size;
  status *failure = walk_site(directory, submit_file, &reader);
  buffer_free(&reader.url);
  return failure;
}
