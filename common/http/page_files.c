#include "common/http/page_files.h"

#define EMBED(name, file)                                                                          \
  __asm__(".pushsection .rodata\n" #name "_start: .incbin \"" STELE_PAGE_DIRECTORY "/" file        \
          "\"\n" #name "_end:\n.popsection");                                                      \
  extern const uint8_t name##_start[] __attribute__((visibility("hidden"))),                       \
      name##_end[] __attribute__((visibility("hidden")))

EMBED(page, "index.html");
EMBED(icon, "icon.svg");
EMBED(style, "status.css");
EMBED(status_script, "status.js");
EMBED(heat_script, "heat.js");
EMBED(format_script, "format.js");

#define SCRIPT "text/javascript; charset=utf-8"

static const page_file files[] = {
    {"/", "text/html; charset=utf-8", page_start, page_end},
    {"/icon.svg", "image/svg+xml", icon_start, icon_end},
    {"/status.css", "text/css; charset=utf-8", style_start, style_end},
    {"/status.js", SCRIPT, status_script_start, status_script_end},
    {"/heat.js", SCRIPT, heat_script_start, heat_script_end},
    {"/format.js", SCRIPT, format_script_start, format_script_end},
};

const page_file *page_file_at(const char *path) {
  for (size_t i = 0; i < COUNT_OF(files); i++) {
    if (strcmp(files[i].path, path) == 0) return &files[i];
  }
  return NULL;
}
