#include "common/base/units.h"

#include "common/base/clock.h"
#include "common/base/escape.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

// Largest first. The first spelling is the one that is printed.
typedef struct unit {
  uint64_t scale;
  const char *spellings[5];
} unit;

#define HOUR_US (60 * MINUTE_US)

static const unit size_units[] = {
    {GIB * 1024, {"TiB", "T"}},
    {GIB, {"GiB", "G"}},
    {MIB, {"MiB", "M"}},
    {KIB, {"KiB", "K"}},
    {1, {"B", "", "byte", "bytes"}},
    {UINT64_C(1000000000000), {"TB"}},
    {1000000000, {"GB"}},
    {1000000, {"MB"}},
    {1000, {"KB"}},
    {0},
};

static const unit duration_units[] = {
    {24 * HOUR_US, {"d", "day", "days"}},
    {HOUR_US, {"h", "hr", "hour", "hours"}},
    {MINUTE_US, {"m", "min", "mins", "minute", "minutes"}},
    {SECOND_US, {"s", "sec", "secs", "second", "seconds"}},
    {MILLISECOND_US, {"ms"}},
    {1, {"us"}},
    {7 * 24 * HOUR_US, {"w", "week", "weeks"}},
    {365 * 24 * HOUR_US, {"y", "year", "years"}},
    {0},
};

static uint64_t scale_named(const unit *units, const char *name, size_t length) {
  for (; units->scale; units++) {
    for (size_t i = 0; i < COUNT_OF(units->spellings) && units->spellings[i]; i++) {
      const char *spelling = units->spellings[i];
      if (strlen(spelling) == length && strncasecmp(spelling, name, length) == 0) {
        return units->scale;
      }
    }
  }
  return 0;
}

// Reads one number and its unit, and adds the amount to `total`.
static bool add_term(const char **text, const unit *units, long double *total) {
  const char *at = *text + strspn(*text, " ");
  if (!isdigit((unsigned char)*at)) return false;
  long double number = 0, divisor = 1;
  while (isdigit((unsigned char)*at)) number = number * 10 + (*at++ - '0');
  if (*at == '.') {
    for (at++; isdigit((unsigned char)*at); divisor *= 10) number = number * 10 + (*at++ - '0');
  }
  const char *name = at += strspn(at, " ");
  while (isalpha((unsigned char)*at)) at++;
  uint64_t scale = scale_named(units, name, (size_t)(at - name));
  *total += number * scale / divisor;
  *text = at + strspn(at, " ");
  return scale != 0 && *total <= INT64_MAX;
}

status *parse_size(const char *text, uint64_t *size_bytes) {
  const char *rest = text;
  long double total = 0;
  if (!add_term(&rest, size_units, &total) || *rest) {
    return status_new(STATUS_INVALID_ARGUMENT, "'%s' is not a size; write it like 64KiB or 2GiB",
                      PRINTABLE(bytes_of_string(text)));
  }
  *size_bytes = (uint64_t)total;
  return NULL;
}

status *parse_duration(const char *text, int64_t *duration_us) {
  const char *rest = text;
  long double total = 0;
  do {
    if (!add_term(&rest, duration_units, &total)) {
      return status_new(STATUS_INVALID_ARGUMENT,
                        "'%s' is not a duration; write it like 250ms, 4s, 1h30m or 7d",
                        PRINTABLE(bytes_of_string(text)));
    }
  } while (*rest);
  *duration_us = (int64_t)total;
  return NULL;
}

static void format_amount(buffer *out, uint64_t amount, const unit *units) {
  while (units->scale > 1 && (amount == 0 || amount % units->scale != 0)) units++;
  buffer_printf(out, "%" PRIu64 "%s", amount / units->scale, units->spellings[0]);
}

void format_size(buffer *out, uint64_t size_bytes) {
  format_amount(out, size_bytes, size_units);
}

void format_duration(buffer *out, int64_t duration_us) {
  format_amount(out, (uint64_t)duration_us, duration_units);
}
