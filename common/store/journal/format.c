#include "common/store/journal/format.h"

#include "common/base/encoding.h"
#include "common/base/hash.h"

enum { FORMAT_VERSION = 1, LABEL_BYTES = 25, CHECKSUM_BYTES = 8 };
static const char hex_digits[] = "0123456789abcdef";

char *journal_label_encode(journal_label label) {
  uint8_t raw[LABEL_BYTES];
  uint8_t *at = put_u64(put_u64(put_u8(raw, FORMAT_VERSION), label.salt), label.end);
  put_u64(at, hash_bytes(bytes_of(raw, LABEL_BYTES - CHECKSUM_BYTES)));
  char *text = allocate_zeroed(2 * LABEL_BYTES + 1, 1);
  for (size_t i = 0; i < LABEL_BYTES; i++) {
    text[2 * i] = hex_digits[raw[i] >> 4];
    text[2 * i + 1] = hex_digits[raw[i] & 15];
  }
  return text;
}

static bool label_decode(const char *text, journal_label *label) {
  size_t digits = strspn(text, hex_digits);
  if (digits != 2 * LABEL_BYTES || text[digits]) return false;
  uint8_t raw[LABEL_BYTES] = {0};
  for (size_t i = 0; i < digits; i++) {
    raw[i / 2] = (uint8_t)(raw[i / 2] << 4 | (strchr(hex_digits, text[i]) - hex_digits));
  }
  decoder in = decoder_of(bytes_of(raw, sizeof raw));
  uint8_t version = decode_u8(&in);
  label->salt = decode_u64(&in);
  label->end = decode_u64(&in);
  return version == FORMAT_VERSION &&
         decode_u64(&in) == hash_bytes(bytes_of(raw, LABEL_BYTES - CHECKSUM_BYTES));
}

status *journal_label_read(store *storage, const char *name, journal_label *label) {
  char *text;
  TRY(storage->backend->journals->read_label(storage, name, &text));
  bool valid = label_decode(text, label);
  free(text);
  if (valid) return NULL;
  return status_new(STATUS_DATA_LOSS, "the label of journal %s is damaged, or of a later format",
                    name);
}

uint64_t segment_key(uint64_t salt, uint64_t index) {
  uint8_t raw[sizeof index];
  put_u64(raw, index);
  return hash_bytes_seeded(bytes_of(raw, sizeof raw), salt);
}

// Never zero, so that a search passes quickly over unwritten space.
static uint32_t tag_of(uint64_t key) {
  return (uint32_t)key | 1;
}

static uint64_t header_checksum(const uint8_t *header, uint64_t key, uint64_t offset) {
  return hash_bytes_seeded(bytes_of(header, FRAME_HEADER_BYTES - CHECKSUM_BYTES), key + offset);
}

void frame_encode(const frame *header, uint64_t key, uint8_t out[FRAME_HEADER_BYTES]) {
  uint8_t *at = put_u32(put_u32(out, tag_of(key)), header->kind);
  at = put_u64(put_u64(put_u64(at, header->number), header->body_size), header->body_checksum);
  put_u64(at, header_checksum(out, key, header->offset));
}

static bool frame_decode(const uint8_t *at, uint64_t offset, uint64_t key, frame *header) {
  decoder in = decoder_of(bytes_of(at, FRAME_HEADER_BYTES));
  decode_u32(&in);
  uint32_t kind = decode_u32(&in);
  header->kind = (frame_kind)kind;
  header->offset = offset;
  header->number = decode_u64(&in);
  header->body_size = decode_u64(&in);
  header->body_checksum = decode_u64(&in);
  return decode_u64(&in) == header_checksum(at, key, offset) && kind >= FRAME_RECORD &&
         kind <= FRAME_CLOSE && (kind == FRAME_RECORD) == (header->body_size > 0) &&
         header->body_size <= MAX_RECORD_BYTES && header->number < NOT_SEALED - 1;
}

bool frame_find(bytes data, uint64_t offset, uint64_t key, frame *found) {
  uint32_t tag = tag_of(key);
  for (size_t at = 0; at + FRAME_HEADER_BYTES <= data.size; at += FRAME_ALIGNMENT) {
    if (load_u32(data.data + at) == tag && frame_decode(data.data + at, offset + at, key, found)) {
      return true;
    }
  }
  return false;
}
