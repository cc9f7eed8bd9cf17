#include "tabletserver/tablet/tablet_set.h"

void tablet_set_add(tablet_set *set, tablet *added) {
  mutex_lock(&set->lock);
  INVARIANT(!map_put(&set->by_id, KEY_OF(added->id), added));
  mutex_unlock(&set->lock);
}

void tablet_set_remove(tablet_set *set, uint64_t id) {
  mutex_lock(&set->lock);
  tablet *removed = map_remove(&set->by_id, KEY_OF(id));
  if (set->by_id.count == 0) map_free(&set->by_id);
  mutex_unlock(&set->lock);
  if (!removed) return;
  tablet_discard(removed);
  tablet_leave(removed);
}

void tablet_set_clear(tablet_set *set) {
  tablet_list all = tablet_set_enter_all(set);
  for (size_t i = 0; i < all.count; i++) tablet_set_remove(set, all.items[i]->id);
  tablet_list_leave(&all);
}

tablet *tablet_set_enter(tablet_set *set, uint64_t id) {
  mutex_lock(&set->lock);
  tablet *found = map_get(&set->by_id, KEY_OF(id));
  if (found) tablet_enter(found);
  mutex_unlock(&set->lock);
  return found;
}

tablet_list tablet_set_enter_all(tablet_set *set) {
  tablet_list all = {0};
  mutex_lock(&set->lock);
  MAP_FOREACH (tablet, each, &set->by_id) ARRAY_PUSH(&all, tablet_enter(each));
  mutex_unlock(&set->lock);
  return all;
}

void tablet_list_leave(tablet_list *tablets) {
  for (size_t i = 0; i < tablets->count; i++) tablet_leave(tablets->items[i]);
  ARRAY_FREE(tablets);
}
