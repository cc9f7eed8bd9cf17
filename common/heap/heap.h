// The servers' allocator. They link jemalloc, because glibc's malloc leaves a third of a busy block
// cache as holes, in arenas that other threads cannot use.
#pragma once

#include <stddef.h>

// The process's resident memory. If that is above `limit_bytes`, free pages go back to the kernel
// first. Always 0 under a sanitizer, which brings its own allocator.
size_t heap_resident_bytes(size_t limit_bytes);
