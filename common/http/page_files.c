#include "common/http/page_files.h"

static const uint8_t page[] = {
#embed "page/index.html"
};
static const uint8_t icon[] = {
#embed "page/icon.svg"
};
static const uint8_t style[] = {
#embed "page/status.css"
};
static const uint8_t status_script[] = {
#embed "page/status.js"
};
static const uint8_t heat_script[] = {
#embed "page/heat.js"
};
static const uint8_t format_script[] = {
#embed "page/format.js"
};

#define SCRIPT "text/javascript; charset=utf-8"

static const page_file files[] = {
    {"/", "text/html; charset=utf-8", {page, sizeof page}},
    {"/icon.svg", "image/svg+xml", {icon, sizeof icon}},
    {"/status.css", "text/css; charset=utf-8", {style, sizeof style}},
    {"/status.js", SCRIPT, {status_script, sizeof status_script}},
    {"/heat.js", SCRIPT, {heat_script, sizeof heat_script}},
    {"/format.js", SCRIPT, {format_script, sizeof format_script}},
};

const page_file *page_file_at(const char *path) {
  for (size_t i = 0; i < COUNT_OF(files); i++) {
    if (strcmp(files[i].path, path) == 0) return &files[i];
  }
  return NULL;
}
