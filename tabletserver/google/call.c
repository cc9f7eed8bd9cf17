#include "tabletserver/google/call.h"

// Nothing wakes a step whose caller has gone, so even a call with no deadline needs one.
#define MAX_STEP_US (10 * MINUTE_US)
#define MAX_REPLY_MARGIN_US (250 * MILLISECOND_US)

typedef struct missing_feature {
  const char *message;
  uint32_t field;
  const char *name;
} missing_feature;

// Only to give a better message than the field's number.
static const missing_feature MISSING_FEATURES[] = {
    {"ReadRowsRequest", 9, "authorized views"},
    {"ReadRowsRequest", 11, "materialized views"},
    {"SampleRowKeysRequest", 4, "authorized views"},
    {"SampleRowKeysRequest", 5, "materialized views"},
    {"MutateRowRequest", 6, "authorized views"},
    {"MutateRowsRequest", 5, "authorized views"},
    {"CheckAndMutateRowRequest", 9, "authorized views"},
    {"ReadModifyWriteRowRequest", 6, "authorized views"},
    {"Table", 8, "change streams"},
    {"Table", 13, "automated backups"},
    {"Table", 14, "tiered storage"},
    {"Table", 15, "row key schemas"},
    {"Aggregate", 5, "HyperLogLog++ aggregates"},
};

static status *refuse_field(const ProtobufCMessageDescriptor *type, uint32_t field) {
  for (size_t i = 0; i < COUNT_OF(MISSING_FEATURES); i++) {
    const missing_feature *feature = &MISSING_FEATURES[i];
    if (feature->field == field && strcmp(feature->message, type->short_name) == 0) {
      return status_new(STATUS_UNIMPLEMENTED, "Stele does not support %s", feature->name);
    }
  }
  return status_new(STATUS_UNIMPLEMENTED, "Stele does not support field %u of %s", field,
                    type->name);
}

// message_unpack has bounded the depth.
static status *refuse_unknown_fields(const ProtobufCMessage *message) {
  const ProtobufCMessageDescriptor *type = message->descriptor;
  if (message->n_unknown_fields > 0) return refuse_field(type, message->unknown_fields[0].tag);

  for (unsigned i = 0; i < type->n_fields; i++) {
    const ProtobufCFieldDescriptor *field = &type->fields[i];
    if (field->type != PROTOBUF_C_TYPE_MESSAGE) continue;
    const void *member = (const char *)message + field->offset;
    const void *quantifier = (const char *)message + field->quantifier_offset;
    ProtobufCMessage *const *children = member;
    size_t count;
    if (field->label == PROTOBUF_C_LABEL_REPEATED) {
      children = *(ProtobufCMessage * *const *)member;
      count = *(const size_t *)quantifier;
    } else if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) {
      count = *(const uint32_t *)quantifier == field->id;
    } else {
      count = *children != NULL;
    }
    for (size_t child = 0; child < count; child++) TRY(refuse_unknown_fields(children[child]));
  }
  return NULL;
}

status *request_unpack(arena *pool, const ProtobufCMessageDescriptor *type, bytes encoded,
                       void *out) {
  ProtobufCMessage *message;
  TRY(message_unpack(pool, type, encoded, &message));
  memcpy(out, &message, sizeof(void *));
  return refuse_unknown_fields(message);
}

call_limits limits_of_rpc(const rpc_call *call) {
  int64_t asked_us = rpc_deadline_us(call), latest_us = deadline_after(MAX_STEP_US);
  return (call_limits){.deadline_us = MIN_OF(asked_us, latest_us), .caller = rpc_caller(call)};
}

call_limits write_limits_of(const rpc_call *call) {
  call_limits limits = limits_of_rpc(call);
  int64_t margin_us = (limits.deadline_us - steady_time_us()) / 10;
  if (margin_us > 0) limits.deadline_us -= MIN_OF(margin_us, MAX_REPLY_MARGIN_US);
  return limits;
}

status_code public_code(const status *failure) {
  status_code code = status_code_of(failure);
  switch (code) {
    case STATUS_OUTCOME_UNKNOWN: // No client retries UNKNOWN.
      return STATUS_UNKNOWN;
    case STATUS_CANCELLED: // If the caller is still there, it is this server that is stopping.
    case STATUS_NOT_SERVING:
    case STATUS_FENCED:
    case STATUS_WOULD_BLOCK:
      return STATUS_UNAVAILABLE;
    default:
      return code;
  }
}

void call_finish(rpc_call *call, status *failure) {
  rpc_finish(call, failure ? status_recode(failure, public_code(failure)) : NULL);
}
