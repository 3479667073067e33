#ifndef TUNE_SESSION_H
#define TUNE_SESSION_H

#include <hiercoll.h>

/* One rank's part in tuning, given its tune_options. Returns an exit status. */
int tune_session(hiercoll_context *world, void *options);

#endif
