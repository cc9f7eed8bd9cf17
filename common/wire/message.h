// Protocol buffers, packed and safely unpacked.
#pragma once

#include "common/base/arena.h"
#include "common/base/buffer.h"
#include "common/base/status.h"

#include <protobuf-c/protobuf-c.h>

// Unpacks into `pool`; `out` is the address of a pointer to the descriptor's struct. The raw bytes
// are checked first, since protobuf-c bounds neither nesting nor memory and cuts strings at a NUL.
// Failures are INVALID_ARGUMENT.
MUST_USE status *message_unpack(arena *pool, const ProtobufCMessageDescriptor *descriptor,
                                bytes encoded, void *out);
// The same with any number of fields, for what this program stored and so has to read back.
MUST_USE status *message_unpack_own(arena *pool, const ProtobufCMessageDescriptor *descriptor,
                                    bytes encoded, void *out);
// A deep copy in `pool`. It fails, as message_unpack would, for one that could not be read back.
MUST_USE status *message_copy(arena *pool, const ProtobufCMessage *original, void *out);
// Appends the encoding.
void message_pack(buffer *out, const ProtobufCMessage *message);

// `count` initialised messages, and the array of pointers to them that a repeated field takes.
NEVER_NULL void *message_new_array(arena *pool, const ProtobufCMessageDescriptor *descriptor,
                                   size_t count);
NEVER_NULL void *message_new(arena *pool, const ProtobufCMessageDescriptor *descriptor);

static inline bytes bytes_from_wire(ProtobufCBinaryData field) {
  return bytes_of(field.data, field.len);
}

// Borrows.
static inline ProtobufCBinaryData bytes_to_wire(bytes value) {
  return (ProtobufCBinaryData){value.size, (uint8_t *)value.data};
}
