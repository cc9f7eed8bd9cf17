#include "ledger.h"

enum { DELETE_PERIOD = 5, STAMP_BYTES = 600 };

const char *ledger_row(size_t row) {
  static const char *const names[LEDGER_ROWS] = {"c", "f", "i", "l", "o", "r", "u", "x"};
  return names[row];
}

static stele_bytes stamp_value(uint64_t stamp, uint8_t space[STAMP_BYTES]) {
  memset(space, (int)stamp, STAMP_BYTES);
  return (stele_bytes){space, STAMP_BYTES};
}

static int64_t add_to_counter(const ledger *book, int64_t amount) {
  int64_t total = 0;
  SUCCEEDS(
      stele_increment(book->table, stele_text("d"), "a", stele_text("n"), amount, NULL, &total));
  return total;
}

void ledger_write(ledger *book, size_t count) {
  for (size_t i = 0; i < count; i++) {
    uint64_t stamp = ++book->writes;
    size_t row = stamp * 3 % LEDGER_ROWS;
    stele_mutation *changes = stele_mutation_new(stele_text(ledger_row(row)));
    book->stamps[row] = stamp % DELETE_PERIOD ? stamp : 0;
    // With ever older timestamps, so that a lost delete leaves an old value on top.
    stele_mutation_delete_row(changes);
    uint8_t space[STAMP_BYTES];
    for (size_t half = 0; book->stamps[row] && half < 2; half++) {
      stele_mutation_set_at(changes, half ? "b" : "a", stele_text("q"), 1000000 - (int64_t)stamp,
                            stamp_value(stamp, space));
    }
    SUCCEEDS(stele_write(book->table, changes, NULL, NULL));
    stele_mutation_free(changes);
    ck_assert_int_eq(add_to_counter(book, 1), stamp);
  }
}

void ledger_verify(const ledger *book) {
  for (size_t row = 0; row < LEDGER_ROWS; row++) {
    stele_row *found = NULL;
    SUCCEEDS(stele_get(book->table, stele_text(ledger_row(row)), NULL, NULL, &found));
    ck_assert_uint_eq(found->cell_count, book->stamps[row] ? 2 : 0);
    uint8_t space[STAMP_BYTES];
    stamp_value(book->stamps[row], space);
    for (size_t i = 0; i < found->cell_count; i++) {
      stele_bytes value = found->cells[i].value;
      ASSERT_BYTES(bytes_of(value.data, value.size), bytes_of(space, STAMP_BYTES));
    }
    stele_free(found);
  }
  ck_assert_int_eq(add_to_counter(book, 0), book->writes);
}
