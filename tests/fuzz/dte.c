/* Reads its input as datatype constructors and ranges, and compares with the naive model. */
#include "tests/unit/type_model.h"

#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *fault = type_model_check(data, size);
    if (fault) {
        (void)puts(fault);
        (void)fflush(stdout);
        abort();
    }
    return 0;
}
