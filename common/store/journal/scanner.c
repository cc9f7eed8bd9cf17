#include "common/store/journal/scanner.h"

#include "common/base/hash.h"

static int compare_indexes(const void *a, const void *b) {
  uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
  return (left > right) - (left < right);
}

status *scanner_open(scanner *scan, store *storage, const char *name, uint64_t salt) {
  *scan = (scanner){.storage = storage, .name = string_copy(name), .salt = salt};
  TRY(storage->backend->journals->list_segments(storage, name, &scan->indexes));
  if (!scan->indexes.count) {
    return status_new(STATUS_DATA_LOSS, "every segment of journal %s is missing", name);
  }
  qsort(scan->indexes.items, scan->indexes.count, sizeof *scan->indexes.items, compare_indexes);
  return NULL;
}

void scanner_close(scanner *scan) {
  blob_close(scan->segment);
  buffer_free(&scan->window);
  ARRAY_FREE(&scan->indexes);
  free(scan->name);
}

status *scanner_enter(scanner *scan, size_t position) {
  uint64_t index = scan->indexes.items[position];
  blob *segment;
  TRY(scan->storage->backend->journals->open_segment(scan->storage, scan->name, index, &segment));
  blob_close(scan->segment);
  scan->segment = segment;
  scan->position = position;
  scan->key = segment_key(scan->salt, index);
  scan->next_offset = scan->window_offset = scan->window.size = 0;
  return NULL;
}

// At least `size` bytes from `offset` on; none if the segment is too short.
static status *view(scanner *scan, uint64_t offset, size_t size, size_t read_ahead, bytes *out) {
  *out = NO_BYTES;
  uint64_t segment_size = blob_size(scan->segment);
  if (offset > segment_size || size > segment_size - offset) return NULL;
  buffer *window = &scan->window;
  uint64_t window_end = scan->window_offset + window->size;
  if (offset < scan->window_offset || offset + size > window_end) {
    size_t kept = offset >= scan->window_offset && offset < window_end ? window_end - offset : 0;
    if (kept) memmove(window->data, window->data + window->size - kept, kept);
    window->size = kept;
    scan->window_offset = offset;
    size_t more =
        MIN_OF(MAX_OF(size + FRAME_HEADER_BYTES, read_ahead), segment_size - offset) - kept;
    TRY(blob_read(scan->segment, offset + kept, more, buffer_reserve(window, more)));
    window->size += more;
  }
  size_t skipped = offset - scan->window_offset;
  *out = bytes_of(window->data + skipped, window->size - skipped);
  return NULL;
}

status *scanner_seek(scanner *scan, uint64_t number) {
  for (size_t position = scan->indexes.count - 1; position > 0; position--) {
    TRY(scanner_enter(scan, position));
    bytes start;
    TRY(view(scan, 0, FRAME_HEADER_BYTES, 0, &start));
    frame first;
    if (frame_find(start, 0, scan->key, &first) && first.number <= number) return NULL;
  }
  return scanner_enter(scan, 0);
}

status *scanner_next(scanner *scan, frame *header, bool *found) {
  for (;;) {
    bytes data;
    TRY(view(scan, scan->next_offset, FRAME_HEADER_BYTES, scan->storage->read_ahead_bytes, &data));
    *found = frame_find(data, scan->next_offset, scan->key, header);
    if (*found) scan->next_offset = header->offset + frame_bytes(header->body_size);
    if (*found || !data.size) return NULL;
    scan->next_offset += ((data.size - FRAME_HEADER_BYTES) / FRAME_ALIGNMENT + 1) * FRAME_ALIGNMENT;
  }
}

status *scanner_load(scanner *scan, const frame *header, bytes *whole) {
  size_t size = FRAME_HEADER_BYTES + header->body_size;
  bytes data;
  TRY(view(scan, header->offset, size, scan->storage->read_ahead_bytes, &data));
  bool intact = data.size && hash_bytes(bytes_of(data.data + FRAME_HEADER_BYTES,
                                                 header->body_size)) == header->body_checksum;
  *whole = intact ? bytes_of(data.data, size) : NO_BYTES;
  return NULL;
}
