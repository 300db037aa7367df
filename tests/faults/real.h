/* For a preloaded library. */
#pragma once

#include <dlfcn.h>

/* The function that its own of that name stands in front of. */
#define REAL(name) (__extension__(__typeof__(&(name))) dlsym(RTLD_NEXT, #name))
