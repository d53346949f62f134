/* The order of the passes. Those of level 0 are the ones that the code generator relies on. */
#include "passes/pipeline.h"

#include "ir/verify.h"
#include "passes/passes.h"

const Pass pipeline[] = {
    {"fold", 0, fold_constants},       {"kernels", 0, select_kernels}, {"lower", 0, lower_to_loops},
    {"blas", LEVEL_BLAS, select_blas}, {"pack", 0, fold_constants},    {"checks", 0, hoist_checks},
    {"plan", 0, plan_memory},
};

const int pipeline_length = COUNT_OF(pipeline);

void pass_run(const Pass *pass, Module *module) {
    pass->run(module);
    remove_dead_code(module);
    module_verify(module);
}
