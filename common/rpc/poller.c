#include "common/rpc/poller.h"

#include "common/rpc/stream.h"

#define KEPT_JOIN_BYTES (2 * MIB)

void *rpc_tag_arm(rpc_tag *tag, void (*complete)(rpc_tag *tag, bool ok)) {
  atomic_store_explicit(&tag->complete, complete, memory_order_release);
  return tag;
}

void rpc_start_batch(grpc_call *call, const grpc_op *ops, size_t count, rpc_tag *tag,
                     void (*complete)(rpc_tag *tag, bool ok)) {
  void *armed_tag = rpc_tag_arm(tag, complete);
  INVARIANT(grpc_call_start_batch(call, ops, count, armed_tag, NULL) == GRPC_CALL_OK);
}

static void poll_queue(void *queue) {
  gpr_timespec never = gpr_inf_future(GPR_CLOCK_MONOTONIC);
  for (;;) {
    grpc_event happened = grpc_completion_queue_next(queue, never, NULL);
    if (happened.type == GRPC_QUEUE_SHUTDOWN) return;
    rpc_tag *tag = happened.tag;
    rpc_gather_begin();
    atomic_load_explicit(&tag->complete, memory_order_acquire)(tag, happened.success);
    rpc_gather_end();
  }
}

void poller_start(poller *self) {
  self->queue = grpc_completion_queue_create_for_next(NULL);
  self->thread = thread_start("poller", poll_queue, self->queue);
}

void poller_stop(poller *self) {
  grpc_completion_queue_shutdown(self->queue);
  thread_join(self->thread);
  grpc_completion_queue_destroy(self->queue);
}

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
