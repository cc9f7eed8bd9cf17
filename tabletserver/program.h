// The tablet server's options in a server program.
#pragma once

#include "common/daemon/daemon.h"
#include "tabletserver/tablet_server.h"

// The program chooses the allocator, and so brings `resident_bytes`.
tablet_server_options tablet_server_options_of(daemon_process *process,
                                               size_t (*resident_bytes)(size_t limit_bytes));
