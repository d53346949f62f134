/* Declares a step's variables, combines and checks what its first part gives, and stores their
 * next values. */
#include "frontend/training.h"

#include "frontend/maths.h"
#include "frontend/roles.h"
#include "frontend/shards.h"
#include "frontend/sparse.h"
#include "frontend/training_parts.h"
#include "ir/gradient.h"

bool is_kept_in_training(const FlowVariable *variable) {
    const SourceVariable *declaration = variable->declaration;
    return declaration->is_persistable && declaration->kind == SOURCE_TENSOR && !variable->is_cut &&
           !declaration->unsupported_element;
}

static void note_all(Map *set, FlowVariables variables) {
    EACH(k, variables) {
        map_put_pointer(set, variables.items[k], set);
    }
}

static Map find_written(const Flow *flow) {
    Map written = {.context = flow->context};
    EACH(i, flow->main->ops) {
        const FlowOp *op = &flow->main->ops.items[i];
        note_all(&written, op->outputs);
        EACH(b, op->blocks) {
            note_all(&written, op->blocks.items[b]->changes);
        }
    }
    return written;
}

/* One that is only written needs no saved value, and starts as zeros. */
static Value *initial_value(const Import *import, const SourceVariable *declaration) {
    Integers extents = {0};
    EACH(axis, declaration->shape) {
        const int64_t extent = declaration->shape.items[axis];
        PUSH(import->context, &extents, extent < 0 ? 1 : extent);
    }
    const Shape shape = shape_fixed(import->module, extents.count, extents.items);
    const void *data = declaration->data
                           ? declaration->data
                           : context_allocate(import->context,
                                              (size_t)shape_count(import->module, shape)->constant,
                                              element_size(declaration->element));
    return ir_weight(import->module, declaration->name, declaration->element, shape, data);
}

/* Ops read the variables that none of them writes as constants, which passes may fold. One that
 * is fed, such as a learning rate, keeps what it was last given. */
static TrainedVariables declare_variables(const Import *import, const VariableRole *roles) {
    const FlowBlock *block = import->state->flow->main;
    const Map written = find_written(import->state->flow);
    TrainedVariables trained = {0};
    EACH(i, block->variables) {
        FlowVariable *variable = block->variables.items[i];
        const SourceVariable *declaration = variable->declaration;
        const bool is_fed = variable->is_cut && declaration->is_persistable && declaration->data;
        const bool is_written = is_fed || map_get_pointer(&written, variable) != NULL;
        const bool is_output = is_written && !flow_is_live(block->live_at_start, variable);
        if (!(is_fed || is_kept_in_training(variable)) || !(declaration->data || is_output)) {
            continue;
        }
        Value *initial = initial_value(import, declaration);
        Value *value = ir_variable(declaration->name, initial);
        value->name = declaration->name;
        variable_set_role(value, roles[variable->number]);
        if (is_written) {
            PUSH(import->context, &trained.variables, variable);
            PUSH(import->context, &trained.values, value);
        } else {
            value = variable->is_watched ? ir_barrier(initial, false) : initial;
        }
        import->state->initial[variable->number].value = value;
    }
    return trained;
}

static void check_finite(const Import *import, const char *kind, const FlowVariable *variable,
                         Value *value) {
    ir_check_finite(value,
                    string_printf(import->context, "the %s %s", kind, variable->declaration->name));
}

/* What `grad` hands to `apply`. A dense gradient has no ids, and is all `rows`. */
static SparseRows take_gradient(const Import *import, const FlowVariable *variable) {
    Value *dense = variable_content(import, variable).value;
    const SparseRows sparse = dense && variable->declaration->kind == SOURCE_SELECTED_ROWS
                                  ? sparse_rows(dense)
                                  : (SparseRows){0};
    return sparse.ids && shape_is_fixed(shape_remove(sparse.rows->shape, 0))
               ? sparse
               : (SparseRows){.rows = dense && element_is_float(dense->element) ? dense : NULL};
}

/* The squares add up in f64, where no finite gradient overflows. */
static void clip(Module *module, SparseRows *gradients, int count, double clip_norm) {
    Value *total = ir_number(module, ELEMENT_F64, 0);
    for (int k = 0; k < count; k++) {
        if (gradients[k].rows) {
            Value *squares = square_of(ir_cast(gradients[k].rows, ELEMENT_F64));
            total = ir_add(total, reduce_whole(FUNCTION_ADD, squares));
        }
    }
    Value *limit = ir_like(total, clip_norm);
    Value *factor = ir_divide(limit, ir_max(ir_unary(FUNCTION_SQRT, total), limit));
    for (int k = 0; k < count; k++) {
        Value *rows = gradients[k].rows;
        gradients[k].rows = rows ? ir_multiply(rows, ir_cast(factor, rows->element)) : NULL;
    }
}

/* A gradient that comes out of a loop may have a type that hides its size. */
static Value *with_declared_shape(const Import *import, const FlowVariable *variable,
                                  Value *value) {
    const Integers declared = variable->declaration->shape;
    bool is_known = !shape_is_fixed(value->shape) && declared.count == value->shape.rank;
    EACH(axis, declared) {
        is_known &= declared.items[axis] >= 0;
    }
    return is_known ? ir_assume(value, shape_fixed(import->module, declared.count, declared.items),
                                "a gradient")
                    : value;
}

/* Returns the loss of the whole batch. The gradient of something that has a row for each example
 * stays the rank's own. */
static Value *combine_gradients(const Import *import, Value *loss, FlowVariables variables,
                                SparseRows *gradients) {
    Portions portions = {0};
    VECTOR(SparseRows *) places = {0};
    EACH(k, variables) {
        SparseRows *gradient = &gradients[k];
        if (gradient->rows && !gradient->ids) {
            gradient->rows = with_declared_shape(import, variables.items[k], gradient->rows);
        }
        if (gradient->rows && (gradient->ids || shape_is_fixed(gradient->rows->shape))) {
            PUSH(import->context, &portions, (Portion){gradient->ids, gradient->rows});
            PUSH(import->context, &places, gradient);
        }
    }
    loss = shards_combine_gradients(import->state->shards, loss, portions);
    EACH(k, places) {
        *places.items[k] = (SparseRows){portions.items[k].ids, portions.items[k].values};
    }
    return loss;
}

static void assign_value(const Import *import, const FlowVariable *variable, Value *value) {
    Content content = variable_content(import, variable);
    content.value = value;
    variable_assign(import, variable, content);
}

/* Combines and checks the variables that `grad` has changed, and later steps will read. */
static void settle_staged_state(const Import *import, TrainedVariables trained) {
    FlowVariables variables = {0};
    Values staged = {0};
    EACH(k, trained.variables) {
        FlowVariable *variable = trained.variables.items[k];
        Value *value = variable_content(import, variable).value;
        if (value && value != trained.values.items[k] &&
            flow_is_live(import->state->flow->main->live_at_start, variable)) {
            PUSH(import->context, &variables, variable);
            PUSH(import->context, &staged, value);
        }
    }
    shards_combine(import->state->shards, staged);
    EACH(k, variables) {
        assign_value(import, variables.items[k], staged.items[k]);
        check_finite(import, "next value of", variables.items[k], staged.items[k]);
    }
}

static void hand_over(const Import *import, TrainingPhase phase, double clip_norm) {
    Module *module = import->module;
    const FlowVariables variables = phase.gradients;
    SparseRows *gradients = NEW_ARRAY(import->context, SparseRows, variables.count);
    module->origin = "merge_selected_rows";
    EACH(k, variables) {
        gradients[k] = take_gradient(import, variables.items[k]);
    }
    module->origin = NULL;
    Value *loss = phase.loss ? variable_content(import, phase.loss).value : NULL;
    loss = combine_gradients(import, loss, variables, gradients);
    if (phase.loss && loss) {
        check_finite(import, "loss", phase.loss, loss);
    }
    EACH(k, variables) {
        if (gradients[k].rows) {
            check_finite(import, "gradient", variables.items[k], gradients[k].rows);
        }
    }
    if (clip_norm > 0) {
        module->origin = "clip_by_global_norm";
        clip(module, gradients, variables.count, clip_norm);
    }
    EACH(k, variables) {
        const SparseRows given = gradients[k];
        if (given.ids) {
            const Dim *height = variable_content(import, variables.items[k]).value->shape.dims[0];
            assign_value(import, variables.items[k],
                         ir_scatter_rows(given.ids, given.rows, height));
        } else if (given.rows) {
            assign_value(import, variables.items[k], given.rows);
        }
    }
    module->origin = NULL;
}

TrainedVariables training_import(Import *import, double clip_norm) {
    const Flow *flow = import->state->flow;
    const TrainingPhases phases = training_phases(flow);
    const int last_apply = phases.items[phases.count - 1].first_of_apply;
    import->state->shards = shards_create(import->module);
    const TrainedVariables trained = declare_variables(import, variable_roles(flow, last_apply));
    EACH(k, phases) {
        import_ops(import, flow->main, k > 0 ? phases.items[k - 1].first_of_apply : 0,
                   phases.items[k].first_of_apply);
        hand_over(import, phases.items[k], clip_norm);
    }
    settle_staged_state(import, trained);
    import_ops(import, flow->main, last_apply, flow->main->ops.count);
    return trained;
}

/* Whatever else differs among ranks: next values, and the outputs that sum up the batch. */
static void combine_results(Module *module, Shards *shards, Values next) {
    Values values = {0};
    VECTOR(Value **) places = {0};
    EACH(k, next) {
        PUSH(module->context, &places, &next.items[k]);
    }
    EACH(k, module->outputs) {
        if (!shards_have_rows(shards, module->outputs.items[k].value)) {
            PUSH(module->context, &places, &module->outputs.items[k].value);
        }
    }
    EACH(k, places) {
        PUSH(module->context, &values, *places.items[k]);
    }
    shards_combine(shards, values);
    EACH(k, places) {
        *places.items[k] = values.items[k];
    }
}

void training_commit(const Import *import, TrainedVariables trained) {
    Values variables = {0};
    Values next = {0};
    EACH(k, trained.variables) {
        const FlowVariable *variable = trained.variables.items[k];
        Value *present = trained.values.items[k];
        Value *last = variable_content(import, variable).value;
        /* Users make results persistable to fetch them. One whose size varies is not kept. */
        const bool is_state =
            !variable->is_cut && flow_is_live(import->state->flow->main->live_at_start, variable);
        if (!last || last == present || (value_count(last) != value_count(present) && !is_state)) {
            continue;
        }
        ir_require_equal(value_count(last), value_count(present),
                         string_printf(import->context,
                                       "the elements of %s after a step and before",
                                       variable->declaration->name));
        PUSH(import->context, &variables, present);
        PUSH(import->context, &next, ir_cast(ir_reshape(last, present->shape), present->element));
    }
    combine_results(import->module, import->state->shards, next);
    ir_commit(import->module, variables, next);
}
