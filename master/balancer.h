// Proposes moves, at most one for each server at a time.
//
// The aims are ranked: load, size, the spread of each table, and the count of tablets. A move
// narrows a gap in one aim, and never opens one in an aim of higher rank. So while the load stays
// as it is, the moves come to an end.
#pragma once

#include "master/review.h"

bool balancer_should_shed(const review *self, const server_load *load, measure kind);
void balance_measure(review *self, measure kind);
void balance_tables(review *self);
