#include "common/rpc/transport.h"

#define KEPT_JOIN_BYTES (2 * MIB)

void census_enter(call_census *census) {
  mutex_lock(&census->lock);
  census->live++;
  mutex_unlock(&census->lock);
}

void census_leave(call_census *census) {
  mutex_lock(&census->lock);
  if (--census->live == 0) condition_broadcast(&census->emptied);
  mutex_unlock(&census->lock);
}

void census_wait_until_empty(call_census *census) {
  mutex_lock(&census->lock);
  while (census->live > 0) condition_wait(&census->emptied, &census->lock);
  mutex_unlock(&census->lock);
}

bytes inbound_bytes(inbound *message) {
  if (!message->received) return NO_BYTES;
  const grpc_slice_buffer *slices = &message->received->data.raw.slice_buffer;
  if (slices->count == 1) return bytes_of_slice(&slices->slices[0]);

  message->joined.size = 0;
  uint8_t *at = buffer_extend(&message->joined, slices->length);
  for (size_t i = 0; i < slices->count; i++) at = bytes_put(at, bytes_of_slice(&slices->slices[i]));
  grpc_byte_buffer_destroy(message->received);
  message->received = NULL;
  return buffer_bytes(&message->joined);
}

void inbound_clear(inbound *message) {
  grpc_byte_buffer_destroy(message->received);
  message->received = NULL;
  if (message->joined.capacity > KEPT_JOIN_BYTES) buffer_free(&message->joined);
}

void inbound_free(inbound *message) {
  inbound_clear(message);
  buffer_free(&message->joined);
}

grpc_byte_buffer *outbound_from(buffer message) {
  grpc_slice slice =
      message.data ? grpc_slice_new(message.data, message.size, free) : grpc_empty_slice();
  grpc_byte_buffer *wrapped = grpc_raw_byte_buffer_create(&slice, 1);
  grpc_slice_unref(slice);
  return wrapped;
}
