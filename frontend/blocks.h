/* What the importers of ops with blocks share. A block of ProgramDesc assigns outer variables by
 * name. One of PIR yields values, and assigns outer variables through ops that work in place. */
#ifndef FRONTEND_BLOCKS_H
#define FRONTEND_BLOCKS_H

#include "frontend/state.h"

/* The block, or the variable names, that an attribute holds. */
FlowBlock *attribute_block(const Import *import, const char *name);
Strings attribute_names(const Import *import, const char *name);
/* The variable that a name means inside that block. */
const FlowVariable *inner_variable(const Import *import, const FlowBlock *block, const char *name);

/* Adds the tensors among `written` that are live. Arrays change in place, so they need no care. */
void add_live_tensors(const Import *import, FlowVariables *list, FlowVariables written,
                      const uint64_t *live);
/* The outer tensors that the op's blocks may change, and that are read later. */
FlowVariables changed_tensors(const Import *import);

Contents read_variables(const Import *import, FlowVariables variables);
/* Takes the first of `contents`, which may go on. */
void write_variables(const Import *import, FlowVariables variables, Contents contents);
void reread_variables(const Import *import, FlowVariables variables, Contents contents);
/* Sets the slot Out from the contents that follow those of `variables`, which are set too. */
void output_results(Import *import, FlowVariables variables, Contents contents);
/* Imports a block, with its own variables empty at first. */
void run_block(const Import *import, FlowBlock *block);
/* What the `yield` that ends a block gives, which must be so many values. */
Contents yielded(const Import *import, const FlowBlock *block, int count);

#endif
