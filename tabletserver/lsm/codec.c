#include "tabletserver/lsm/codec.h"

#include "common/base/encoding.h"
#include "common/base/hash.h"

#include <snappy-c.h>
#include <zstd.h>
#define ZDICT_STATIC_LINKING_ONLY
#include <zdict.h>

enum { STORED_PLAIN, STORED_SNAPPY, STORED_ZSTD };
enum { ZSTD_LEVEL = 9, SAMPLE_BYTES_PER_DICTIONARY_BYTE = 64 };
#define MIN_DICTIONARY_BYTES (2 * KIB)
#define MAX_DICTIONARY_BYTES (256 * KIB)
#define TRAINING_PIECE_BYTES (8 * KIB)

// Both append the payload and return its size.
static size_t put_snappy(bytes raw, buffer *out) {
  size_t size = snappy_max_compressed_length(raw.size);
  char *payload = (char *)buffer_reserve(out, size);
  INVARIANT(snappy_compress((const char *)raw.data, raw.size, payload, &size) == SNAPPY_OK);
  return size;
}

static size_t put_zstd(frame_encoder *encoder, bytes raw, buffer *out) {
  if (!encoder->context) encoder->context = ZSTD_createCCtx();
  INVARIANT(encoder->context);
  size_t bound = ZSTD_compressBound(raw.size);
  uint8_t *payload = buffer_reserve(out, bound);
  size_t size =
      encoder->dictionary
          ? ZSTD_compress_usingCDict(encoder->context, payload, bound, raw.data, raw.size,
                                     encoder->dictionary)
          : ZSTD_compressCCtx(encoder->context, payload, bound, raw.data, raw.size, ZSTD_LEVEL);
  INVARIANT(!ZSTD_isError(size));
  return size;
}

void frame_compress(frame_encoder *encoder, compression method, bytes raw, uint64_t seed,
                    buffer *out) {
  size_t start = out->size, size = raw.size;
  if (method == COMPRESSION_SNAPPY) size = put_snappy(raw, out);
  if (method == COMPRESSION_ZSTD) size = put_zstd(encoder, raw, out);
  if (size < raw.size - raw.size / 16) {
    out->size += size;
    buffer_append_byte(out, method == COMPRESSION_ZSTD ? STORED_ZSTD : STORED_SNAPPY);
  } else {
    buffer_append(out, raw);
    buffer_append_byte(out, STORED_PLAIN);
  }
  encode_u64(out, hash_bytes_seeded(bytes_of(out->data + start, out->size - start), seed));
}

void frame_encoder_forget_dictionary(frame_encoder *encoder) {
  ZSTD_freeCDict(encoder->dictionary);
  encoder->dictionary = NULL;
}

void frame_encoder_train(frame_encoder *encoder, bytes sample, size_t block_bytes,
                         buffer *dictionary) {
  frame_encoder_forget_dictionary(encoder);
  size_t capacity = MIN_OF(sample.size / SAMPLE_BYTES_PER_DICTIONARY_BYTE, MAX_DICTIONARY_BYTES);
  if (capacity < MIN_DICTIONARY_BYTES || sample.size < 8 * block_bytes) return;

  size_t piece_count = sample.size / TRAINING_PIECE_BYTES;
  size_t *piece_sizes = allocate(piece_count * sizeof *piece_sizes);
  for (size_t i = 0; i < piece_count; i++) piece_sizes[i] = TRAINING_PIECE_BYTES;
  // Fixed parameters: the default trainer tries several, at several times the cost.
  ZDICT_fastCover_params_t parameters = {
      .k = 1024, .d = 8, .f = 20, .accel = 4, .zParams.compressionLevel = ZSTD_LEVEL};
  uint8_t *trained = buffer_reserve(dictionary, capacity);
  size_t size = ZDICT_trainFromBuffer_fastCover(trained, capacity, sample.data, piece_sizes,
                                                (unsigned)piece_count, parameters);
  free(piece_sizes);
  if (ZDICT_isError(size)) return;
  encoder->dictionary = ZSTD_createCDict(trained, size, ZSTD_LEVEL);
  if (encoder->dictionary) dictionary->size += size;
}

void frame_encoder_free(frame_encoder *encoder) {
  frame_encoder_forget_dictionary(encoder);
  ZSTD_freeCCtx(encoder->context);
  encoder->context = NULL;
}

// Making a context costs more than decoding a block, so each thread keeps one.
static pthread_key_t decoding_context_key;

static void free_decoding_context(void *context) {
  ZSTD_freeDCtx(context);
}

static void create_decoding_context_key(void) {
  INVARIANT(pthread_key_create(&decoding_context_key, free_decoding_context) == 0);
}

static ZSTD_DCtx *decoding_context(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, create_decoding_context_key);
  ZSTD_DCtx *context = pthread_getspecific(decoding_context_key);
  if (!context) {
    context = ZSTD_createDCtx();
    INVARIANT(context && pthread_setspecific(decoding_context_key, context) == 0);
  }
  return context;
}

static bool expand(uint8_t method, bytes payload, const codec_dictionary *dictionary, uint8_t *raw,
                   size_t size) {
  size_t expanded = size;
  switch (method) {
    case STORED_PLAIN:
      if (payload.size == size) bytes_put(raw, payload);
      return payload.size == size;
    case STORED_SNAPPY:
      return snappy_uncompress((const char *)payload.data, payload.size, (char *)raw, &expanded) ==
                 SNAPPY_OK &&
             expanded == size;
    case STORED_ZSTD:
      return ZSTD_decompress_usingDDict(decoding_context(), raw, size, payload.data, payload.size,
                                        dictionary) == size;
    default:
      return false;
  }
}

const char *frame_decode(bytes frame, uint64_t seed, const codec_dictionary *dictionary,
                         uint8_t *raw, size_t size) {
  if (frame.size < FRAME_TRAILER_BYTES) return "is cut short";
  bytes payload = bytes_of(frame.data, frame.size - FRAME_TRAILER_BYTES);
  if (hash_bytes_seeded(bytes_of(frame.data, payload.size + 1), seed) !=
      load_u64(frame.data + payload.size + 1)) {
    return "fails its checksum";
  }
  return expand(frame.data[payload.size], payload, dictionary, raw, size) ? NULL
                                                                          : "does not decompress";
}

codec_dictionary *codec_dictionary_new(bytes stored) {
  return ZSTD_createDDict(stored.data, stored.size);
}

size_t codec_dictionary_bytes(const codec_dictionary *dictionary) {
  return ZSTD_sizeof_DDict(dictionary);
}

void codec_dictionary_free(codec_dictionary *dictionary) {
  ZSTD_freeDDict(dictionary);
}
