// Filters as text:
//
//   filter = step {"|" step}
//   step   = NAME ["(" argument {"," argument} ")"]
//
// An argument is a filter, a bare word, or text in single or double quotes.
#pragma once

#include "client/cli/library.h"
#include "common/base/arena.h"
#include "common/base/buffer.h"

// `*filter` is the caller's to free.
MUST_USE status *filter_words_parse(arena *pool, const char *text, stele_filter **filter);

// The steps, for the help: false once `index` is past the last.
bool filter_words_describe(size_t index, const char **usage, const char **meaning);

typedef ARRAY(stele_filter *) filter_list;
// Takes the filters and empties the list. NULL if it was empty; one filter stays as it is.
stele_filter *filter_list_join(filter_list *filters,
                               stele_filter *join(stele_filter *const *, size_t));
