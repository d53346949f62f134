/* The backward part of a saved program.
 *
 * A gradient op T_grad needs no importer: it is paired with the T that it differentiates, and
 * becomes the vector-Jacobian product of the ops that T became. The saved wiring therefore holds.
 * Gradients through control flow depend on Paddle's scopes, so there the whole backward part is
 * replaced by one op, `gradients`, that differentiates all that came before it:
 *
 *     Loss, Loss@GRAD (optional), X -> X@GRAD; `stops` names the variables that no gradient passes.
 */
#ifndef FRONTEND_BACKWARD_H
#define FRONTEND_BACKWARD_H

#include "frontend/state.h"

#define GRADIENT_SUFFIX "@GRAD"

/* The variant of a gradient op's importer that runs after the derived gradient, to replace some of
 * its outputs. Any other importer of a gradient op stands alone. */
enum { AMENDS_GRADIENT = INT16_MAX };

/* The variable that `name` is a gradient of, or NULL. */
const char *primal_name(Context *context, const char *name);
/* The type of op that `type` is the gradient of, or NULL. */
const char *forward_type(Context *context, const char *type);

/* The ops of the main block, with `gradients` in place of a backward part that has blocks. */
SourceOps backward_restate(Context *context, const SourceProgram *program);
/* Pairs the gradient ops of the main block, and marks the variables that `gradients` names. */
void backward_pair(Flow *flow);

/* Imports an op that has a gradient op, keeping what that will need. */
void import_traced(Import *import, const Importer *importer);
/* What the importer of such an op is to read for an input, or NULL for the variable itself. */
Value *traced_input(const Import *import, const char *slot, int index);
/* The importer of every paired gradient op. */
extern const Importer paired_gradient_importer;

#endif
