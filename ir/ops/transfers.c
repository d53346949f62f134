/* The ops that tie the host to a device: copies, waits, and the bounds of graphs. */
#include "ir/ops.h"

static void copy_rule(Op *op) {
    op_infer_result(op, op->operands.items[0]->element, op->operands.items[0]->shape);
}

const OpDefinition op_upload = {"upload", 1, 1, 0, 0, copy_rule, NULL};
const OpDefinition op_download = {"download", 1, 1, 0, 0, copy_rule, NULL};

static void synchronize_rule(Op *op) {
    (void)op;
}

const OpDefinition op_synchronize = {"synchronize",    0,   0, 0, OP_HAS_EFFECT | OP_READS_STATE,
                                     synchronize_rule, NULL};

static void graph_rule(Op *op) {
    op_integer(op, "number");
}

const OpDefinition op_graph_begin = {"graph_begin", ANY_COUNT, 0, 0, OP_HAS_EFFECT | OP_READS_STATE,
                                     graph_rule,    NULL};
const OpDefinition op_graph_end = {"graph_end", 0,   0, 0, OP_HAS_EFFECT | OP_READS_STATE,
                                   graph_rule,  NULL};

bool op_result_is_on_device(const Op *op, int result) {
    const Attribute *device = op_find_attribute(op, "device");
    if (!device || !device->is_list) {
        return device || op->definition == &op_upload;
    }
    return result < device->dims.count && !dim_is(device->dims.items[result], 0);
}

bool op_is_on_device(const Op *op) {
    return op->blocks.count == 0 && op_result_is_on_device(op, 0);
}
