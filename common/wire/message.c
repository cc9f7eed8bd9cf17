#include "common/wire/message.h"

#include "common/base/encoding.h"
#include "common/model/limits.h"

// The deepest envelopes are the four around a GC rule in a backup's catalog entry.
enum { MAX_ENVELOPES = 4, MAX_NESTING = MAX_GC_RULE_DEPTH + MAX_ENVELOPES };
static_assert(2 * MAX_FILTER_DEPTH <= MAX_GC_RULE_DEPTH, "a filter nests two messages a level");
// Two bytes on the wire can unpack to a struct of a hundred.
#define MAX_FIELDS ((size_t)4 << 20)

static status *malformed(const ProtobufCMessageDescriptor *descriptor, const char *why) {
  return status_new(STATUS_INVALID_ARGUMENT, "malformed %s message: %s", descriptor->short_name,
                    why);
}

static status *check_raw(const ProtobufCMessageDescriptor *descriptor, bytes encoded, int depth,
                         size_t *fields_left) {
  if (depth > MAX_NESTING) return malformed(descriptor, "it is nested too deeply");
  decoder in = decoder_of(encoded);
  while (in.rest.size > 0) {
    if ((*fields_left)-- == 0) return malformed(descriptor, "it has too many fields");
    uint64_t key = decode_varint(&in);
    unsigned type = key & 7;
    if (type == PROTOBUF_C_WIRE_TYPE_VARINT) {
      decode_varint(&in);
    } else if (type == PROTOBUF_C_WIRE_TYPE_64BIT || type == PROTOBUF_C_WIRE_TYPE_32BIT) {
      decode_raw(&in, type == PROTOBUF_C_WIRE_TYPE_64BIT ? 8 : 4);
    } else if (type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED) {
      bytes value = decode_sized(&in);
      const ProtobufCFieldDescriptor *field =
          protobuf_c_message_descriptor_get_field(descriptor, (uint32_t)(key >> 3));
      if (!field || value.size == 0) continue;
      if (field->type == PROTOBUF_C_TYPE_MESSAGE) {
        TRY(check_raw(field->descriptor, value, depth + 1, fields_left));
      } else if (field->type == PROTOBUF_C_TYPE_STRING && memchr(value.data, 0, value.size)) {
        return status_new(STATUS_INVALID_ARGUMENT, "%s must not contain a NUL byte", field->name);
      }
    } else {
      decoder_fail(&in);
    }
  }
  return in.failed ? malformed(descriptor, "it is cut short, or is not a protocol buffer") : NULL;
}

static void *allocate_in_arena(void *pool, size_t size) {
  return arena_allocate(pool, size);
}

static void leave_in_arena(void *pool, void *block) {
  (void)pool, (void)block;
}

static status *unpack(arena *pool, const ProtobufCMessageDescriptor *descriptor, bytes encoded,
                      size_t max_fields, void *out) {
  TRY(check_raw(descriptor, encoded, 0, &max_fields));
  ProtobufCAllocator allocator = {allocate_in_arena, leave_in_arena, pool};
  ProtobufCMessage *message =
      protobuf_c_message_unpack(descriptor, &allocator, encoded.size, encoded.data);
  memcpy(out, &message, sizeof(void *));
  return message ? NULL : malformed(descriptor, "a field has the wrong type");
}

status *message_unpack(arena *pool, const ProtobufCMessageDescriptor *descriptor, bytes encoded,
                       void *out) {
  return unpack(pool, descriptor, encoded, MAX_FIELDS, out);
}

status *message_unpack_own(arena *pool, const ProtobufCMessageDescriptor *descriptor, bytes encoded,
                           void *out) {
  return unpack(pool, descriptor, encoded, SIZE_MAX, out);
}

void message_pack(buffer *out, const ProtobufCMessage *message) {
  protobuf_c_message_pack(message, buffer_extend(out, protobuf_c_message_get_packed_size(message)));
}

status *message_copy(arena *pool, const ProtobufCMessage *original, void *out) {
  buffer packed = {0};
  message_pack(&packed, original);
  status *failure = message_unpack(pool, original->descriptor, buffer_bytes(&packed), out);
  buffer_free(&packed);
  return failure;
}

void *message_new(arena *pool, const ProtobufCMessageDescriptor *descriptor) {
  void *message = arena_allocate(pool, descriptor->sizeof_message);
  protobuf_c_message_init(descriptor, message);
  return message;
}

void *message_new_array(arena *pool, const ProtobufCMessageDescriptor *descriptor, size_t count) {
  void **messages = ARENA_NEW(pool, void *, count);
  for (size_t i = 0; i < count; i++) messages[i] = message_new(pool, descriptor);
  return messages;
}
