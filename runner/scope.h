/* Work whose memory, files and threads go as soon as it ends, so that a long job does not grow. */
#ifndef RUNNER_SCOPE_H
#define RUNNER_SCOPE_H

#include "support/context.h"

/* Runs `body` in a context of its own. If it fails, so does `outer`, with the same message. */
void scope_run(Context *outer, void (*body)(Context *inner, void *argument), void *argument);

#endif
