// Writes to a few rows, and knows what they must hold. Each write stamps two locality groups, so
// that one applied in part shows; an increment goes with it, so that one applied twice shows.
#pragma once

#include "local_cluster.h"

enum { LEDGER_ROWS = 8 };

// All zeroes but `table` is a new one.
typedef struct ledger {
  stele_table *table;
  uint64_t stamps[LEDGER_ROWS]; // 0 for a row that is deleted or was never written.
  uint64_t writes;
} ledger;

// Rows go by the names "c", "f", ... "x".
const char *ledger_row(size_t row);
// Goes on through the rows; every fifth write deletes one.
void ledger_write(ledger *book, size_t count);
void ledger_verify(const ledger *book);
