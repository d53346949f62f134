/* A model's weights in Paddle's own combined form, so that what pdcc trained can go back. */
#ifndef CLI_PADDLE_WEIGHTS_H
#define CLI_PADDLE_WEIGHTS_H

#include "cli/options.h"
#include "support/file.h"

/* The contents of a .pdiparams file for the model, with the values that --params gives. */
Bytes paddle_weights(Context *context, const Options *options);

#endif
