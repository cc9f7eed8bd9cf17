#include "client/cli/session.h"

#include <locale.h>
#include <malloc.h>

int main(int argc, char **argv) {
  // Stele reads and writes UTF-8 in any locale; this is for the widths of characters.
  setlocale(LC_CTYPE, "C.UTF-8");
  // Transfers free and allocate large buffers all the time. Handing each back to the kernel, to be
  // faulted in again, would take a third of an export's time.
  mallopt(M_MMAP_THRESHOLD, 16 * MIB);
  mallopt(M_TRIM_THRESHOLD, 32 * MIB);
  session current = {0};
  int code = session_run(&current, (const char *const *)argv + 1, argc > 0 ? (size_t)argc - 1 : 0);
  session_close(&current);
  return code;
}
