#include "common/rpc/relay.h"

void rpc_relay_reply(void *context, status *failure, bytes reply) {
  if (status_is(failure, STATUS_CANCELLED)) failure = status_recode(failure, STATUS_UNAVAILABLE);
  if (failure) {
    rpc_finish(context, failure);
    return;
  }
  buffer copy = {0};
  buffer_append(&copy, reply);
  rpc_reply_bytes(context, copy);
}
