// The messages of the shared stream.
#pragma once

#include "common/base/encoding.h"
#include "common/model/operation.h"

#define EXECUTE_METHOD "/stele.v1.Data/Execute"

// Each appends a message of one element; appending more makes a longer message. The operation must
// have passed read_request_validate or write_request_validate.
void operation_encode(buffer *out, uint64_t tag, const operation *request);
void result_encode(buffer *out, uint64_t tag, const status *failure,
                   const operation_result *result);

// The next element of an Operations or Results message. False at the end, and with `in->failed`
// set if the message is malformed.
bool stream_next_element(decoder *in, bytes *element);

// What these decode lives in `pool` or borrows from `element`. `*tag` is 0, which no operation
// uses, if the element is too malformed to tell. A decoded request has been validated.
MUST_USE status *operation_decode(arena *pool, bytes element, uint64_t *tag, operation *out);
// Returns the operation's own failure, or why the element is malformed.
MUST_USE status *result_decode(arena *pool, bytes element, uint64_t *tag, operation_result *out);
