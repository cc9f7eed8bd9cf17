#include "client/library/row.h"

#include "common/base/escape.h"

static stele_bytes copy_bytes(arena *pool, stele_bytes source) {
  return to_public(arena_copy(pool, from_public(source)));
}

static void own_cells(arena *pool, stele_cell *cells, size_t count) {
  stele_cell previous = {0};
  for (size_t i = 0; i < count; i++) {
    stele_cell original = cells[i];
    bool same_family = i > 0 && original.family.data == previous.family.data &&
                       original.family.size == previous.family.size;
    cells[i].family = same_family ? cells[i - 1].family : copy_bytes(pool, original.family);
    cells[i].qualifier = copy_bytes(pool, original.qualifier);
    cells[i].value = copy_bytes(pool, original.value);
    cells[i].label = copy_bytes(pool, original.label);
    previous = original;
  }
}

size_t row_copy_bytes(const stele_row *row) {
  size_t size = row->key.size + ARENA_ALIGNMENT;
  for (size_t i = 0; i < row->cell_count; i++) {
    const stele_cell *one = &row->cells[i];
    size += sizeof *one + 4 * ARENA_ALIGNMENT + one->family.size + one->qualifier.size +
            one->value.size + one->label.size;
  }
  return size;
}

stele_row row_copy(arena *pool, const stele_row *row) {
  stele_cell *cells = arena_allocate(pool, row->cell_count * sizeof *cells);
  bytes_put(cells, bytes_of(row->cells, row->cell_count * sizeof *cells));
  own_cells(pool, cells, row->cell_count);
  stele_row copy = *row;
  copy.key = copy_bytes(pool, row->key);
  copy.cells = cells;
  return copy;
}

stele_row *stele_row_copy(const stele_row *row) {
  stele_row *copy = result_new(sizeof *copy, row_copy_bytes(row));
  *copy = row_copy(result_pool(copy), row);
  return copy;
}

const stele_cell *stele_row_find(const stele_row *row, const char *family, stele_bytes qualifier) {
  bytes name = bytes_of_string(family);
  for (size_t i = 0; i < row->cell_count; i++) {
    const stele_cell *one = &row->cells[i];
    if (bytes_equal(from_public(one->qualifier), from_public(qualifier)) &&
        bytes_equal(from_public(one->family), name)) {
      return one;
    }
  }
  return NULL;
}

bool stele_cell_int64(const stele_cell *number, int64_t *value) {
  if (!number || number->value.size != sizeof *value) return false;
  *value = (int64_t)load_big_u64(number->value.data);
  return true;
}

void row_assembler_feed(row_assembler *assembler, const page *fetched) {
  assembler->block = cell_block_read(fetched->cells);
  assembler->restarting = fetched->restarts_row && assembler->in_row;
}

static const stele_row *yield(row_assembler *assembler, bool continues) {
  assembler->in_row = continues;
  assembler->row = (stele_row){assembler->row.key, assembler->cells.items, assembler->cells.count,
                               continues, assembler->restarting};
  assembler->cells.count = assembler->kept_cells = 0;
  assembler->restarting = false;
  return &assembler->row;
}

// The page ends inside a row.
static status *keep_unfinished(row_assembler *assembler) {
  if (assembler->kept.heap_bytes == 0)
    assembler->row.key = copy_bytes(&assembler->kept, assembler->row.key);
  if (assembler->in_parts) return NULL;
  own_cells(&assembler->kept, assembler->cells.items + assembler->kept_cells,
            assembler->cells.count - assembler->kept_cells);
  assembler->kept_cells = assembler->cells.count;
  if (assembler->kept.heap_bytes + assembler->kept_cells * sizeof(stele_cell) <=
      STELE_MAX_ROW_BYTES) {
    return NULL;
  }
  return status_new(STATUS_RESOURCE_EXHAUSTED,
                    "row \"%s\" has more than %zu bytes: filter it, or scan it in parts",
                    PRINTABLE(from_public(assembler->row.key)), STELE_MAX_ROW_BYTES);
}

status *row_assembler_next(row_assembler *assembler, const stele_row **row) {
  *row = NULL;
  if (assembler->restarting) {
    assembler->cells.count = 0;
    const stele_row *notice = yield(assembler, false);
    if (assembler->in_parts) *row = notice;
    if (*row) return NULL;
  }
  if (!assembler->in_row && assembler->kept.heap_bytes) arena_free(&assembler->kept);

  while (cell_block_next(&assembler->block)) {
    const cell *next = &assembler->block.current;
    if (!assembler->in_row) assembler->row.key = to_public(next->row);
    assembler->in_row = true;
    ARRAY_PUSH(&assembler->cells,
               (stele_cell){to_public(next->family), to_public(next->qualifier), next->timestamp_us,
                            to_public(next->value), to_public(next->label)});
    if (assembler->block.ends_row) {
      *row = yield(assembler, false);
      return NULL;
    }
  }
  TRY(cell_block_finish(&assembler->block));
  if (assembler->cells.count == assembler->kept_cells) return NULL;
  TRY(keep_unfinished(assembler));
  if (assembler->in_parts) *row = yield(assembler, true);
  return NULL;
}

void row_assembler_free(row_assembler *assembler) {
  ARRAY_FREE(&assembler->cells);
  arena_free(&assembler->kept);
}
