/* Paddle 2's recurrent layers have one more parameter, which no op reads: all their weights end to
 * end. The startup program makes it share their memory, so loading a stale one would undo their
 * training. */
#ifndef FRONTEND_FLAT_WEIGHTS_H
#define FRONTEND_FLAT_WEIGHTS_H

#include "frontend/source.h"

/* `ops`, which are those of `block`, and then one to renew that parameter of each trained layer. */
SourceOps flat_weights_renew(Context *context, const SourceBlock *block, SourceOps ops);

#endif
