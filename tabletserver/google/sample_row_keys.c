// SampleRowKeys: the end of every tablet, and enough keys between to cut a table into even scans.
#include "client/core/admin.h"
#include "tabletserver/google/data_wire.h"
#include "tabletserver/google/methods.h"

enum { WANTED_SAMPLES = 1000 };
// A small table gives its split keys alone, as Google's tests expect.
#define MIN_INTERVAL_BYTES (16 * MIB)
// Larger than any tablet.
#define TABLET_ENDS_ONLY (GIB << 20)

static buffer pack_sample(bytes row, uint64_t offset) {
  DATA_TYPE(SampleRowKeysResponse) response = DATA_CONSTANT(SAMPLE_ROW_KEYS_RESPONSE__INIT);
  response.row_key = bytes_to_wire(row);
  response.offset_bytes = (int64_t)offset;
  buffer message = {0};
  message_pack(&message, &response.base);
  return message;
}

status *serve_sample_row_keys(blocking_call *job) {
  const SampleRowKeysRequest *request = job->request;
  row_range rows;
  TRY(sampled_range_from_wire(&job->pool, request, &rows));

  // The first round gives the size, from which the interval follows.
  call_limits limits = limits_of_rpc(job->call);
  key_sample *samples;
  size_t count;
  TRY(admin_sample_rows(job->routes, request->table_name, rows, TABLET_ENDS_ONLY, limits,
                        &job->pool, &samples, &count));
  uint64_t total_bytes = count > 0 ? samples[count - 1].offset : 0;
  if (total_bytes > MIN_INTERVAL_BYTES) {
    uint64_t interval_bytes = MAX_OF(total_bytes / WANTED_SAMPLES, MIN_INTERVAL_BYTES);
    TRY(admin_sample_rows(job->routes, request->table_name, rows, interval_bytes, limits,
                          &job->pool, &samples, &count));
  }

  // The last sample is the end key as the caller wrote it, be it open or closed.
  bytes end = request->row_range ? bytes_from_wire(request->row_range->end_key_open) : NO_BYTES;
  for (size_t i = 0; i + 1 < count && row_is_before_end(samples[i].row, end); i++) {
    rpc_send(job->call, pack_sample(samples[i].row, samples[i].offset));
  }
  job->reply = pack_sample(end, count > 0 ? samples[count - 1].offset : 0);
  return NULL;
}
