// The tablets that a server owns, by id. All zeroes is empty. Thread-safe.
#pragma once

#include "tabletserver/tablet/tablet.h"

typedef struct tablet_set {
  mutex lock;
  map by_id;
} tablet_set;

// The set takes the caller's place as a user.
void tablet_set_add(tablet_set *set, tablet *added);
// Discards the tablet, if it is there.
void tablet_set_remove(tablet_set *set, uint64_t id);
void tablet_set_clear(tablet_set *set);

// The caller becomes a user. NULL if it is not there.
tablet *tablet_set_enter(tablet_set *set, uint64_t id);

typedef ARRAY(tablet *) tablet_list;

// The caller becomes a user of each.
tablet_list tablet_set_enter_all(tablet_set *set);
// Leaves each, and frees the list.
void tablet_list_leave(tablet_list *tablets);
