#include "client/cli/transfer/import_clock.h"

#include "client/cli/text/gc_words.h"
#include "client/cli/text/numbers.h"
#include "client/cli/transfer/source.h"
#include "common/base/hash.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdio.h>
#include <unistd.h>

#define MEMORY_US (7 * STELE_DAY)

uint64_t fingerprint_text(uint64_t fingerprint, const char *text) {
  return hash_bytes_seeded(bytes_of_string(text), fingerprint);
}

// The change time moves with every edit, even one that puts the modification time back.
uint64_t fingerprint_file(uint64_t fingerprint, const struct stat *file) {
  const int64_t identity[] = {(int64_t)file->st_ino, file->st_size, file->st_ctim.tv_sec,
                              file->st_ctim.tv_nsec};
  return hash_bytes_seeded(bytes_of(identity, sizeof identity), fingerprint);
}

status *make_state_directory(const char *folder, char **path) {
  const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
  const struct passwd *user = home && *home ? NULL : getpwuid(getuid());
  if (user) home = user->pw_dir;
  *path = state && *state ? string_format("%s/stele/%s/", state, folder)
                          : string_format("%s/.local/state/stele/%s/", home ? home : "", folder);
  for (char *slash = *path; (slash = strchr(slash + 1, '/'));) {
    *slash = '\0';
    bool exists = mkdir(*path, 0700) == 0 || errno == EEXIST;
    if (!exists) return FILE_FAILURE("create %s", *path);
    *slash = '/';
  }
  return NULL;
}

static void forget_old_imports(const char *directory, int64_t now_us) {
  DIR *entries = opendir(directory);
  if (!entries) return;
  int folder = dirfd(entries);
  for (struct dirent *entry; folder >= 0 && (entry = readdir(entries));) {
    struct stat file;
    if (fstatat(folder, entry->d_name, &file, 0) == 0 && S_ISREG(file.st_mode) &&
        file.st_mtime < (now_us - MEMORY_US) / STELE_SECOND) {
      unlinkat(folder, entry->d_name, 0);
    }
  }
  closedir(entries);
}

// Cells with the earlier time must not be born expired, or nearly so.
static bool is_reusable(const stele_schema *schema, int64_t age_us) {
  if (age_us < 0 || age_us > MEMORY_US) return false;
  for (size_t i = 0; i < schema->family_count; i++) {
    if (gc_drops(&schema->families[i].gc, 0, 2 * age_us)) return false;
  }
  return true;
}

static bool recall(const char *path, int64_t *timestamp_us) {
  buffer text = {0};
  status *failure = read_whole_file(path, KIB, &text);
  if (!failure) failure = parse_integer(buffer_string(&text), timestamp_us);
  bool is_known = !failure && *timestamp_us >= 0;
  status_free(failure);
  buffer_free(&text);
  return is_known;
}

static status *remember(const char *path, int64_t timestamp_us) {
  FILE *file = fopen(path, "we");
  if (!file) return FILE_FAILURE("create %s", path);
  fprintf(file, "%" PRId64, timestamp_us);
  status *failure = fflush(file) || fsync(fileno(file)) ? FILE_FAILURE("write %s", path) : NULL;
  fclose(file);
  return failure;
}

status *import_clock_read(const stele_schema *schema, uint64_t fingerprint, int64_t now_us,
                          int64_t *timestamp_us) {
  *timestamp_us = now_us;
  char *directory;
  status *failure = make_state_directory("imports", &directory);
  char *path = string_format("%s%016" PRIx64 "%016" PRIx64, directory, schema->id, fingerprint);
  int64_t earlier_us = 0;
  if (!failure && recall(path, &earlier_us) && is_reusable(schema, now_us - earlier_us)) {
    *timestamp_us = earlier_us;
  } else if (!failure) {
    forget_old_imports(directory, now_us);
    failure = remember(path, now_us);
  }
  free(path);
  free(directory);
  return failure;
}
