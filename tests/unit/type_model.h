/* A naive model of datatypes: the constructors' arguments as a tree, asked about byte by byte. */
#ifndef HC_TESTS_UNIT_TYPE_MODEL_H
#define HC_TESTS_UNIT_TYPE_MODEL_H

#include <stddef.h>
#include <stdint.h>

/* Builds the types that `script` describes, and compares their bounds and ranges of their packed
 * streams with the model's. Any bytes are a script. Returns what differed, or NULL. */
const char *type_model_check(const uint8_t *script, size_t bytes);

/* How many ranges have been compared so far. */
size_t type_model_ranges(void);

#endif
