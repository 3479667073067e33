#ifndef HC_ADAPTERS_MEMORY_H
#define HC_ADAPTERS_MEMORY_H

#include "common/process.h"
#include "preload/preload.h"

[[gnu::visibility("hidden")]] void hc_memory_attach(hc_intercept *intercept);

#endif
