// What gRPC costs by itself: its C core, the minimal stack, a thread a side, and no Stele code.
#pragma once

#include "tests/bench/stele-bench/meter.h"
#include "tests/bench/stele-bench/settings.h"

// As the first argument, followed by a reply size, makes this program the floor's server.
#define FLOOR_SERVER_ARGUMENT "serve-floor"

typedef enum floor_kind { FLOOR_CALLS, FLOOR_STREAM } floor_kind;

// Prints a line.
MUST_USE status *floor_run(floor_kind kind, const char *name, const bench_settings *settings,
                           meter *measured);
[[noreturn]] void floor_serve(size_t reply_bytes);
