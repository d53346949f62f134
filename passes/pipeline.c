/* The order of the passes. Those of level 0 are the ones that the code generator relies on. */
#include "passes/pipeline.h"

#include "ir/verify.h"
#include "passes/passes.h"

/* clang-format off */
const Pass pipeline[] = {
    {"simplify", 1, simplify},
    {"fold", 0, fold_constants},
    {"common", 1, merge_common_code},
    {"narrow", 2, narrow_to_slices},
    {"layout", 1, sink_transposes},
    {"refold", 1, fold_constants},
    {"affine", 1, fold_affine},
    {"recommon", 1, merge_common_code},
    {"directions", 2, pair_directions},
    {"hoist", 2, hoist_invariants},
    {"kernels", 0, select_kernels},
    {"blas", LEVEL_BLAS, select_blas},
    {"pack", 0, fold_constants},
    {"lower", 0, lower_to_loops},
    {"fuse", 1, fuse_loops},
    {"chain", 2, chain_kernels},
    {"views", 1, replace_copies},
    {"rehoist", 2, hoist_invariants},
    {"checks", 0, hoist_checks},
    {"stage", 0, stage_updates},
    {"plan", 0, plan_memory},
};
/* clang-format on */

const int pipeline_length = COUNT_OF(pipeline);

void pass_run(const Pass *pass, Module *module) {
    pass->run(module);
    remove_dead_code(module);
    module_verify(module);
}
