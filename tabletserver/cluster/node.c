#include "tabletserver/cluster/node.h"

char *node_master_address(node *self) {
  mutex_lock(&self->lock);
  char *address = self->master_address ? string_copy(self->master_address) : NULL;
  mutex_unlock(&self->lock);
  return address;
}

static void replace(node *self, char **field, const char *value) {
  mutex_lock(&self->lock);
  free(*field);
  *field = value ? string_copy(value) : NULL;
  mutex_unlock(&self->lock);
}

void node_set_master_address(node *self, const char *address) {
  replace(self, &self->master_address, address);
}

void node_set_name(node *self, const char *name) {
  replace(self, &self->name, name);
}

status *node_list_held_files(node *self, const char *name, string_list *files) {
  // First: the list counts only if the incarnation was still there afterwards.
  lsm_engine_list_held_files(self->engine, files);
  mutex_lock(&self->lock);
  bool present = self->name && strcmp(self->name, name) == 0;
  for (size_t i = 0; present && i < self->uncommitted_results.count; i++) {
    ARRAY_PUSH(files, string_copy(self->uncommitted_results.items[i]));
  }
  mutex_unlock(&self->lock);
  if (!present) return status_new(STATUS_ABORTED, "that incarnation of the server has ended");
  return NULL;
}
