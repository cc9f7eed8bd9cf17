#pragma once

#include "common/base/bytes.h"

// By RFC 3629: no overlong forms, no surrogates, nothing above U+10FFFF.
bool utf8_is_valid(bytes text);
