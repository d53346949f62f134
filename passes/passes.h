/* The entry point of each pass. The opening comment of its file says what it does. */
#ifndef PASSES_PASSES_H
#define PASSES_PASSES_H

#include "ir/estimate.h"
#include "ir/ops.h"
#include "ir/rewrite.h"

void remove_dead_code(Module *module);
void fold_constants(Module *module);
void merge_common_code(Module *module);
void simplify(Module *module);
void narrow_to_slices(Module *module);
void sink_transposes(Module *module);
void fold_affine(Module *module);
void pair_directions(Module *module);
void form_integer_layers(Module *module);
void select_kernels(Module *module);
void select_firmware_kernels(Module *module);
void select_blas(Module *module);
void lower_to_loops(Module *module);
void fuse_loops(Module *module);
void chain_kernels(Module *module);
void replace_copies(Module *module);
void hoist_invariants(Module *module);
void hoist_checks(Module *module);
void stage_updates(Module *module);
void plan_memory(Module *module);

#endif
