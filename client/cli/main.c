#include "client/cli/session.h"

#include <locale.h>

int main(int argc, char **argv) {
  // Stele reads and writes UTF-8 in any locale; this is for the widths of characters.
  setlocale(LC_CTYPE, "C.UTF-8");
  session current = {0};
  int code = session_run(&current, (const char *const *)argv + 1, argc > 0 ? (size_t)argc - 1 : 0);
  session_close(&current);
  return code;
}
