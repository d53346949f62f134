/* Conditionals, in both formats, and the block of a PyLayer, which always runs. */
#include "frontend/blocks.h"
#include "frontend/regions.h"
#include "frontend/tensor_array.h"

/* What variables held before a conditional. Each arm starts from that, even where nothing after
 * the conditional reads them. */
typedef struct Snapshot {
    FlowVariables variables;
    Contents contents;
} Snapshot;

static void remember(const Import *import, Snapshot *snapshot, FlowVariables variables) {
    EACH(i, variables) {
        PUSH(import->context, &snapshot->variables, variables.items[i]);
        PUSH(import->context, &snapshot->contents,
             import->state->contents[variables.items[i]->number]);
    }
}

static void remember_changes(const Import *import, Snapshot *snapshot, const FlowOp *op) {
    remember(import, snapshot, op->outputs);
    EACH(i, op->blocks) {
        remember(import, snapshot, op->blocks.items[i]->changes);
    }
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
    Snapshot before;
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
    write_variables(import, conditional->before.variables, conditional->before.contents);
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
        remember_changes(import, &conditional.before, op);
    }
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

/* PIR's if. */

/* Its operands are read by the op that owns the block. */
static void import_yield(Import *import) {
    (void)import;
}

static Contents import_if_arm(Import *import, void *state, bool is_true) {
    const Conditional *conditional = state;
    FlowBlock *block = attribute_block(import, is_true ? "true_block" : "false_block");
    write_variables(import, conditional->before.variables, conditional->before.contents);
    run_block(import, block);
    Contents after = read_variables(import, conditional->changed);
    const Contents results = yielded(import, block, output_count(import, "Out"));
    EACH(i, results) {
        PUSH(import->context, &after, results.items[i]);
    }
    return after;
}

static void import_if(Import *import) {
    Conditional conditional = {.changed = changed_tensors(import)};
    remember_changes(import, &conditional.before, import_flow_op(import));
    output_results(import, conditional.changed,
                   import_branch(import, input(import, "Cond"), import_if_arm, &conditional));
}

/* A PyLayer's first block is its forward function. PIR's has no other, and yields its results. */
static void import_pylayer(Import *import) {
    const FlowOp *op = import_flow_op(import);
    if (import->state->flow->trains || op->gradients.count > 0) {
        import_fail(import, "the backward function of a PyLayer is not supported");
    }
    if (op->blocks.count == 0) {
        import_fail(import, "it has no block");
    }
    run_block(import, op->blocks.items[0]);
    if (import->program->format == SOURCE_PIR) {
        output_results(import, (FlowVariables){0},
                       yielded(import, op->blocks.items[0], output_count(import, "Out")));
    }
}

static const char branch_limits[] =
    "A variable has one rank on both paths. Where the path taken leaves it unset, or gives it a "
    "one-element placeholder, it has the type that the other path gives it.";

IMPORTERS(conditionals) = {
    {"conditional_block", import_conditional_block, .limits = branch_limits},
    {"conditional_block_infer", import_conditional_block, .limits = branch_limits},
    {"select_input", import_select_input, .limits = branch_limits},
    {"select_output", .import = import_select_output},
    {"if", import_if, .limits = branch_limits},
    {"pylayer", import_pylayer, .limits = "It cannot be trained through."},
    {"yield", .import = import_yield},
    {0},
};
