// The master's options in a server program.
#pragma once

#include "common/daemon/daemon.h"
#include "master/master.h"

master_options master_options_of(daemon_process *process);
