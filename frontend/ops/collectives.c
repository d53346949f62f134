/* Ops that exchange tensors between processes or order their streams. In one process each passes
 * its tensors on. Those that only set up communication have no result that a step reads. */
#include "frontend/import.h"

static void pass_on(Import *import, const char *from, const char *to) {
    const Values values = inputs(import, from);
    EACH(k, values) {
        output_with_lod(import, to, k, values.items[k], input_lod(import, from, k));
    }
}

static void import_collective(Import *import) {
    pass_on(import, "X", "Out");
}

static Value *end_to_end(Values parts) {
    EACH(k, parts) {
        parts.items[k] = ir_flatten(parts.items[k]);
    }
    return ir_concat(parts.items, parts.count, 0);
}

static void import_coalesce_tensor(Import *import) {
    if (attribute_bool(import, "copy_data", false)) {
        pass_on(import, "Input", "Output");
        if (!attribute_bool(import, "use_align", true) && has_input(import, "Input")) {
            output(import, "FusedOutput", end_to_end(inputs(import, "Input")));
        }
    }
}

static const char sum_limits[] = "There is one process. A program that divides its loss by the "
                                 "number of trainers still does.";

IMPORTERS(collectives) = {
    {"allreduce", import_collective, .limits = sum_limits},
    {"c_allreduce_sum", import_collective, .limits = sum_limits},
    {"c_allreduce_avg", .import = import_collective},
    {"c_allreduce_max", .import = import_collective},
    {"c_allreduce_min", .import = import_collective},
    {"c_allreduce_prod", .import = import_collective},
    {"broadcast", .import = import_collective},
    {"c_broadcast", .import = import_collective},
    {"c_identity", .import = import_collective},
    {"c_sync_calc_stream", .import = import_collective},
    {"c_sync_comm_stream", .import = import_collective},
    {"c_wait_comm", .import = import_collective},
    {"c_wait_compute", .import = import_collective},
    {"barrier", .import = import_collective},
    {"depend", .import = import_collective},
    {"coalesce_tensor", import_coalesce_tensor,
     .limits = "FusedOutput is a copy, made only under copy_data without use_align."},
    {0},
};
