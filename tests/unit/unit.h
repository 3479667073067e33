/* cmocka, with the headers that it needs first. */
#ifndef HC_TESTS_UNIT_UNIT_H
#define HC_TESTS_UNIT_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define assert_ok(call) assert_int_equal(call, HIERCOLL_OK)
#define TEST(name) static void name(void **)

#endif
