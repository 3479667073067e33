/* The collective part of creating a runtime: each stage ends alike on all ranks. */
#ifndef HC_CORE_WIREUP_H
#define HC_CORE_WIREUP_H

#include "core/runtime.h"

/* `runtime` is NULL if it could not be allocated: the other ranks still have to hear of that. */
hiercoll_status hc_wireup(hiercoll_runtime *runtime, const hiercoll_runtime_options *options);
/* Undoes what is local of it, however far it got. */
void hc_wireup_release(hiercoll_runtime *runtime);

#endif
