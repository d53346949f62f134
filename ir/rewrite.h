/* Rewriting a module, op by op. */
#ifndef IR_REWRITE_H
#define IR_REWRITE_H

#include "ir/ir.h"

/* Sets `uses` of each value, `block` of each op and `outer` of each block. Outputs and blocks'
 * results count as uses. */
void module_count_uses(Module *module);

/* Returns true if `op` is to be dropped, after each of its results has been replaced. */
typedef bool Rewriter(Op *op, void *state);

/* Calls `rewrite` on each op in order, after those in its blocks. Its operands have by then been
 * replaced, and what `rewrite` builds goes before it and is not visited. Use counts stay current;
 * ops that lose their last use no longer count as users, but remain until dead code is removed. */
void module_rewrite(Module *module, Rewriter *rewrite, void *state);

/* Makes later ops use `replacement`, which has the same type, in place of `value`. */
void value_replace(Value *value, Value *replacement);
/* For a rewriter to return: replaces the op's one result, unless `replacement` is NULL. */
bool op_replace(Op *op, Value *replacement);

/* The op that makes `value`, behind any reshapes, if it is in the block of `user` and nothing else
 * uses that result. Otherwise NULL. */
Op *value_sole_producer(Value *value, const Op *user);

/* A new op with the definition, function and attributes of `op`, and nothing else. */
Op *op_create_like(const Op *op);
/* Says that the ops built from now on, within this call of a rewriter, also do the work of
 * `earlier`. */
void module_add_origin(Module *module, const Op *earlier);

#endif
