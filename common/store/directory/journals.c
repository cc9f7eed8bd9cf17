// A journal is a directory with two entries:
//
//   journals/NAME/open-ID/INDEX   the segments. Renaming their folder to "sealed" is the fence.
//   journals/NAME/label-LABEL     an empty file, so that a swap is a rename and needs no space
//
// The writer names everything by its path through open-ID, so after the fence it can create, rename
// and delete nothing. It can still write through a descriptor, but it looks for the folder after
// every sync: if that is there, so were the bytes before any sealer began to read.
#include "common/store/directory/directory.h"

#include "common/base/random.h"

#include <errno.h>
#include <inttypes.h>

#define OPEN_PREFIX "open-"
#define LABEL_PREFIX "label-"
#define SEGMENT_NAME "%010" PRIu64
#define ZEROES_BYTES (256 * KIB)

typedef struct directory_claim {
  journal_claim base;
  file_system *files;
  file_path folder;
} directory_claim;

typedef struct directory_segment {
  segment_writer base;
  directory_claim *claim;
  uint64_t index;
  int file;
} directory_segment;

static directory_claim *claim_of(journal_claim *base) {
  return CONTAINER_OF(base, directory_claim, base);
}

static file_path journal_path(store *storage, const char *name) {
  return path_format("%s/journals/%s", directory_of(storage)->root, name);
}

static file_path open_segment_path(const directory_claim *claim, uint64_t index) {
  return path_format("%s/" SEGMENT_NAME, claim->folder.text, index);
}

static file_path sealed_segment_path(store *storage, const char *name, uint64_t index) {
  return path_format("%s/sealed/" SEGMENT_NAME, journal_path(storage, name).text, index);
}

// ---- The writer's side

static status *check_journal(journal_claim *base) {
  directory_claim *claim = claim_of(base);
  int result = claim->files->exists(claim->files, claim->folder.text);
  if (result == -ENOENT) return status_new(STATUS_FENCED, "it has been sealed");
  return file_status(result, "reach", claim->folder.text);
}

// Takes `failure`. Whatever went wrong, being fenced is the better explanation.
static status *explain(directory_claim *claim, status *failure) {
  return failure ? status_first(check_journal(&claim->base), failure) : NULL;
}

static void close_segment(segment_writer *base) {
  directory_segment *segment = CONTAINER_OF(base, directory_segment, base);
  segment->claim->files->close(segment->claim->files, segment->file);
  free(segment);
}

// A sync of blocks that have been written before has no metadata to wait for.
static int write_zeroes(file_system *files, int file, uint64_t total) {
  uint8_t *zeroes = allocate_zeroed(ZEROES_BYTES, 1);
  int result = 0;
  for (uint64_t offset = 0; offset < total && !result; offset += ZEROES_BYTES) {
    size_t size = MIN_OF(ZEROES_BYTES, total - offset);
    result = files->write(files, file, offset, bytes_of(zeroes, size), NO_BYTES);
    if (!result) result = files->write_back(files, file, offset, size);
  }
  free(zeroes);
  return result;
}

static status *set_capacity(directory_segment *segment, uint64_t capacity, bool prewrite) {
  file_system *files = segment->claim->files;
  file_path path = open_segment_path(segment->claim, segment->index);
  TRY(file_status(files->allocate(files, segment->file, capacity), "extend", path.text));
  if (prewrite) TRY(file_status(write_zeroes(files, segment->file, capacity), "write", path.text));
  TRY(file_sync(files, segment->file, path.text));
  segment->base.capacity = capacity;
  return NULL;
}

static status *grow_segment(segment_writer *base, uint64_t capacity) {
  directory_segment *segment = CONTAINER_OF(base, directory_segment, base);
  return explain(segment->claim, set_capacity(segment, capacity, false));
}

static status *open_for_writing(directory_claim *claim, uint64_t index, open_mode mode,
                                directory_segment **out) {
  int file;
  TRY(file_open(claim->files, open_segment_path(claim, index).text, mode, &file));
  *out = NEW(directory_segment);
  **out = (directory_segment){.claim = claim, .index = index, .file = file};
  return NULL;
}

// Takes `segment` and `failure`, and hands the segment on once its name is durable.
static status *publish_segment(directory_segment *segment, status *failure, segment_writer **out) {
  directory_claim *claim = segment->claim;
  if (!failure) {
    failure = status_recode(directory_sync(claim->files, claim->folder.text), STATUS_UNAVAILABLE);
  }
  if (!failure) {
    *out = &segment->base;
    return NULL;
  }
  status_free(file_remove(claim->files, open_segment_path(claim, segment->index).text));
  close_segment(&segment->base);
  return failure;
}

static status *make_segment(directory_claim *claim, segment_plan plan, segment_writer **out) {
  directory_segment *segment;
  TRY(open_for_writing(claim, plan.index, OPEN_CREATE, &segment));
  return publish_segment(segment, set_capacity(segment, plan.capacity, plan.prewrite), out);
}

static status *create_segment(journal_claim *base, segment_plan plan, segment_writer **out) {
  return explain(claim_of(base), make_segment(claim_of(base), plan, out));
}

static status *rename_segment(directory_claim *claim, uint64_t old_index, uint64_t new_index,
                              segment_writer **out) {
  file_system *files = claim->files;
  file_path from = open_segment_path(claim, old_index), to = open_segment_path(claim, new_index);
  TRY(file_status(files->rename(files, from.text, to.text), "rename", from.text));
  directory_segment *segment;
  TRY(open_for_writing(claim, new_index, OPEN_WRITE, &segment));
  int64_t size = files->size(files, segment->file);
  segment->base.capacity = (uint64_t)size;
  return publish_segment(segment, file_status(size, "measure", to.text), out);
}

static status *recycle_segment(journal_claim *base, uint64_t old_index, uint64_t new_index,
                               segment_writer **out) {
  return explain(claim_of(base), rename_segment(claim_of(base), old_index, new_index, out));
}

static status *delete_segment(journal_claim *base, uint64_t index) {
  directory_claim *claim = claim_of(base);
  TRY(file_remove(claim->files, open_segment_path(claim, index).text));
  return explain(claim, directory_sync(claim->files, claim->folder.text));
}

static status *write_segment(segment_writer *base, uint64_t offset, bytes head, bytes body) {
  directory_segment *segment = CONTAINER_OF(base, directory_segment, base);
  directory_claim *claim = segment->claim;
  int result = claim->files->write(claim->files, segment->file, offset, head, body);
  if (result == 0) result = claim->files->sync(claim->files, segment->file);
  if (result == 0) return check_journal(&claim->base);
  // Even for want of space, which a copy-on-write file system can report here: part may be written.
  status *failure = file_status(result, "write", open_segment_path(claim, segment->index).text);
  return explain(claim, status_recode(failure, STATUS_OUTCOME_UNKNOWN));
}

static status *stage_journal(directory_claim *claim, const char *staged, const char *label,
                             segment_plan first, segment_writer **segment) {
  TRY(directory_make(claim->files, staged));
  TRY(directory_make(claim->files, claim->folder.text));
  TRY(file_create_empty(claim->files, PATH("%s/" LABEL_PREFIX "%s", staged, label)));
  TRY(make_segment(claim, first, segment));
  return directory_sync(claim->files, staged);
}

static status *install_journal(store *storage, const char *staged, const char *path) {
  directory_store *directory = directory_of(storage);
  // A journal's directory is never empty, so this replaces none.
  int result = directory->files->rename(directory->files, staged, path);
  TRY(file_status(result == -ENOTEMPTY ? -EEXIST : result, "create", path));
  TRY(directory_sync(directory->files, PATH("%s/journals", directory->root)));
  return directory_sync(directory->files, PATH("%s/staging", directory->root));
}

static status *create_journal(store *storage, const char *name, const char *label,
                              segment_plan first, journal_claim **claim_out,
                              segment_writer **segment_out) {
  directory_store *directory = directory_of(storage);
  uint64_t id = random_id();
  file_path staged = path_format("%s/staging/%016" PRIx64, directory->root, id);
  file_path path = journal_path(storage, name);
  directory_claim *claim = NEW(directory_claim);
  claim->base.storage = storage;
  claim->files = directory->files;
  claim->folder = path_format("%s/" OPEN_PREFIX "%016" PRIx64, staged.text, id);

  segment_writer *segment = NULL;
  status *failure = stage_journal(claim, staged.text, label, first, &segment);
  if (!failure) failure = install_journal(storage, staged.text, path.text);
  if (failure) {
    if (segment) close_segment(segment);
    status_free(file_remove_tree(claim->files, staged.text));
    free(claim);
    return failure;
  }
  claim->folder = path_format("%s/" OPEN_PREFIX "%016" PRIx64, path.text, id);
  *claim_out = &claim->base;
  *segment_out = segment;
  return NULL;
}

static void release_journal(journal_claim *base) {
  free(claim_of(base));
}

// ---- Everybody else's side

// `*rest` is what follows the prefix in the entry's name, for the caller to free, or NULL.
static status *find_entry(store *storage, const char *name, const char *prefix, char **rest) {
  *rest = NULL;
  string_list entries = {0};
  TRY(directory_list(directory_of(storage)->files, journal_path(storage, name).text, &entries));
  for (size_t i = 0; i < entries.count && !*rest; i++) {
    if (strncmp(entries.items[i], prefix, strlen(prefix)) == 0) {
      *rest = string_copy(entries.items[i] + strlen(prefix));
    }
  }
  string_list_free(&entries);
  return NULL;
}

// Succeeds too if somebody else renamed it first.
static status *rename_once(store *storage, const char *from, const char *to) {
  file_system *files = directory_of(storage)->files;
  int result = files->rename(files, from, to);
  return result == -ENOENT ? NULL : file_status(result, "rename", from);
}

static status *fence_journal(store *storage, const char *name) {
  directory_store *directory = directory_of(storage);
  file_path path = journal_path(storage, name);
  char *id;
  TRY(find_entry(storage, name, OPEN_PREFIX, &id));
  if (!id) return NULL;
  file_path open = path_format("%s/" OPEN_PREFIX "%s", path.text, id);
  free(id);
  // Its creator may have stopped short of making the name durable.
  TRY(directory_sync(directory->files, PATH("%s/journals", directory->root)));
  // Made durable with the label, before anything can depend on it.
  return rename_once(storage, open.text, PATH("%s/sealed", path.text));
}

static status *read_label(store *storage, const char *name, char **label) {
  file_path path = journal_path(storage, name);
  TRY(find_entry(storage, name, LABEL_PREFIX, label));
  status *failure = directory_sync(directory_of(storage)->files, path.text);
  if (failure) free(*label);
  if (failure || *label) return failure;
  return status_new(STATUS_DATA_LOSS, "the label of journal %s is missing", path.text);
}

static status *swap_label(store *storage, const char *name, const char *expected,
                          const char *label) {
  file_path path = journal_path(storage, name);
  return rename_once(storage, PATH("%s/" LABEL_PREFIX "%s", path.text, expected),
                     PATH("%s/" LABEL_PREFIX "%s", path.text, label));
}

static status *list_segments(store *storage, const char *name, segment_list *indexes) {
  string_list names = {0};
  TRY(directory_list(directory_of(storage)->files,
                     PATH("%s/sealed", journal_path(storage, name).text), &names));
  for (size_t i = 0; i < names.count; i++) {
    char *rest;
    uint64_t index = strtoull(names.items[i], &rest, 10);
    if (!*rest) ARRAY_PUSH(indexes, index);
  }
  string_list_free(&names);
  return NULL;
}

static status *open_segment(store *storage, const char *name, uint64_t index, blob **out) {
  return directory_open_for_reading(storage, sealed_segment_path(storage, name, index).text, out);
}

static status *harden_segment(store *storage, const char *name, uint64_t index, uint64_t offset,
                              bytes contents) {
  file_system *files = directory_of(storage)->files;
  file_path path = sealed_segment_path(storage, name, index);
  int file;
  TRY(file_open(files, path.text, OPEN_WRITE, &file));
  // If the writer's sync failed, the kernel may hold these pages as clean without having stored
  // them. Only writing them again makes a sync mean anything.
  status *failure =
      file_status(files->write(files, file, offset, contents, NO_BYTES), "write", path.text);
  if (!failure) failure = file_sync(files, file, path.text);
  files->close(files, file);
  return failure;
}

static status *list_journals(store *storage, string_list *names) {
  return directory_list_names(storage, "journals", names);
}

static status *delete_journal(store *storage, const char *name) {
  directory_store *directory = directory_of(storage);
  file_path trash = path_format("%s/trash", directory->root);
  TRY(rename_once(storage, journal_path(storage, name).text,
                  PATH("%s/%016" PRIx64, trash.text, random_id())));
  TRY(directory_sync(directory->files, trash.text));
  TRY(directory_sync(directory->files, PATH("%s/journals", directory->root)));
  // This also finishes what other deleters left undone.
  return directory_clear(directory->files, trash.text);
}

const journal_backend directory_journals = {
    .preallocates = true,
    .create = create_journal,
    .check = check_journal,
    .release = release_journal,
    .create_segment = create_segment,
    .recycle_segment = recycle_segment,
    .delete_segment = delete_segment,
    .grow_segment = grow_segment,
    .write_segment = write_segment,
    .close_segment = close_segment,
    .fence = fence_journal,
    .read_label = read_label,
    .swap_label = swap_label,
    .list_segments = list_segments,
    .open_segment = open_segment,
    .harden_segment = harden_segment,
    .list = list_journals,
    .remove = delete_journal,
};
