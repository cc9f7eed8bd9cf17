// A skip list for one writer and any number of readers, who take no lock. Nothing is ever removed.
//
// A node is a pointer to its lowest link. Its higher links lie before that and its contents after.
// A short list is a plain linked list, so that a row of a few cells pays for no tower.
#pragma once

#include "common/base/random.h"
#include "common/base/thread.h"

enum { SKIP_LEVELS = 12, SKIP_SHORT_LIST = 8 };

typedef struct skip_link {
  _Atomic(struct skip_link *) next;
} skip_link;

typedef struct skip_list {
  skip_link first;
  _Atomic(skip_link *) tower; // The highest of the links above `first`; NULL while short.
  atomic_uint tall_levels;    // How many of those are in use.
  uint32_t count;             // The writer's.
} skip_list;

typedef bool skip_is_before(const skip_link *node, const void *target);

// Where a search ended.
typedef struct skip_path {
  skip_link *before[SKIP_LEVELS]; // By level, the last node before the target, or NULL.
  skip_link *found;               // The first node that is not before it, or NULL.
  unsigned levels;
} skip_path;

static inline skip_link *skip_next(const skip_link *link) {
  return atomic_load_explicit(&link->next, memory_order_acquire);
}

// A NULL node is the head of the list.
static inline skip_link *skip_link_of(const skip_list *list, skip_link *node, unsigned level) {
  if (node) return node - level;
  if (level == 0) return (skip_link *)&list->first;
  return atomic_load_explicit(&list->tower, memory_order_acquire) + (SKIP_LEVELS - 1 - level);
}

// These are inlined so that `is_before` is too.
#define SKIP_SEARCH static inline __attribute__((always_inline)) skip_link *

SKIP_SEARCH skip_descend(const skip_list *list, skip_link *node, unsigned level,
                         skip_is_before *is_before, const void *target, skip_path *path) {
  for (skip_link *limit = NULL;; level--) {
    skip_link *next = skip_next(skip_link_of(list, node, level));
    while (next && next != limit && is_before(next, target)) {
      node = next;
      next = skip_next(node - level);
      if (level > 0) __builtin_prefetch(skip_next(node - level + 1));
    }
    limit = next;
    path->before[level] = node;
    if (level == 0) return path->found = next;
  }
}

SKIP_SEARCH skip_find(const skip_list *list, skip_is_before *is_before, const void *target,
                      skip_path *path) {
  path->levels = atomic_load_explicit(&list->tall_levels, memory_order_acquire) + 1;
  return skip_descend(list, NULL, path->levels - 1, is_before, target, path);
}

// The same, given the path of an earlier search of this list. It is quick if the target lies a
// little before that one's: the lists have no backward links, and this stands in for them.
SKIP_SEARCH skip_find_again(const skip_list *list, skip_is_before *is_before, const void *target,
                            skip_path *path) {
  bool is_ahead = path->found && is_before(path->found, target);
  for (unsigned level = 0; !is_ahead && level < path->levels; level++) {
    skip_link *node = path->before[level];
    if (!node || is_before(node, target)) {
      return skip_descend(list, node, level, is_before, target, path);
    }
  }
  return skip_find(list, is_before, target, path);
}

// The number of links that the list's next node should have.
static inline unsigned skip_choose_height(const skip_list *list, rng *source) {
  if (list->count < SKIP_SHORT_LIST) return 1;
  unsigned height = 1 + (unsigned)__builtin_ctzll(rng_next(source) | UINT64_C(1) << 63) / 2;
  return MIN_OF(height, SKIP_LEVELS);
}

static inline bool skip_needs_tower(const skip_list *list, unsigned height) {
  return height > 1 && !atomic_load_explicit(&list->tower, memory_order_relaxed);
}

// Shows a finished node to readers. If it has several links, the list must have its tower.
static inline void skip_insert(skip_list *list, const skip_path *path, skip_link *node,
                               unsigned height) {
  for (unsigned level = 0; level < height; level++) {
    skip_link *link = skip_link_of(list, level < path->levels ? path->before[level] : NULL, level);
    // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): the higher links lie before the node.
    atomic_store_explicit(&(node - level)->next, skip_next(link), memory_order_relaxed);
    atomic_store_explicit(&link->next, node, memory_order_release);
  }
  if (height > path->levels) {
    atomic_store_explicit(&list->tall_levels, height - 1, memory_order_release);
  }
  list->count++;
}
