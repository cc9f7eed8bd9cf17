// One write in the commit log. A journal record is a batch of them.
//
//   batch  format version u8, then writes
//   write  size u32 (of the rest), tablet id u64, epoch varint, first sequence varint,
//          server time u64, client u64, client sequence varint, lowest pending varint,
//          matched u8, result cells sized, row sized, entry count varint, entries
//   entry  kind u8, family id varint, and then
//          for a cell: qualifier sized, timestamp u64, value sized
//          for a column delete: qualifier sized, start u64, end u64
//
// The journal checksums the batch.
#pragma once

#include "common/base/encoding.h"
#include "common/model/operation.h"
#include "tabletserver/lsm/entry.h"

typedef struct log_record {
  uint64_t tablet_id, epoch;
  int64_t server_time_us;
  lsm_write write;
  // What a retry of the write must be told.
  write_id id;
  bool matched;
  bytes cells;
} log_record;

// No less than what log_record_append adds.
size_t log_record_size_bound(const log_record *record);
// Starts the batch too, if it is empty.
void log_record_append(buffer *batch, const log_record *record);

// Gives a decoder over the batch's writes.
MUST_USE status *log_batch_open(bytes batch, decoder *writes);
// Steps over the next write without decoding it. False at the end, or with `writes->failed` set.
bool log_batch_next(decoder *writes, uint64_t *tablet_id, bytes *encoded);
// The record lives in `pool` and borrows from `encoded`.
MUST_USE status *log_record_decode(bytes encoded, arena *pool, log_record *out);
