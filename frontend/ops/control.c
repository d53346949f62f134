/* Conditionals and loops: ProgramDesc's, whose blocks assign outer variables by name, and PIR's,
 * whose blocks yield values. */
#include "frontend/extents.h"
#include "frontend/regions.h"
#include "frontend/tensor_array.h"

static FlowBlock *attribute_block(const Import *import, const char *name) {
    const SourceAttribute *attribute = source_find_attribute(import->op, name);
    if (!attribute || attribute->blocks.count != 1) {
        import_fail(import, "the attribute %s must name a block", name);
    }
    return flow_block(import->state->flow, attribute->blocks.items[0]);
}

static Strings attribute_names(const Import *import, const char *name) {
    const SourceAttribute *attribute = source_find_attribute(import->op, name);
    return attribute ? attribute->strings : (Strings){0};
}

static const FlowVariable *inner_variable(const Import *import, const FlowBlock *block,
                                          const char *name) {
    Import inner = *import;
    inner.block = block->source;
    return import_variable(&inner, name);
}

/* Adds the tensors among `written` that are live. Arrays change in place, so they need no care. */
static void add_live_tensors(const Import *import, FlowVariables *list, FlowVariables written,
                             const uint64_t *live) {
    EACH(i, written) {
        FlowVariable *variable = written.items[i];
        bool is_new =
            flow_is_live(live, variable) && variable->declaration->kind != SOURCE_TENSOR_ARRAY;
        for (int j = 0; is_new && j < list->count; j++) {
            is_new = list->items[j] != variable;
        }
        if (is_new) {
            PUSH(import->context, list, variable);
        }
    }
}

/* The outer tensors that the op's blocks may change, and that are read later. */
static FlowVariables changed_tensors(const Import *import) {
    const FlowOp *op = import_flow_op(import);
    FlowVariables changed = {0};
    EACH(i, op->blocks) {
        add_live_tensors(import, &changed, op->blocks.items[i]->changes,
                         op->blocks.items[i]->live_at_end);
    }
    return changed;
}

static Contents read_variables(const Import *import, FlowVariables variables) {
    Contents contents = {0};
    EACH(i, variables) {
        PUSH(import->context, &contents, variable_content(import, variables.items[i]));
    }
    return contents;
}

/* Takes the first of `contents`, which may go on. */
static void write_variables(const Import *import, FlowVariables variables, Contents contents) {
    EACH(i, variables) {
        variable_assign(import, variables.items[i], contents.items[i]);
    }
}

static void reread_variables(const Import *import, FlowVariables variables, Contents contents) {
    EACH(i, variables) {
        contents.items[i] = variable_content(import, variables.items[i]);
    }
}

/* Sets the slot Out from the contents that follow those of `variables`, which are set too. */
static void output_results(Import *import, FlowVariables variables, Contents contents) {
    write_variables(import, variables, contents);
    for (int i = variables.count; i < contents.count; i++) {
        output_content(import, "Out", i - variables.count, contents.items[i]);
    }
}

static void run_block(const Import *import, FlowBlock *block) {
    import_reset_block(import, block);
    import_block(import, block);
}

/* conditional_block and select_input. */

/* Python's `cond` saves a conditional_block for each arm, and a select_input for each result.
 * Importing that whole run of ops once for each value of the condition makes it one `if`. */
typedef struct Conditional {
    FlowBlock *block;
    int begin;
    int end;
    FlowBlock *body;               /* of the first op */
    const FlowVariable *condition; /* NULL if it is not held by a variable */
    FlowVariables changed;
    Contents before;
} Conditional;

static bool is_one_of(const SourceOp *op, const char *const *types) {
    while (*types && !string_equals(op->type, *types)) {
        types++;
    }
    return *types != NULL;
}

/* The end of the run of ops that the condition decides. */
static int find_conditional_end(const Import *import, const Conditional *conditional) {
    static const char *const derivations[] = {"logical_not", "cast", NULL};
    static const char *const conversions[] = {"assign", "assign_value", "fill_constant", NULL};
    Map decided = {.context = import->context};
    map_put_pointer(&decided, conditional->condition, conditional);
    int end = conditional->begin + 1;
    for (int i = end; i < conditional->block->ops.count; i++) {
        const FlowOp *op = &conditional->block->ops.items[i];
        if (!op->is_needed || is_one_of(op->source, conversions)) {
            continue;
        }
        const bool is_arm = string_starts_with(op->source->type, "conditional_block");
        const bool is_select = string_equals(op->source->type, "select_input");
        const Strings names =
            source_slot(&op->source->inputs, is_arm ? "Cond" : (is_select ? "Mask" : "X"));
        const bool is_decided =
            names.count == 1 && map_get_pointer(&decided, flow_find(import->state->flow,
                                                                    import->block, names.items[0]));
        if ((is_arm || is_select) && is_decided && op->live_after) {
            end = i + 1;
        } else if (!is_one_of(op->source, derivations)) {
            break;
        } else if (is_decided && op->outputs.count == 1) {
            map_put_pointer(&decided, op->outputs.items[0], op);
        }
    }
    return end;
}

static Contents import_conditional_arm(Import *import, void *state, bool is_true) {
    const Conditional *conditional = state;
    write_variables(import, conditional->changed, conditional->before);
    Content condition = {0};
    if (conditional->condition) {
        condition = variable_tensor(import, conditional->condition);
        Value *constant = ir_like(condition.value, is_true);
        if (shape_is_fixed(condition.value->shape)) {
            constant = ir_reshape(constant, condition.value->shape);
        } else {
            constant = ir_broadcast(constant, condition.value->shape);
        }
        variable_assign(import, conditional->condition, (Content){.value = constant});
    }
    if (is_true) {
        run_block(import, conditional->body);
    }
    import_enter(import, import->module->block);
    import_ops(import, conditional->block, conditional->begin + 1, conditional->end);
    import_leave(import);
    const Contents after = read_variables(import, conditional->changed);
    if (conditional->condition) {
        variable_assign(import, conditional->condition, condition);
    }
    return after;
}

static Value *all_have_elements(Import *import, const char *slot) {
    const Dim *zero = dim_constant(import->module, 0);
    const Dim *fewest = dim_constant(import->module, 1);
    const Strings names = source_slot(&import->op->inputs, slot);
    EACH(i, names) {
        const Content content = variable_content(import, input_variable(import, slot, i));
        if (!content.array) {
            fewest = dim_min(fewest, content.value ? value_count(content.value) : zero);
        }
    }
    return ir_dim(ELEMENT_I64, fewest);
}

static void import_conditional_block(Import *import) {
    Frame *frame = import_frame(import);
    Conditional conditional = {.block = frame->block,
                               .begin = frame->position,
                               .end = frame->position + 1,
                               .body = attribute_block(import, "sub_block")};
    const bool is_early = !has_input(import, "Cond"); /* it has the one slot X for both uses */
    Value *condition = attribute_bool(import, "is_scalar_condition", false)
                           ? input(import, is_early ? "X" : "Cond")
                           : all_have_elements(import, is_early ? "X" : "Input");
    int64_t known = 0;
    if (known_integer(condition, &known)) {
        if (known) {
            run_block(import, conditional.body);
        }
        return;
    }
    if (!is_early && condition == input(import, "Cond") && condition->element == ELEMENT_BOOL) {
        conditional.condition = input_variable(import, "Cond", 0);
        conditional.end = find_conditional_end(import, &conditional);
    }
    const uint64_t *live = frame->block->ops.items[conditional.end - 1].live_after;
    for (int i = conditional.begin; i < conditional.end; i++) {
        const FlowOp *op = &frame->block->ops.items[i];
        add_live_tensors(import, &conditional.changed, op->outputs, live);
        EACH(j, op->blocks) {
            add_live_tensors(import, &conditional.changed, op->blocks.items[j]->changes, live);
        }
    }
    conditional.before = read_variables(import, conditional.changed);
    write_variables(import, conditional.changed,
                    import_branch(import, condition, import_conditional_arm, &conditional));
    frame->position = conditional.end - 1;
}

typedef struct Choice {
    Value *mask;
    int index; /* of the candidate that is being tested */
} Choice;

static Contents choose_input(Import *import, Choice choice);

/* Arrays are copied at once, and so give no result. */
static Contents take_input(Import *import, int index) {
    const FlowVariable *from = input_variable(import, "X", index);
    const FlowVariable *to = output_variable(import, "Out", 0);
    Contents taken = {0};
    PUSH(import->context, &taken, variable_content(import, from));
    if (to && to->declaration->kind == SOURCE_TENSOR_ARRAY &&
        import->program->format == SOURCE_PROGRAM_DESC) {
        TensorArray *array = variable_array(import, to);
        if (from->declaration->kind == SOURCE_TENSOR_ARRAY) {
            array_assign(import, array, variable_array(import, from));
        }
        taken.items[0] = (Content){.array = array};
    }
    return taken;
}

static Contents import_choice_arm(Import *import, void *state, bool is_true) {
    const Choice *choice = state;
    return is_true ? take_input(import, choice->index)
                   : choose_input(import, (Choice){choice->mask, choice->index - 1});
}

static Contents choose_input(Import *import, Choice choice) {
    if (choice.index == 0) {
        return take_input(import, 0);
    }
    Value *is_chosen = ir_equal(choice.mask, ir_like(choice.mask, choice.index));
    return import_branch(import, is_chosen, import_choice_arm, &choice);
}

static Value *input_mask(Import *import, int count) {
    Value *mask = ir_cast(ir_reshape(input(import, "Mask"), (Shape){0}), ELEMENT_I64);
    ir_check_range(mask, dim_constant(import->module, 0), dim_constant(import->module, count),
                   "the mask");
    return mask;
}

static void import_select_input(Import *import) {
    const int count = source_slot(&import->op->inputs, "X").count;
    if (count == 0 || count > MAX_BLOCK_DEPTH) {
        import_fail(import, "it has %d candidates, but must have 1 to %d", count, MAX_BLOCK_DEPTH);
    }
    const Choice choice = {input_mask(import, count), count - 1};
    output_content(import, "Out", 0, choose_input(import, choice).items[0]);
}

/* Paddle leaves the other outputs uninitialised, so they may hold anything. */
static void import_select_output(Import *import) {
    const int count = output_count(import, "Out");
    input_mask(import, count);
    for (int i = 0; i < count; i++) {
        output_content(import, "Out", i, input_content(import, "X", 0));
    }
}

/* while. */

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

/* PIR's if and while. */

/* Its operands are read by the op that owns the block. */
static void import_yield(Import *import) {
    (void)import;
}

static Contents yielded(const Import *import, const FlowBlock *block, int count) {
    const SourceOp *last = block->ops.count ? block->ops.items[block->ops.count - 1].source : NULL;
    const Strings names =
        last && string_equals(last->type, "yield") ? source_slot(&last->inputs, "X") : (Strings){0};
    if (names.count != count) {
        import_fail(import, "its block yields %d values, but must yield %d", names.count, count);
    }
    Contents contents = {0};
    EACH(i, names) {
        PUSH(import->context, &contents,
             variable_content(import, inner_variable(import, block, names.items[i])));
    }
    return contents;
}

static Contents import_if_arm(Import *import, void *state, bool is_true) {
    const Conditional *conditional = state;
    FlowBlock *block = attribute_block(import, is_true ? "true_block" : "false_block");
    write_variables(import, conditional->changed, conditional->before);
    import_reset_block(import, block);
    import_block(import, block);
    Contents after = read_variables(import, conditional->changed);
    const Contents results = yielded(import, block, output_count(import, "Out"));
    EACH(i, results) {
        PUSH(import->context, &after, results.items[i]);
    }
    return after;
}

static void import_if(Import *import) {
    Conditional conditional = {.changed = changed_tensors(import)};
    conditional.before = read_variables(import, conditional.changed);
    output_results(import, conditional.changed,
                   import_branch(import, input(import, "Cond"), import_if_arm, &conditional));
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

static const char branch_limits[] =
    "A variable has one rank on both paths. Where the path taken leaves it unset, or gives it a "
    "one-element placeholder, it has the type that the other path gives it.";
static const char loop_limits[] = "From the second iteration on, a variable keeps its element type "
                                  "and rank. One that no iteration sets holds zeros.";

IMPORTERS(control) = {
    {"conditional_block", import_conditional_block, .limits = branch_limits},
    {"conditional_block_infer", import_conditional_block, .limits = branch_limits},
    {"select_input", import_select_input, .limits = branch_limits},
    {"select_output", .import = import_select_output},
    {"if", import_if, .limits = branch_limits},
    {"while", import_while, .limits = loop_limits},
    {"while_loop", import_while_loop, .limits = loop_limits},
    {"yield", .import = import_yield},
    {"recurrent", .import = import_recurrent},
    {0},
};
