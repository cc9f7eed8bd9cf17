#include "tests/support/simulated_media.h"

enum { SECTOR_BYTES = 512 };

static media_node *new_node(media *disk, bool is_directory) {
  media_node *node = NEW(media_node);
  node->is_directory = is_directory;
  ARRAY_PUSH(&disk->nodes, node);
  return node;
}

void media_init(media *disk, uint64_t seed) {
  *disk = (media){.random = {seed}, .free_bytes = UINT64_MAX / 2};
  disk->root = new_node(disk, true);
}

static void free_contents(media_node *node) {
  buffer_free(&node->contents);
  buffer_free(&node->durable_contents);
  buffer_free(&node->dirty_sectors);
}

void media_free(media *disk) {
  for (size_t i = 0; i < disk->nodes.count; i++) {
    free_contents(disk->nodes.items[i]);
    map_free(&disk->nodes.items[i]->children);
    free(disk->nodes.items[i]);
  }
  ARRAY_FREE(&disk->nodes);
  ARRAY_FREE(&disk->unsynced_moves);
  string_list_free(&disk->names);
}

// ---- Names

bool media_locate(media *disk, const char *path, media_place *place) {
  *place = (media_place){disk->root, path + strspn(path, "/")};
  for (const char *slash; (slash = strchr(place->name, '/'));) {
    bytes name = bytes_of(place->name, (size_t)(slash - place->name));
    *place = (media_place){map_get(&place->parent->children, name), slash + 1};
    if (!place->parent || !place->parent->is_directory) return false;
  }
  return true;
}

media_node *media_find(media *disk, const char *path) {
  media_place place;
  if (!media_locate(disk, path, &place)) return NULL;
  if (!place.name[0]) return place.parent;
  return map_get(&place.parent->children, bytes_of_string(place.name));
}

bool media_path(const media *disk, const media_node *node, buffer *path) {
  if (node == disk->root) return true;
  if (!node->place.parent || !media_path(disk, node->place.parent, path)) return false;
  buffer_printf(path, "/%s", node->place.name);
  return true;
}

// A file's space comes back as soon as it is gone, but its bytes are kept while a power cut could
// bring it back.
static void release_if_gone(media_node *node) {
  if (node->place.parent || node->durable_place.parent || node->unsynced_moves) return;
  if (!node->usage.descriptors) free_contents(node);
}

void media_move_node(media *disk, media_node *node, media_place to) {
  media_node *from = node->place.parent;
  if (from) map_remove(&from->children, bytes_of_string(node->place.name));
  if (to.parent) {
    ARRAY_PUSH(&disk->names, string_copy(to.name));
    to.name = disk->names.items[disk->names.count - 1];
    map_put(&to.parent->children, bytes_of_string(to.name), node);
  } else if (!node->usage.descriptors) {
    disk->free_bytes += node->contents.size;
  }
  node->place = to;
  node->unsynced_moves++;
  ARRAY_PUSH(&disk->unsynced_moves, (media_move){node, from, to, ++disk->sequence});
}

media_node *media_create(media *disk, media_place place, bool is_directory) {
  media_node *node = new_node(disk, is_directory);
  media_move_node(disk, node, place);
  return node;
}

void media_drop_descriptor(media *disk, media_node *file) {
  if (--file->usage.descriptors == 0 && !file->place.parent) {
    disk->free_bytes += file->contents.size;
  }
  release_if_gone(file);
}

static void make_durable(const media_move *move) {
  move->node->durable_place = move->to;
  move->node->durable_since = move->sequence;
}

void media_sync_directory(media *disk, media_node *directory) {
  media_move *moves = disk->unsynced_moves.items;
  size_t count = disk->unsynced_moves.count, kept = 0;
  for (size_t i = 0; i < count; i++) {
    if (moves[i].from == directory || moves[i].to.parent == directory) make_durable(&moves[i]);
  }
  for (size_t i = 0; i < count; i++) {
    media_node *node = moves[i].node;
    if (moves[i].sequence > node->durable_since) {
      moves[kept++] = moves[i];
    } else {
      node->unsynced_moves--;
      release_if_gone(node);
    }
  }
  disk->unsynced_moves.count = kept;
}

// ---- Contents

static void extend_with_zeroes(buffer *contents, size_t size) {
  if (size <= contents->size) return;
  size_t extra = size - contents->size;
  memset(buffer_extend(contents, extra), 0, extra);
}

bool media_extend(media *disk, media_node *file, uint64_t size) {
  if (size <= file->contents.size) return true;
  if (size - file->contents.size > disk->free_bytes) return false;
  disk->free_bytes -= size - file->contents.size;
  extend_with_zeroes(&file->contents, size);
  return true;
}

bool media_write(media *disk, media_node *file, uint64_t offset, bytes data) {
  if (!data.size) return true;
  if (!media_extend(disk, file, offset + data.size)) return false;
  bytes_put(file->contents.data + offset, data);
  size_t first = offset / SECTOR_BYTES, end = (offset + data.size - 1) / SECTOR_BYTES + 1;
  extend_with_zeroes(&file->dirty_sectors, end);
  memset(file->dirty_sectors.data + first, 1, end - first);
  file->usage.bytes_written += data.size;
  return true;
}

// The extremes are as likely to find a bug as any mixture, and would never come up by chance.
static double random_share(media *disk) {
  static const double shares[] = {0, 0.5, 0.9, 1};
  return shares[rng_below(&disk->random, COUNT_OF(shares))];
}

static void store_dirty_sectors(media *disk, media_node *file, double share) {
  buffer *dirty = &file->dirty_sectors, *durable = &file->durable_contents;
  const uint8_t *flag = dirty->size ? memchr(dirty->data, 1, dirty->size) : NULL;
  for (size_t i = flag ? (size_t)(flag - dirty->data) : dirty->size; i < dirty->size; i++) {
    size_t offset = i * SECTOR_BYTES;
    if (!dirty->data[i] || offset >= durable->size) continue;
    if (share < 1 && rng_fraction(&disk->random) >= share) continue;
    memcpy(durable->data + offset, file->contents.data + offset,
           MIN_OF(SECTOR_BYTES, durable->size - offset));
  }
  dirty->size = 0;
}

void media_sync(media *disk, media_node *file, bool succeeds) {
  extend_with_zeroes(&file->durable_contents, file->contents.size);
  store_dirty_sectors(disk, file, succeeds ? 1 : random_share(disk));
  file->usage.syncs++;
}

// ---- Power cuts

static void forget_contents(media *disk, media_node *file) {
  size_t unsynced = file->contents.size - file->durable_contents.size;
  size_t kept = (size_t)((double)unsynced * random_share(disk));
  extend_with_zeroes(&file->durable_contents, file->durable_contents.size + kept);
  store_dirty_sectors(disk, file, random_share(disk));
  buffer_assign(&file->contents, buffer_bytes(&file->durable_contents));
}

static void restore_name(media_node *node) {
  node->place = node->durable_place;
  if (!node->place.parent) return;
  map *siblings = &node->place.parent->children;
  media_node *rival = map_get(siblings, bytes_of_string(node->place.name));
  media_node *loser = rival && rival->durable_since > node->durable_since ? node : rival;
  if (loser != node) map_put(siblings, bytes_of_string(node->place.name), node);
  if (loser) loser->place = loser->durable_place = (media_place){0};
}

void media_cut_power(media *disk) {
  double share = random_share(disk);
  for (size_t i = 0; i < disk->unsynced_moves.count; i++) {
    if (rng_fraction(&disk->random) < share) make_durable(&disk->unsynced_moves.items[i]);
  }
  disk->unsynced_moves.count = 0;
  for (size_t i = 0; i < disk->nodes.count; i++) {
    media_node *node = disk->nodes.items[i];
    node->unsynced_moves = 0;
    map_free(&node->children);
    node->children = (map){0};
    if (node->contents.size) forget_contents(disk, node);
  }
  for (size_t i = 0; i < disk->nodes.count; i++) restore_name(disk->nodes.items[i]);
  for (size_t i = 0; i < disk->nodes.count; i++) release_if_gone(disk->nodes.items[i]);
}
