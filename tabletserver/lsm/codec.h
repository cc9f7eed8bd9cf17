// Compression and checksums. Everything in an SSTable but its footer is stored as a frame:
//
//   payload, method u8 (0 none, 1 snappy, 2 zstd), checksum u64
//
// The checksum is XXH3 of the rest, seeded with the file's salt plus the frame's offset, so a sound
// frame from another place or another file does not pass.
#pragma once

#include "common/base/buffer.h"
#include "common/model/schema.h"

enum { FRAME_TRAILER_BYTES = 9 };

typedef struct ZSTD_DDict_s codec_dictionary;

// All zeroes is ready, with no dictionary.
typedef struct frame_encoder {
  struct ZSTD_CCtx_s *context;
  struct ZSTD_CDict_s *dictionary;
} frame_encoder;

// Appends a frame. Data that does not shrink enough is stored as it is.
void frame_compress(frame_encoder *encoder, compression method, bytes raw, uint64_t seed,
                    buffer *out);
// Appends to `dictionary` one that suits blocks like `sample`, and uses it for zstd from now on.
// Appends nothing if a dictionary would not pay.
void frame_encoder_train(frame_encoder *encoder, bytes sample, size_t block_bytes,
                         buffer *dictionary);
void frame_encoder_forget_dictionary(frame_encoder *encoder);
void frame_encoder_free(frame_encoder *encoder);

// Fills exactly `size` bytes. Returns NULL, or what is wrong with the frame.
const char *frame_decode(bytes frame, uint64_t seed, const codec_dictionary *dictionary,
                         uint8_t *raw, size_t size);

// Borrows nothing. NULL if `stored` is malformed.
codec_dictionary *codec_dictionary_new(bytes stored);
size_t codec_dictionary_bytes(const codec_dictionary *dictionary);
void codec_dictionary_free(codec_dictionary *dictionary);
