/* Adam and AdamW: by a kernel for the usual f32 step, and by the formula for all others. */
#include "frontend/maths.h"
#include "frontend/update.h"

typedef struct Adam {
    Value *beta1;
    Value *beta2;
    Value *epsilon;
    Value *beta1_power;
    Value *beta2_power;
    double decay;
    bool is_lazy;
    bool has_unbiased_epsilon;
    bool is_amsgrad;
} Adam;

static void call_kernel(const Update *update, const Adam *adam, SparseRows sparse) {
    static const char *const slots[] = {"Param", "Moment1", "Moment2"};
    Module *module = update->import->module;
    const Shape shape = update->table->shape;
    Op *call = ir_call(module, "adam");
    for (size_t k = 0; k < COUNT_OF(slots); k++) {
        op_add_argument(call, update_input(update, slots[k]));
        update_output(update, slots[k], op_add_result(call, ELEMENT_F32, shape));
    }
    Value *const others[] = {sparse.ids ? sparse.rows : update->gradient,
                             sparse.ids ? sparse.ids : ir_number(module, ELEMENT_I64, 0),
                             update->rate,
                             adam->beta1,
                             adam->beta2,
                             adam->epsilon,
                             adam->beta1_power,
                             adam->beta2_power};
    for (size_t k = 0; k < COUNT_OF(others); k++) {
        op_add_argument(call, others[k]);
    }
    const int row_axes = sparse.ids ? 1 : 0;
    op_set_integer(call, "updates", COUNT_OF(slots));
    op_set_dim(call, "rows", shape_count(module, shape_part(shape, 0, row_axes)));
    op_set_dim(call, "width", shape_count(module, shape_part(shape, row_axes, shape.rank)));
    op_set_integer(call, "unbiased_epsilon", adam->has_unbiased_epsilon);
    op_set_real(call, "decay", adam->decay);
    if (sparse.ids) {
        op_set_integer(call, "sparse", 1);
        op_set_dim(call, "given", sparse.ids->shape.dims[0]);
        op_set_integer(call, "lazy", adam->is_lazy);
    }
    op_finish(call);
}

static void apply_formula(Update *update, const Adam *adam) {
    if (adam->is_lazy) {
        update_given_rows(update);
    }
    Value *gradient = update->gradient;
    Value *first = update_average(update, "Moment1", adam->beta1, gradient);
    Value *second = update_average(update, "Moment2", adam->beta2, square_of(gradient));
    if (adam->is_amsgrad) {
        second = ir_max(second, update_read(update, "Moment2Max"));
        update_write(update, "Moment2Max", second);
    }
    Value *root = ir_unary(FUNCTION_SQRT, one_minus(adam->beta2_power));
    Value *stride = ir_divide(ir_multiply(update->rate, root), one_minus(adam->beta1_power));
    Value *epsilon = adam->has_unbiased_epsilon ? ir_multiply(adam->epsilon, root) : adam->epsilon;
    Value *direction = ir_divide(first, ir_add(ir_unary(FUNCTION_SQRT, second), epsilon));
    Value *weights = update_read(update, "Param");
    if (adam->decay != 0) {
        weights = ir_multiply(weights, one_minus(ir_times(update->rate, adam->decay)));
    }
    update_write(update, "Param", ir_subtract(weights, ir_multiply(direction, stride)));
}

/* Returns the power that this step uses. Given a sparse gradient, Paddle advances it first. */
static Value *advance_power(const Update *update, const char *slot, Value *beta) {
    Import *import = update->import;
    Value *power = update_number(update, slot);
    if (attribute_bool(import, "use_global_beta_pow", false)) {
        return power;
    }
    Value *next = update_scale_number(update, slot, beta);
    return input_is_sparse(import, "Grad", update->index) && update_is_in_place(update, slot)
               ? next
               : power;
}

static void adam(Update *update) {
    Import *import = update->import;
    const bool decays = import->variant && attribute_bool(import, "with_decay", false);
    const bool is_sparse = input_is_sparse(import, "Grad", update->index);
    Adam adam = {
        .beta1 = update_attribute(update, "beta1", "Beta1Tensor", 0.9),
        .beta2 = update_attribute(update, "beta2", "Beta2Tensor", 0.999),
        .epsilon = update_attribute(update, "epsilon", "EpsilonTensor", 1e-8),
        .decay = decays ? attribute_real(import, "coeff", 0.01) : 0,
        .is_lazy = is_sparse && attribute_bool(import, "lazy_mode", false),
        .has_unbiased_epsilon = !saved_before(import, 2, 0),
        .is_amsgrad = attribute_bool(import, "amsgrad", false),
    };
    update->rate = ir_times(update->rate, attribute_real(import, "lr_ratio", 1));
    adam.beta1_power = advance_power(update, "Beta1Pow", adam.beta1);
    adam.beta2_power = advance_power(update, "Beta2Pow", adam.beta2);
    const bool is_usual =
        update->table->element == ELEMENT_F32 && !adam.is_amsgrad && !update->is_fixed;
    const SparseRows sparse =
        is_usual && is_sparse ? sparse_rows(update->gradient) : (SparseRows){0};
    if (is_usual && (sparse.ids || !adam.is_lazy)) {
        call_kernel(update, &adam, sparse);
    } else {
        apply_formula(update, &adam);
    }
}

static void import_adam(Import *import) {
    update_each(import, adam);
}

IMPORTERS(optimizers_adam) = {
    {"adam", .import = import_adam},
    {"merged_adam", .import = import_adam},
    {"adamw", import_adam, .variant = true,
     .limits = "Under lazy_mode, only the plain f32 step decays the rows that have no gradient."},
    {0},
};
