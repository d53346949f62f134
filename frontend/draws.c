/* Keys the generator for an op. */
#include "frontend/draws.h"

#include "frontend/state.h"
#include "support/hash.h"

#include <string.h>

Value *draw(Import *import, Shape shape, int stream) {
    Strings outputs = source_slot(&import->op->outputs, "Out");
    if (outputs.count == 0) {
        outputs = source_slot(&import->op->outputs, "Cost");
    }
    const char *identity = string_printf(import->context, "%lld %d %s",
                                         (long long)attribute_integer(import, "seed", 0), stream,
                                         outputs.count > 0 ? outputs.items[0] : "");
    const uint64_t key = hash_bytes(identity, strlen(identity)) +
                         (uint64_t)import->state->seed * UINT64_C(0x9E3779B97F4A7C15);
    Value *iteration = import->state->iteration;
    import->state->draws++;
    Op *call = ir_call(import->module, "random_uniform");
    op_add_argument(call, iteration ? iteration : ir_number(import->module, ELEMENT_I64, 0));
    op_add_result(call, ELEMENT_F64, shape);
    op_set_dim(call, "count", shape_count(import->module, shape));
    op_set_integer(call, "key", (int64_t)(key >> 2));
    return op_finish(call);
}
