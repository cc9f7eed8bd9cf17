// How a journal is laid out, in every kind of store.
//
// The label is the hexadecimal form of
//
//   u8 format version   u64 salt   u64 end (all ones until sealed)   u64 checksum of the rest
//
// A segment is a run of frames, each starting at a multiple of 8, and then anything at all: zeroes,
// a torn frame, or frames from before it was recycled. A frame is
//
//   u32 tag   u32 kind   u64 record number   u64 body size   u64 body checksum
//   u64 header checksum   body
//
// The tag and the header checksum depend on the salt and the segment's index, and the checksum on
// the frame's offset too. So a header is valid only where it was written, and nobody who cannot
// read the store can put one in a value.
//
// A frame is written only when all before it are durable. Any valid header therefore proves that
// the records before it were whole once, which is what tells damage from a torn tail.
#pragma once

#include "common/store/backend.h"

enum { FRAME_HEADER_BYTES = 40, FRAME_ALIGNMENT = 8 };
#define MAX_RECORD_BYTES GIB
#define NOT_SEALED UINT64_MAX

typedef struct journal_label {
  uint64_t salt;
  uint64_t end; // The number of records.
} journal_label;

// The caller frees the text.
char *journal_label_encode(journal_label label);
MUST_USE status *journal_label_read(store *storage, const char *name, journal_label *label);

// The last two have no body, and carry the number that the next record would have.
typedef enum frame_kind {
  FRAME_RECORD = 1,
  FRAME_ROLL = 2,  // The next segment exists, and the journal goes on there.
  FRAME_CLOSE = 3, // The writer stopped in good order.
} frame_kind;

typedef struct frame {
  frame_kind kind;
  uint64_t number, offset, body_size, body_checksum;
} frame;

static inline uint64_t frame_bytes(uint64_t body_size) {
  return FRAME_HEADER_BYTES + (body_size + FRAME_ALIGNMENT - 1) / FRAME_ALIGNMENT * FRAME_ALIGNMENT;
}

// What binds frames to one segment of one journal.
uint64_t segment_key(uint64_t salt, uint64_t index);
void frame_encode(const frame *header, uint64_t key, uint8_t out[FRAME_HEADER_BYTES]);
// Finds the first valid header that lies wholly in `data`, which is at `offset` in its segment.
bool frame_find(bytes data, uint64_t offset, uint64_t key, frame *found);
