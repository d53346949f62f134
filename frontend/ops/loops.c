/* Loops: while in both formats, and the recurrent op of StaticRNN. */
#include "frontend/blocks.h"
#include "frontend/extents.h"
#include "frontend/regions.h"
#include "frontend/tensor_array.h"

typedef struct Region {
    FlowBlock *block;
    FlowVariables changed;
} Region;

static Value *import_while_body(Import *import, void *state, Contents carried) {
    const Region *region = state;
    write_variables(import, region->changed, carried);
    run_block(import, region->block);
    reread_variables(import, region->changed, carried);
    return input(import, "Condition");
}

static void import_while(Import *import) {
    Region region = {attribute_block(import, "sub_block"), changed_tensors(import)};
    const Contents last =
        import_loop(import, input(import, "Condition"), read_variables(import, region.changed),
                    import_while_body, &region);
    write_variables(import, region.changed, last);
}

static Value *import_while_loop_body(Import *import, void *state, Contents carried) {
    const Region *region = state;
    const Strings arguments = attribute_names(import, "arguments");
    Content *values = carried.items + region->changed.count;
    write_variables(import, region->changed, carried);
    import_reset_block(import, region->block);
    EACH(i, arguments) {
        variable_assign(import, inner_variable(import, region->block, arguments.items[i]),
                        values[i]);
    }
    import_block(import, region->block);
    reread_variables(import, region->changed, carried);
    const Contents next = yielded(import, region->block, 1 + arguments.count);
    EACH(i, arguments) {
        values[i] = next.items[1 + i];
    }
    if (!next.items[0].value) {
        import_fail(import, "its block must yield a condition first");
    }
    return next.items[0].value;
}

static void import_while_loop(Import *import) {
    Region region = {attribute_block(import, "sub_block"), changed_tensors(import)};
    Contents initial = read_variables(import, region.changed);
    const int count = attribute_names(import, "arguments").count;
    for (int i = 0; i < count; i++) {
        PUSH(import->context, &initial, variable_content(import, input_variable(import, "X", i)));
    }
    output_results(
        import, region.changed,
        import_loop(import, input(import, "Condition"), initial, import_while_loop_body, &region));
}

/* recurrent, which StaticRNN saves. Its block has a variable of the same name for one step of
 * each input and each output. */

typedef struct StaticRnn {
    Region region;
    const Dim *steps;
    Values sequences;
    TensorArray **outputs;
} StaticRnn;

static Content inner_tensor(const Import *import, const FlowBlock *block, const char *name) {
    return variable_tensor(import, inner_variable(import, block, name));
}

static void import_recurrent_step(Import *import, void *state, Value *index, Contents carried) {
    const StaticRnn *rnn = state;
    FlowBlock *block = rnn->region.block;
    if (attribute_bool(import, "reverse", false)) {
        index = ir_subtract(ir_dim(ELEMENT_I64, dim_plus(rnn->steps, -1)), index);
    }
    write_variables(import, rnn->region.changed, carried);
    import_reset_block(import, block);
    const Strings sequences = source_slot(&import->op->inputs, "inputs");
    EACH(i, sequences) {
        variable_assign(import, inner_variable(import, block, sequences.items[i]),
                        (Content){.value = ir_gather(rnn->sequences.items[i], 0, index, "a step")});
    }
    Content *states = carried.items + rnn->region.changed.count;
    const Strings previous = attribute_names(import, "ex_states");
    EACH(i, previous) {
        variable_assign(import, inner_variable(import, block, previous.items[i]), states[i]);
    }
    import_block(import, block);
    reread_variables(import, rnn->region.changed, carried);
    EACH(i, previous) {
        states[i] = inner_tensor(import, block, attribute_names(import, "states").items[i]);
    }
    const Strings outputs = source_slot(&import->op->outputs, "outputs");
    EACH(i, outputs) {
        Value *step = inner_tensor(import, block, outputs.items[i]).value;
        array_write(import, rnn->outputs[i], index, (Content){.value = step});
    }
}

static void import_recurrent(Import *import) {
    StaticRnn rnn = {
        .region = {attribute_block(import, "sub_block"), changed_tensors(import)},
        .steps = input_of_least_rank(import, "inputs", 1)->shape.dims[0],
        .sequences = inputs(import, "inputs"),
    };
    EACH(i, rnn.sequences) {
        if (rnn.sequences.items[i]->shape.rank == 0) {
            import_fail(import, "an input has rank 0, and so no steps");
        }
        ir_require_equal(rnn.steps, rnn.sequences.items[i]->shape.dims[0],
                         "the steps of the inputs");
    }
    const int state_count = attribute_names(import, "ex_states").count;
    if (attribute_names(import, "states").count != state_count) {
        import_fail(import, "ex_states and states must name as many variables");
    }
    Contents initial = read_variables(import, rnn.region.changed);
    for (int i = 0; i < state_count; i++) {
        PUSH(import->context, &initial, input_content(import, "initial_states", i));
    }
    const int count = output_count(import, "outputs");
    rnn.outputs = NEW_ARRAY(import->context, TensorArray *, count);
    for (int i = 0; i < count; i++) {
        rnn.outputs[i] = array_create(import, NULL);
    }
    write_variables(import, rnn.region.changed,
                    import_counted_loop(import, rnn.steps, initial, import_recurrent_step, &rnn));
    for (int i = 0; i < count; i++) {
        Value *stacked = array_join(import, rnn.outputs[i], 0, true);
        output_with_lod(import, "outputs", i, ir_assume_dim(stacked, 0, rnn.steps, "the output"),
                        (Lod){0});
    }
}

static const char loop_limits[] = "From the second iteration on, a variable keeps its element type "
                                  "and rank. One that no iteration sets holds zeros.";

IMPORTERS(loops) = {
    {"while", import_while, .limits = loop_limits},
    {"while_loop", import_while_loop, .limits = loop_limits},
    {"recurrent", .import = import_recurrent},
    {0},
};
