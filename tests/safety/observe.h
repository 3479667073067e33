/* The library's messages and its clock, taken over with the linker's --wrap. */
#ifndef HC_TESTS_SAFETY_OBSERVE_H
#define HC_TESTS_SAFETY_OBSERVE_H

/* How many of this process's messages contain `text`. */
int messages_with(const char *text);
void messages_forget(void);
/* Fails, and shows all messages, unless that many contain `text`. */
void require_messages(int count, const char *text);

/* From now on the library's seconds pass this many times faster. Call it between jobs. */
void clock_hurry(int factor);

void sleep_milliseconds(long milliseconds);

#endif
