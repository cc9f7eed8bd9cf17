// Giving a tablet up with nothing left in the log, so that its next owner replays nothing.
#pragma once

#include "tabletserver/tablet/tablet.h"

// Starts the release in the background. The committer ends it.
void tablet_release(tablet *self);
// Takes up a wanted release that had to wait for a load, or whose flush failed.
void tablet_continue_release(tablet *self);
