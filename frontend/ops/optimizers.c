/* The optimizers other than Adam, and the ops that clipping applies to sparse gradients. */
#include "frontend/maths.h"
#include "frontend/update.h"

static Value *setting(const Update *update, const char *name, double otherwise) {
    return update_attribute(update, name, NULL, otherwise);
}

static Value *root_of(Value *value) {
    return ir_unary(FUNCTION_SQRT, value);
}

static void subtract_from_parameter(const Update *update, Value *change) {
    update_write(update, "Param", ir_subtract(update_read(update, "Param"), change));
}

static void descend(const Update *update, Value *direction) {
    subtract_from_parameter(update, ir_multiply(direction, update->rate));
}

static void sgd(Update *update) {
    update_given_rows(update);
    descend(update, update->gradient);
}

/* A merged op lists one for each parameter. */
static double listed_real(const Update *update, const char *name, double otherwise) {
    const Reals reals = attribute_reals(update->import, name);
    return update->index < reals.count ? reals.items[update->index] : otherwise;
}

static double weight_decay(const Update *update) {
    const SourceAttribute *methods =
        source_find_attribute(update->import->op, "regularization_method");
    const char *method = methods && update->index < methods->strings.count
                             ? methods->strings.items[update->index]
                             : "";
    if (method[0] && !string_equals(method, "l2_decay")) {
        import_fail(update->import, "regularization_method is %s, but must be l2_decay", method);
    }
    return method[0] ? listed_real(update, "regularization_coeff", 0) : 0;
}

static Value *decayed_gradient(const Update *update, double decay) {
    Value *gradient = ir_times(update->gradient, attribute_real(update->import, "rescale_grad", 1));
    return decay == 0 ? gradient : ir_add(gradient, ir_times(update->table, decay));
}

static void momentum(Update *update) {
    Value *mu = setting(update, "mu", 0);
    Value *gradient = decayed_gradient(update, weight_decay(update));
    Value *velocity = update_accumulate(update, "Velocity", mu, gradient);
    descend(update, attribute_bool(update->import, "use_nesterov", false)
                        ? ir_add(gradient, ir_multiply(velocity, mu))
                        : velocity);
}

static void adapt_to(const Update *update, Value *squares) {
    descend(update, ir_divide(update->gradient,
                              ir_add(root_of(squares), setting(update, "epsilon", 1e-6))));
}

static void adagrad(Update *update) {
    update_given_rows(update);
    adapt_to(update, update_accumulate(update, "Moment", ir_like(update->table, 1),
                                       square_of(update->gradient)));
}

static void decayed_adagrad(Update *update) {
    adapt_to(update, update_average(update, "Moment", setting(update, "decay", 0.95),
                                    square_of(update->gradient)));
}

static Value *adadelta_direction(const Update *update, Value *changes, Value *squares) {
    Value *epsilon = setting(update, "epsilon", 1e-6);
    Value *ratio = ir_divide(ir_add(changes, epsilon), ir_add(squares, epsilon));
    return ir_multiply(root_of(ratio), update->gradient);
}

/* Before it had a learning rate, Paddle's took its step from the average that it had just changed.
 */
static void adadelta(Update *update) {
    const char *slot = "AvgSquaredUpdate";
    Value *rho = setting(update, "rho", 0.95);
    Value *squares = update_average(update, "AvgSquaredGrad", rho, square_of(update->gradient));
    Value *direction = adadelta_direction(update, update_read(update, slot), squares);
    Value *changes = update_average(update, slot, rho, square_of(direction));
    if (!has_input(update->import, "LearningRate") && update_is_in_place(update, slot)) {
        direction = adadelta_direction(update, changes, squares);
    }
    descend(update, direction);
}

/* A `scale` op of its own advances the power of beta1. */
static void adamax(Update *update) {
    Value *moment =
        update_average(update, "Moment", setting(update, "beta1", 0.9), update->gradient);
    Value *faded =
        ir_add(ir_multiply(update_read(update, "InfNorm"), setting(update, "beta2", 0.999)),
               setting(update, "epsilon", 1e-8));
    Value *norm = ir_max(ir_unary(FUNCTION_ABS, update->gradient), faded);
    update_write(update, "InfNorm", norm);
    update->rate = ir_divide(update->rate, one_minus(update_number(update, "Beta1Pow")));
    descend(update, ir_divide(moment, norm));
}

static void rmsprop(Update *update) {
    Value *decay = setting(update, "decay", 0.9);
    Value *variance = update_average(update, "MeanSquare", decay, square_of(update->gradient));
    if (attribute_bool(update->import, "centered", false)) {
        variance = ir_subtract(
            variance, square_of(update_average(update, "MeanGrad", decay, update->gradient)));
    }
    Value *step = ir_divide(ir_multiply(update->gradient, update->rate),
                            root_of(ir_add(variance, setting(update, "epsilon", 1e-10))));
    subtract_from_parameter(
        update, update_accumulate(update, "Moment", setting(update, "momentum", 0), step));
}

enum { SGD, MOMENTUM, ADAGRAD, DECAYED_ADAGRAD, ADADELTA, ADAMAX, RMSPROP };

static void import_optimizer(Import *import) {
    static void (*const formulas[])(Update *) = {
        [SGD] = sgd,           [MOMENTUM] = momentum,
        [ADAGRAD] = adagrad,   [DECAYED_ADAGRAD] = decayed_adagrad,
        [ADADELTA] = adadelta, [ADAMAX] = adamax,
        [RMSPROP] = rmsprop};
    update_each(import, formulas[import->variant]);
}

static void import_merge_selected_rows(Import *import) {
    Value *dense = input(import, "X");
    const SparseRows sparse = sparse_rows(dense);
    output(import, "Out",
           sparse.ids ? ir_scatter_rows(sparse.ids, sparse.rows, dense->shape.dims[0]) : dense);
}

static void import_get_tensor_from_selected_rows(Import *import) {
    Value *dense = input(import, "X");
    const SparseRows sparse = sparse_rows(dense);
    output(import, "Out", sparse.ids ? sparse.rows : dense);
}

IMPORTERS(optimizers) = {
    {"sgd", import_optimizer, .variant = SGD},
    {"momentum", import_optimizer, .variant = MOMENTUM},
    {"merged_momentum", import_optimizer, .variant = MOMENTUM},
    {"adagrad", import_optimizer, .variant = ADAGRAD},
    {"decayed_adagrad", import_optimizer, .variant = DECAYED_ADAGRAD},
    {"adadelta", import_optimizer, .variant = ADADELTA},
    {"adamax", import_optimizer, .variant = ADAMAX},
    {"rmsprop", import_optimizer, .variant = RMSPROP},
    {"merge_selected_rows", .import = import_merge_selected_rows},
    {"get_tensor_from_selected_rows", import_get_tensor_from_selected_rows,
     .limits = "Rows of one id are added up. A gradient from inside a loop gives every row."},
    {0},
};
