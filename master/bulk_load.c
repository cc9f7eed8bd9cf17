// Adds the files of a bulk load. Only tablet servers may ask, and each names the files that it has
// built and holds; tabletserver/service/load_service.c says why the collector cannot take them.
#include "common/wire/catalog_wire.h"
#include "common/wire/load_wire.h"
#include "master/methods.h"

static status *find_hull(const manifest *loaded, row_range *hull) {
  if (loaded->file_count == 0) return status_new(STATUS_INVALID_ARGUMENT, "the load has no files");
  *hull = loaded->files[0].range;
  for (size_t i = 0; i < loaded->file_count; i++) {
    const file_ref *file = &loaded->files[i];
    if (!file->range.end.size || row_range_is_empty(file->range) || file->sequence == 0 ||
        file->sequence > MAX_LOAD_PASSES) {
      return status_new(STATUS_INVALID_ARGUMENT, "a file of the load has a wrong range or pass");
    }
    if (bytes_compare(file->range.start, hull->start) < 0) hull->start = file->range.start;
    if (bytes_compare(file->range.end, hull->end) > 0) hull->end = file->range.end;
  }
  return NULL;
}

status *begin_add_files(leader *self, request *call) {
  const Stele__V1__AddFilesRequest *asked = call->message;
  if (catalog_remembers_request(self->state, asked->request_id)) return await_servers(call);
  const catalog_table *table = catalog_table_by_id(self->state, asked->table_id);
  if (!table) return status_new(STATUS_NOT_FOUND, "the table has been deleted meanwhile");
  intent_request wanted = {.kind = INTENT_ADD_FILES,
                           .request_id = asked->request_id,
                           .loaded = manifest_from_wire(&call->pool, asked->files),
                           .holder = asked->server};
  TRY(find_hull(&wanted.loaded, &wanted.rows));
  return submit_change(self, call, table->definition->name, wanted);
}
