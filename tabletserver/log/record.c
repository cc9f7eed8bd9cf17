#include "tabletserver/log/record.h"

enum { LOG_FORMAT_VERSION = 1, RECORD_OVERHEAD_BYTES = 128, ENTRY_OVERHEAD_BYTES = 48 };

size_t log_record_size_bound(const log_record *record) {
  size_t size = RECORD_OVERHEAD_BYTES + record->cells.size + record->write.row.size;
  for (size_t i = 0; i < record->write.count; i++) {
    const lsm_entry *entry = &record->write.entries[i];
    size += ENTRY_OVERHEAD_BYTES + entry->qualifier.size + entry->value.size;
  }
  return size;
}

static void encode_entry(buffer *out, const lsm_entry *entry) {
  encode_u8(out, (uint8_t)entry->kind);
  encode_varint(out, entry->family_id);
  if (entry->kind == ENTRY_DELETE_FAMILY) return;
  encode_sized(out, entry->qualifier);
  if (entry->kind == ENTRY_CELL) {
    encode_u64(out, (uint64_t)entry->timestamp_us);
    encode_sized(out, entry->value);
  } else {
    encode_u64(out, (uint64_t)entry->times.start_us);
    encode_u64(out, (uint64_t)entry->times.end_us);
  }
}

void log_record_append(buffer *batch, const log_record *record) {
  if (batch->size == 0) encode_u8(batch, LOG_FORMAT_VERSION);
  encode_u32(batch, 0);
  size_t start = batch->size;
  encode_u64(batch, record->tablet_id);
  encode_varint(batch, record->epoch);
  encode_varint(batch, record->write.first_sequence);
  encode_u64(batch, (uint64_t)record->server_time_us);
  encode_u64(batch, record->id.client);
  encode_varint(batch, record->id.sequence);
  encode_varint(batch, record->id.lowest_pending);
  encode_u8(batch, record->matched);
  encode_sized(batch, record->cells);
  encode_sized(batch, record->write.row);
  encode_varint(batch, record->write.count);
  for (size_t i = 0; i < record->write.count; i++) encode_entry(batch, &record->write.entries[i]);
  put_u32(batch->data + start - sizeof(uint32_t), (uint32_t)(batch->size - start));
}

status *log_batch_open(bytes batch, decoder *writes) {
  *writes = decoder_of(batch);
  unsigned version = decode_u8(writes);
  if (version == LOG_FORMAT_VERSION) return NULL;
  return status_new(STATUS_FAILED_PRECONDITION,
                    "the log has format version %u, and this Stele reads %d; run a newer one",
                    version, LOG_FORMAT_VERSION);
}

bool log_batch_next(decoder *writes, uint64_t *tablet_id, bytes *encoded) {
  if (writes->rest.size == 0) return false;
  *encoded = decode_raw(writes, decode_u32(writes));
  decoder head = decoder_of(*encoded);
  *tablet_id = decode_u64(&head);
  if (head.failed) decoder_fail(writes);
  return !writes->failed;
}

static int64_t decode_timestamp(decoder *in) {
  uint64_t value = decode_u64(in);
  if (value > INT64_MAX) decoder_fail(in);
  return (int64_t)value;
}

static void decode_entry(decoder *in, lsm_entry *entry) {
  entry->kind = decode_u8(in);
  entry->family_id = (uint32_t)decode_varint(in);
  if (entry->kind == ENTRY_DELETE_FAMILY) return;
  entry->qualifier = decode_sized(in);
  if (entry->kind == ENTRY_CELL) {
    entry->timestamp_us = decode_timestamp(in);
    entry->value = decode_sized(in);
  } else if (entry->kind == ENTRY_DELETE_COLUMN) {
    entry->times.start_us = decode_timestamp(in);
    entry->times.end_us = decode_timestamp(in);
  } else {
    decoder_fail(in);
  }
}

status *log_record_decode(bytes encoded, arena *pool, log_record *out) {
  decoder in = decoder_of(encoded);
  out->tablet_id = decode_u64(&in);
  out->epoch = decode_varint(&in);
  out->write.first_sequence = decode_varint(&in);
  out->server_time_us = decode_timestamp(&in);
  out->id.client = decode_u64(&in);
  out->id.sequence = decode_varint(&in);
  out->id.lowest_pending = decode_varint(&in);
  out->matched = decode_u8(&in);
  out->cells = decode_sized(&in);
  out->write.row = decode_sized(&in);
  uint64_t count = decode_varint(&in);
  if (count == 0 || count > in.rest.size / 2) decoder_fail(&in);

  out->write.count = in.failed ? 0 : count;
  lsm_entry *entries = ARENA_NEW(pool, lsm_entry, out->write.count);
  for (size_t i = 0; i < out->write.count; i++) decode_entry(&in, &entries[i]);
  out->write.entries = entries;
  if (in.failed || in.rest.size > 0) return status_new(STATUS_DATA_LOSS, "malformed write");
  return NULL;
}
