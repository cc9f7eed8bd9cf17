// The simulated disk's files and directories: what each is now, and what of it is durable. Not
// thread-safe.
#pragma once

#include "common/base/map.h"
#include "common/base/random.h"
#include "tests/support/simulated_disk.h"

typedef struct media_node media_node;

typedef struct media_place {
  media_node *parent; // NULL if it has no name.
  const char *name;
} media_place;

struct media_node {
  bool is_directory;
  media_place place, durable_place;
  uint64_t durable_since; // Orders nodes that claim one name.
  size_t unsynced_moves;
  map children;
  buffer contents, durable_contents;
  buffer dirty_sectors; // A flag each.
  disk_usage usage;     // Less `files` and `bytes`.
};

typedef struct media_move {
  media_node *node, *from;
  media_place to;
  uint64_t sequence;
} media_move;

typedef struct media {
  rng random;
  uint64_t free_bytes, sequence;
  media_node *root;
  ARRAY(media_node *) nodes;
  string_list names;
  ARRAY(media_move) unsynced_moves;
} media;

void media_init(media *disk, uint64_t seed);
void media_free(media *disk);

// Where `path` is or would be; the name points into it. False if its directory does not exist.
bool media_locate(media *disk, const char *path, media_place *place);
media_node *media_find(media *disk, const char *path);
// False if the node is not reachable from the root.
bool media_path(const media *disk, const media_node *node, buffer *path);

media_node *media_create(media *disk, media_place place, bool is_directory);
// To a place without a parent, it is a removal.
void media_move_node(media *disk, media_node *node, media_place to);
void media_drop_descriptor(media *disk, media_node *file);
// These two return false, and do nothing, if there is not enough space.
bool media_extend(media *disk, media_node *file, uint64_t size);
bool media_write(media *disk, media_node *file, uint64_t offset, bytes data);

void media_sync(media *disk, media_node *file, bool succeeds);
void media_sync_directory(media *disk, media_node *directory);
void media_cut_power(media *disk);
