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

// The links that a new node goes after, by level.
typedef struct skip_path {
  skip_link *links[SKIP_LEVELS];
  unsigned levels;
} skip_path;

static inline skip_link *skip_next(const skip_link *link) {
  return atomic_load_explicit(&link->next, memory_order_acquire);
}

static inline skip_link *skip_head(const skip_list *list, unsigned level) {
  if (level == 0) return (skip_link *)&list->first;
  return atomic_load_explicit(&list->tower, memory_order_acquire) + (SKIP_LEVELS - 1 - level);
}

// Returns the first node that is not before `target`, and sets `*previous` to the last that is.
// Either may be NULL, and so may `path`.
static inline __attribute__((always_inline)) skip_link *
skip_find(const skip_list *list, skip_is_before *is_before, const void *target,
          skip_link **previous, skip_path *path) {
  unsigned level = atomic_load_explicit(&list->tall_levels, memory_order_acquire);
  if (path) path->levels = level + 1;
  skip_link *node = NULL, *limit = NULL;
  for (;; level--) {
    skip_link *link = node ? node - level : skip_head(list, level), *next;
    while ((next = skip_next(link)) && next != limit && is_before(next, target)) {
      node = next;
      link = node - level;
    }
    limit = next;
    if (path) path->links[level] = link;
    if (level == 0) break;
  }
  *previous = node;
  return limit;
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
    skip_link *link = level < path->levels ? path->links[level] : skip_head(list, level);
    atomic_store_explicit(&(node - level)->next, skip_next(link), memory_order_relaxed);
    atomic_store_explicit(&link->next, node, memory_order_release);
  }
  if (height > path->levels) {
    atomic_store_explicit(&list->tall_levels, height - 1, memory_order_release);
  }
  list->count++;
}
