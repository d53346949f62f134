/* Ops that the user supplies as C files, with --op TYPE=FILE.c. See docs/user-ops.md. */
#ifndef FRONTEND_USER_OP_H
#define FRONTEND_USER_OP_H

#include "frontend/import.h"
#include "frontend/options.h"

/* Reads the file, and returns an importer that calls it. */
const Importer *user_op_load(Context *context, UserOpOption option);

#endif
