// A treap: a search tree by timestamp, and a heap by random priority.
#include "tabletserver/row/version_set.h"

static uint32_t count_of(const version *tree) {
  return tree ? tree->count : 0;
}

static version *recounted(version *tree) {
  tree->count = count_of(tree->older) + 1 + count_of(tree->newer);
  return tree;
}

// `*older` gets the versions below `timestamp_us`.
static void split(version *tree, int64_t timestamp_us, version **older, version **rest) {
  if (!tree) {
    *older = *rest = NULL;
  } else if (tree->timestamp_us < timestamp_us) {
    split(tree->newer, timestamp_us, &tree->newer, rest);
    *older = recounted(tree);
  } else {
    split(tree->older, timestamp_us, older, &tree->older);
    *rest = recounted(tree);
  }
}

static version *join(version *older, version *newer) {
  if (!older || !newer) return older ? older : newer;
  if (older->priority > newer->priority) {
    older->newer = join(older->newer, newer);
    return recounted(older);
  }
  newer->older = join(older, newer->older);
  return recounted(newer);
}

size_t version_set_count(const version_set *versions) {
  return count_of(versions->root);
}

version *version_set_find(const version_set *versions, int64_t timestamp_us) {
  version *at = versions->root;
  while (at && at->timestamp_us != timestamp_us) {
    at = timestamp_us < at->timestamp_us ? at->older : at->newer;
  }
  return at;
}

version *version_set_oldest(const version_set *versions) {
  version *at = versions->root;
  while (at && at->older) at = at->older;
  return at;
}

version *version_set_add(version_set *versions, int64_t timestamp_us) {
  version *added = version_set_find(versions, timestamp_us), *older, *newer;
  if (added) return added;
  added = arena_allocate(versions->pool, sizeof *added);
  *added =
      (version){timestamp_us, .priority = (uint32_t)rng_next(&versions->priorities), .count = 1};
  split(versions->root, timestamp_us, &older, &newer);
  versions->root = join(join(older, added), newer);
  return added;
}

void version_set_remove(version_set *versions, time_range times) {
  version *older, *rest, *newer = NULL;
  split(versions->root, times.start_us, &older, &rest);
  if (times.end_us != 0) split(rest, times.end_us, &rest, &newer);
  versions->root = join(older, newer);
}
