// Clients that race on a few rows with reads, writes, increments, conditional writes and deletes,
// and record what they saw for tests/chaos/checker to judge.
#pragma once

#include "tests/chaos/load/run.h"

#include <stdio.h>

typedef struct registers registers;

// Makes the table, and appends to `history` until the run stops.
registers *registers_start(chaos_run *run, FILE *history);
uint64_t registers_operation_count(const registers *self);
void registers_join(registers *self);
// Records a last read of every row that was ever used, and frees.
void registers_finish(registers *self);
