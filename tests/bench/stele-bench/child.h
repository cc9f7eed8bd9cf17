// A server process that the benchmark starts, and ends.
#pragma once

#include "common/base/status.h"

#include <stdio.h>

#define READY_MARK " ready on "

typedef struct child {
  int pid;
  char *address;
  FILE *log;
} child;

// Runs arguments[0], a program beside this one, until it logs that it is ready.
MUST_USE status *child_start(const char *const *arguments, child *out);
void child_stop(child *started);
