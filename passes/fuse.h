/* The two ways in which a loop joins what comes before it. Each returns a value equal to the
 * loop's result, or NULL if it does not apply. */
#ifndef PASSES_FUSE_H
#define PASSES_FUSE_H

#include "ir/flat_nest.h"
#include "passes/passes.h"

/* A nest that fusion makes has at most about this many nodes. */
enum { MOST_FUSED_NODES = 256 };

/* Computes operands that are maps where they are read, in place of loading them. */
Value *inline_producers(const Op *loop);
/* Makes a map the epilogue of the kernel whose result it reads. */
Value *join_epilogue(const Op *loop);

#endif
