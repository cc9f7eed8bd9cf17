// The entry point of every unit test program.
#include "tests/support/testing.h"

#include <stdio.h>
#include <stdlib.h>

enum { HANG_TIMEOUT_SECONDS = 300 };

int main(int argc, char **argv) {
  (void)argc;
  printf("STELE_SEED=%llu\n", (unsigned long long)test_seed());
  fflush(stdout);

  TCase *tests = tcase_create("tests");
  tcase_set_timeout(tests, HANG_TIMEOUT_SECONDS);
  add_tests(tests);
  Suite *suite = suite_create(argv[0]);
  suite_add_tcase(suite, tests);

  SRunner *runner = srunner_create(suite);
  srunner_run_all(runner, CK_ENV);
  int failed = srunner_ntests_failed(runner);
  srunner_free(runner);
  return failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
