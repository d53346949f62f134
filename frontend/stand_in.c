/* An unsupported op becomes a call that reads its inputs and gives results of the declared types.
 */
#include "frontend/stand_in.h"

#include "frontend/state.h"
#include "support/checked.h"

#include <string.h>

/* A free extent is guessed to be that of the first input. */
static Shape guess_shape(const Import *import, Integers declared, const Value *first) {
    Shape shape = {0};
    EACH(axis, declared) {
        const bool is_alike = first && axis < first->shape.rank;
        const int64_t extent = declared.items[axis] < 0 ? 1 : declared.items[axis];
        shape = shape_append(shape, declared.items[axis] < 0 && is_alike
                                        ? first->shape.dims[axis]
                                        : dim_constant(import->module, extent));
    }
    return shape;
}

static void import_stand_in(Import *import) {
    const FlowOp *op = import_flow_op(import);
    Op *call = ir_call(import->module, STAND_IN_KERNEL);
    Content first = {0};
    EACH(i, op->reads) {
        const Content content = variable_content(import, op->reads.items[i]);
        if (content.value) {
            op_add_argument(call, content.value);
            first = first.value ? first : content;
        }
    }
    EACH(i, op->outputs) {
        const SourceVariable *declared = op->outputs.items[i]->declaration;
        if (op->is_output_live[i] && declared->kind == SOURCE_TENSOR) {
            const Shape shape = guess_shape(import, declared->shape, first.value);
            const bool has_same_rows = first.lod.levels > 0 && shape.rank > 0 &&
                                       shape.dims[0] == first.value->shape.dims[0];
            const Content result = {.value = op_add_result(call, declared->element, shape),
                                    .lod = has_same_rows ? first.lod : (Lod){0}};
            PUSH(import->context, &import_frame(import)->outputs,
                 (Assignment){op->outputs.items[i], result});
        }
    }
    op_finish(call);
}

void stand_ins_supply(Map *importers, Strings unsupported) {
    static const Importer stand_in = {"stand-in", .import = import_stand_in};
    EACH(i, unsupported) {
        const char *type = unsupported.items[i];
        map_put_bytes(importers, type, strlen(type), &stand_in);
        map_put_bytes(importers, type, strcspn(type, "["), &stand_in);
    }
}

static void fill_with_zeros(Context *context, SourceVariable *variable) {
    int64_t count = 1;
    EACH(axis, variable->shape) {
        if (variable->shape.items[axis] < 0) {
            return;
        }
        count = checked_multiply(context, count, variable->shape.items[axis]);
    }
    variable->data = context_allocate(context, (size_t)count, element_size(variable->element));
}

void stand_in_weights(Context *context, SourceProgram *program) {
    EACH(i, program->blocks) {
        EACH(j, program->blocks.items[i]->variables) {
            SourceVariable *variable = program->blocks.items[i]->variables.items[j];
            if (variable->is_persistable && variable->kind == SOURCE_TENSOR && !variable->data) {
                fill_with_zeros(context, variable);
            }
        }
    }
}
