/* Finds the flat parameter of a recurrent layer by its name, as only the startup program has an op
 * that mentions it. */
#include "frontend/flat_weights.h"

#include "support/text.h"

#include <string.h>

static const SourceVariable *find_flat(Context *context, const SourceBlock *block,
                                       const SourceOp *gradient) {
    const Strings states = source_slot(&gradient->inputs, "DropoutState");
    const char *suffix = states.count > 0 ? strstr(states.items[0], ".dropout_state") : NULL;
    if (!suffix) {
        return NULL;
    }
    const SourceVariable *flat = source_find_variable(
        block,
        string_printf(context, "%.*s.w_0", (int)(suffix - states.items[0]), states.items[0]));
    return flat && flat->is_persistable && flat->shape.count == 1 ? flat : NULL;
}

static void add_flag(Context *context, SourceOp *op, const char *name, bool is_set) {
    SourceAttribute attribute = {.name = name, .kind = SOURCE_NUMBERS};
    PUSH(context, &attribute.integers, is_set);
    PUSH(context, &attribute.reals, is_set);
    PUSH(context, &op->attributes, attribute);
}

static SourceOp *joining_op(Context *context, Strings weights, const SourceVariable *flat) {
    SourceOp *op = NEW(context, SourceOp);
    op->type = op->saved_type = "coalesce_tensor";
    Strings result = {0};
    PUSH(context, &result, flat->name);
    PUSH(context, &op->inputs, (SourceSlot){"Input", weights});
    PUSH(context, &op->outputs, (SourceSlot){"FusedOutput", result});
    add_flag(context, op, "copy_data", true);
    add_flag(context, op, "use_align", false);
    return op;
}

SourceOps flat_weights_renew(Context *context, const SourceBlock *block, SourceOps ops) {
    SourceOps renewed = {0};
    EACH(i, ops) {
        PUSH(context, &renewed, ops.items[i]);
    }
    EACH(i, block->ops) {
        const SourceOp *op = block->ops.items[i];
        const SourceVariable *flat =
            string_equals(op->type, "rnn_grad") ? find_flat(context, block, op) : NULL;
        if (flat) {
            PUSH(context, &renewed,
                 joining_op(context, source_slot(&op->inputs, "WeightList"), flat));
        }
    }
    return renewed;
}
