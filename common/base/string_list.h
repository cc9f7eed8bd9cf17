// Ordering and searching a string_list.
#pragma once

#include "common/base/memory.h"

void sort_strings(string_list *list);
bool sorted_strings_contain(const string_list *list, const char *wanted);
