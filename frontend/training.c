/* Declares a step's variables, checks what its first part gives, and stores their next values. */
#include "frontend/training.h"

#include "frontend/maths.h"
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
static TrainedVariables declare_variables(const Import *import) {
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
    return sparse.ids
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

static void hand_over(const Import *import, FlowVariables variables, double clip_norm) {
    Module *module = import->module;
    SparseRows *gradients = NEW_ARRAY(import->context, SparseRows, variables.count);
    EACH(k, variables) {
        module->origin = "merge_selected_rows";
        gradients[k] = take_gradient(import, variables.items[k]);
        module->origin = NULL;
        if (gradients[k].rows) {
            check_finite(import, "gradient", variables.items[k], gradients[k].rows);
        }
    }
    if (clip_norm > 0) {
        module->origin = "clip_by_global_norm";
        clip(module, gradients, variables.count, clip_norm);
    }
    EACH(k, variables) {
        Content content = variable_content(import, variables.items[k]);
        const SparseRows given = gradients[k];
        if (given.rows) {
            content.value =
                given.ids ? ir_scatter_rows(given.ids, given.rows, content.value->shape.dims[0])
                          : given.rows;
            variable_assign(import, variables.items[k], content);
        }
    }
    module->origin = NULL;
}

TrainedVariables training_import(Import *import, double clip_norm) {
    FlowBlock *block = import->state->flow->main;
    const TrainingParts parts = training_parts(import->state->flow);
    const TrainedVariables trained = declare_variables(import);
    import_ops(import, block, 0, parts.first_of_apply);
    Value *loss = parts.loss ? variable_content(import, parts.loss).value : NULL;
    if (loss) {
        check_finite(import, "loss", parts.loss, loss);
    }
    EACH(k, trained.variables) {
        const FlowVariable *variable = trained.variables.items[k];
        Value *staged = variable_content(import, variable).value;
        if (staged && staged != trained.values.items[k] &&
            flow_is_live(block->live_at_start, variable)) {
            check_finite(import, "next value of", variable, staged);
        }
    }
    hand_over(import, parts.gradients, clip_norm);
    import_ops(import, block, parts.first_of_apply, block->ops.count);
    return trained;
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
    ir_commit(import->module, variables, next);
}
