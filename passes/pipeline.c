/* The order of the passes. Those of level 0 are the ones that the code generator relies on. */
#include "passes/pipeline.h"

#include "ir/verify.h"
#include "passes/device.h"
#include "passes/passes.h"

enum {
    HOSTED = 1 << TARGET_HOSTED,
    BAREMETAL = 1 << TARGET_BAREMETAL,
    CUDA = 1 << TARGET_CUDA,
    ANY = HOSTED | BAREMETAL | CUDA
};

/* clang-format off */
const Pass pipeline[] = {
    {"simplify", 1, simplify, ANY},
    {"fold", 0, fold_constants, ANY},
    {"common", 1, merge_common_code, ANY},
    {"narrow", 2, narrow_to_slices, ANY},
    {"layout", 1, sink_transposes, ANY},
    {"refold", 1, fold_constants, ANY},
    {"affine", 1, fold_affine, ANY},
    {"recommon", 1, merge_common_code, ANY},
    {"directions", 2, pair_directions, HOSTED | CUDA},
    {"hoist", 2, hoist_invariants, ANY},
    {"integers", 0, form_integer_layers, ANY},
    {"kernels", 0, select_kernels, HOSTED},
    {"device_kernels", 0, select_device_kernels, CUDA},
    {"firmware", 0, select_firmware_kernels, BAREMETAL},
    {"blas", LEVEL_BLAS, select_blas, HOSTED},
    {"pack", 0, fold_constants, ANY},
    {"lower", 0, lower_to_loops, ANY},
    {"fuse", 1, fuse_loops, ANY},
    {"chain", 2, chain_kernels, HOSTED},
    {"views", 1, replace_copies, ANY},
    {"scatters", 0, sort_scatters, CUDA},
    {"reductions", 1, spread_reductions, CUDA},
    {"rehoist", 2, hoist_invariants, ANY},
    {"checks", 0, hoist_checks, ANY},
    {"stage", 0, stage_updates, ANY},
    {"place", 0, place_on_device, CUDA},
    {"plan", 0, plan_memory, ANY},
    {"graphs", 1, mark_graphs, CUDA},
};
/* clang-format on */

const int pipeline_length = COUNT_OF(pipeline);

/* Without kernels, their ops run as the loops that define them. */
bool pass_is_optional(const Pass *pass) {
    return pass->level > 0 || pass->run == select_kernels || pass->run == select_firmware_kernels;
}

void pass_run(const Pass *pass, Module *module) {
    pass->run(module);
    remove_dead_code(module);
    module_verify(module);
}
