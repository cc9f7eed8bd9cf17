// The workloads, and the tables that they need.
#pragma once

#include "tests/bench/stele-bench/settings.h"

MUST_USE status *workload_check_name(const char *name);
// Prints a line for each.
void workloads_describe(void);
// Whether any of the chosen workloads needs a Stele server.
bool workloads_need_server(const bench_settings *settings);
// Runs the chosen workloads in order, and prints a line for each.
MUST_USE status *workloads_run(const bench_settings *settings);
