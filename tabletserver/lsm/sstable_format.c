#include "tabletserver/lsm/sstable_format.h"

#include "common/base/hash.h"

#define MAGIC LITERAL("stelesst")
enum { MIN_FAMILY_BYTES = 9, FOOTER_CHECKED_BYTES = SSTABLE_FOOTER_BYTES - sizeof(uint64_t) };

static uint64_t decode_up_to(decoder *in, uint64_t limit) {
  uint64_t value = decode_varint(in);
  if (value > limit) decoder_fail(in);
  return in->failed ? 0 : value;
}

static uint32_t decode_size(decoder *in) {
  return (uint32_t)decode_up_to(in, MAX_BLOCK_RAW_BYTES);
}

static void encode_shape(buffer *out, block_shape shape) {
  encode_varint(out, shape.raw_bytes);
  encode_varint(out, shape.row_count);
  encode_varint(out, shape.record_count);
}

static void decode_shape(decoder *in, block_shape *shape) {
  shape->raw_bytes = decode_size(in);
  shape->row_count = decode_size(in);
  shape->record_count = decode_size(in);
}

void frame_handle_encode(const frame_handle *handle, buffer *out) {
  encode_varint(out, handle->offset);
  encode_varint(out, handle->stored_bytes);
  encode_shape(out, handle->shape);
  if (handle->filter_bytes || handle->dictionary_bytes) {
    encode_varint(out, handle->filter_bytes);
    encode_varint(out, handle->dictionary_bytes);
  }
  // An index record may have the kind of a column delete, whose value has at least this size.
  while (out->size < sizeof(uint64_t)) encode_varint(out, 0);
}

bool frame_handle_decode(bytes stored, uint64_t limit, frame_handle *out) {
  decoder in = decoder_of(stored);
  out->offset = decode_up_to(&in, limit);
  out->stored_bytes = decode_size(&in);
  decode_shape(&in, &out->shape);
  out->filter_bytes = in.rest.size ? decode_size(&in) : 0;
  out->dictionary_bytes = in.rest.size ? decode_size(&in) : 0;
  return !in.failed && out->stored_bytes <= limit - out->offset && block_shape_is_sound(out->shape);
}

static void encode_family(buffer *out, const family_summary *held) {
  const uint64_t fields[] = {held->id,
                             held->cells,
                             held->column_deletes,
                             held->family_deletes,
                             held->raw_bytes,
                             (uint64_t)held->min_timestamp_us,
                             (uint64_t)held->max_timestamp_us,
                             held->sample_count};
  for (size_t i = 0; i < COUNT_OF(fields); i++) encode_varint(out, fields[i]);
  for (size_t i = 0; i < held->sample_count; i++) encode_varint(out, (uint64_t)held->samples_us[i]);
  encode_u8(out, held->has_one_column);
  if (held->has_one_column) encode_sized(out, held->qualifier);
}

static void decode_family(decoder *in, family_summary *held) {
  held->id = (uint32_t)decode_up_to(in, ROW_END_FAMILY - 1);
  held->cells = decode_varint(in);
  held->column_deletes = decode_varint(in);
  held->family_deletes = decode_varint(in);
  held->raw_bytes = decode_varint(in);
  held->min_timestamp_us = (int64_t)decode_up_to(in, INT64_MAX);
  held->max_timestamp_us = (int64_t)decode_up_to(in, INT64_MAX);
  held->sample_count = decode_up_to(in, MAX_TIMESTAMP_SAMPLES);
  for (size_t i = 0; i < held->sample_count; i++) {
    held->samples_us[i] = (int64_t)decode_up_to(in, INT64_MAX);
  }
  held->has_one_column = decode_up_to(in, 1);
  if (held->has_one_column) held->qualifier = decode_sized(in);
}

void sstable_summary_encode(const sstable_summary *summary, buffer *out) {
  encode_varint(out, summary->group_id);
  encode_u8(out, summary->in_memory);
  encode_u8(out, (uint8_t)summary->bloom);
  encode_u64(out, summary->settings);
  encode_u64(out, (uint64_t)summary->written_us);
  encode_u64(out, (uint64_t)summary->judged_us);
  encode_varint(out, summary->min_sequence);
  encode_varint(out, summary->max_sequence);
  encode_varint(out, summary->raw_bytes);
  encode_sized(out, summary->first_row);
  encode_sized(out, summary->last_row);
  encode_varint(out, summary->family_count);
  for (size_t i = 0; i < summary->family_count; i++) encode_family(out, &summary->families[i]);
  encode_shape(out, summary->root_shape);
}

bool sstable_summary_decode(decoder *in, arena *pool, sstable_summary *out) {
  out->group_id = (uint32_t)decode_up_to(in, UINT32_MAX);
  out->in_memory = decode_up_to(in, 1);
  out->bloom = (bloom_kind)decode_up_to(in, BLOOM_NONE);
  out->settings = decode_u64(in);
  out->written_us = (int64_t)(decode_u64(in) & INT64_MAX);
  out->judged_us = (int64_t)(decode_u64(in) & INT64_MAX);
  out->min_sequence = decode_varint(in);
  out->max_sequence = decode_varint(in);
  out->raw_bytes = decode_varint(in);
  out->first_row = decode_sized(in);
  out->last_row = decode_sized(in);
  out->family_count = decode_up_to(in, in->rest.size / MIN_FAMILY_BYTES);
  out->families = ARENA_NEW(pool, family_summary, out->family_count);
  for (size_t i = 0; i < out->family_count; i++) {
    decode_family(in, &out->families[i]);
    if (i > 0 && out->families[i].id <= out->families[i - 1].id) return false;
  }
  decode_shape(in, &out->root_shape);
  return !in->failed;
}

const family_summary *sstable_summary_family(const sstable_summary *summary, uint32_t id) {
  for (size_t low = 0, high = summary->family_count; low < high;) {
    size_t middle = low + (high - low) / 2;
    if (summary->families[middle].id == id) return &summary->families[middle];
    if (summary->families[middle].id < id) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return NULL;
}

static uint64_t hash_number(uint64_t number, uint64_t seed) {
  uint8_t stored[sizeof number];
  put_u64(stored, number);
  return hash_bytes_seeded(bytes_of(stored, sizeof stored), seed);
}

uint64_t gc_rule_hash(const gc_rule *rule, uint64_t seed) {
  uint64_t hash = hash_number((uint64_t)rule->child_count << 8 | rule->kind, seed);
  if (rule->kind == GC_MAX_VERSIONS) hash = hash_number(rule->max_versions, hash);
  if (rule->kind == GC_MAX_AGE) hash = hash_number((uint64_t)rule->max_age_us, hash);
  for (size_t i = 0; i < rule->child_count; i++) hash = gc_rule_hash(&rule->children[i], hash);
  return hash;
}

uint64_t sstable_settings_hash(const sstable_summary *summary, const schema *table) {
  const locality_group *group = schema_group(table, summary->group_id);
  uint64_t hash = 0;
  if (group) {
    hash = hash_number((uint64_t)group->block_bytes << 24 | group->compression << 16 |
                           group->bloom << 8 | group->in_memory,
                       hash);
  }
  for (size_t i = 0; i < summary->family_count; i++) {
    const family *held = schema_family(table, summary->families[i].id);
    hash = held ? gc_rule_hash(&held->gc, hash_number(held->group_id, hash))
                : hash_number(UINT64_MAX, hash);
  }
  return hash;
}

void sstable_footer_encode(const sstable_footer *footer, buffer *out) {
  size_t start = out->size;
  encode_u64(out, footer->salt);
  encode_u64(out, footer->root_offset);
  encode_u32(out, footer->root_raw_bytes);
  encode_u32(out, footer->version);
  buffer_append(out, MAGIC);
  encode_u64(out, hash_bytes(bytes_of(out->data + start, FOOTER_CHECKED_BYTES)));
}

bool sstable_footer_decode(const uint8_t stored[SSTABLE_FOOTER_BYTES], sstable_footer *out) {
  decoder in = decoder_of(bytes_of(stored, SSTABLE_FOOTER_BYTES));
  out->salt = decode_u64(&in);
  out->root_offset = decode_u64(&in);
  out->root_raw_bytes = decode_u32(&in);
  out->version = decode_u32(&in);
  return bytes_equal(decode_raw(&in, MAGIC.size), MAGIC) &&
         decode_u64(&in) == hash_bytes(bytes_of(stored, FOOTER_CHECKED_BYTES));
}
