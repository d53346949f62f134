/* The optimizers other than Adam and its variants, and the ops that clipping applies to sparse
 * gradients. */
#include "frontend/maths.h"
#include "frontend/operands.h"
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

static void sgd(Update *update) {
    update_given_rows(update);
    update_descend(update, update->gradient);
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
    update_descend(update, attribute_bool(update->import, "use_nesterov", false)
                               ? ir_add(gradient, ir_multiply(velocity, mu))
                               : velocity);
}

/* Layer-wise adaptive rate scaling. */
static void lars_momentum(Update *update) {
    const double decay = listed_real(update, "lars_weight_decay", 0.0005);
    Value *gradient = decayed_gradient(update, 0);
    Value *own = whole_norm(update->table);
    Value *step = whole_norm(gradient);
    Value *trust =
        ir_divide(ir_multiply(own, setting(update, "lars_coeff", 0.001)),
                  ir_add(ir_add(step, ir_times(own, decay)), setting(update, "epsilon", 0)));
    Value *rate = update->rate;
    if (decay > 0 || saved_before(update->import, 2, 0)) {
        rate =
            ir_select(ir_less(ir_like(own, 0), ir_min(own, step)), ir_multiply(rate, trust), rate);
    }
    Value *change = ir_multiply(decayed_gradient(update, decay), rate);
    subtract_from_parameter(
        update, update_accumulate(update, "Velocity", setting(update, "mu", 0), change));
}

static void adapt_to(const Update *update, Value *squares) {
    update_descend(update, ir_divide(update->gradient,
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
    update_descend(update, direction);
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
    update_descend(update, ir_divide(moment, norm));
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

/* Follow the regularised leader. */
static void ftrl(Update *update) {
    update_given_rows(update);
    const double power = -attribute_real(update->import, "lr_power", -0.5);
    Value *one = ir_like(update->table, 1);
    Value *before = power_of(update_read(update, "SquaredAccumulator"), power);
    Value *after = power_of(
        update_accumulate(update, "SquaredAccumulator", one, square_of(update->gradient)), power);
    Value *pull = ir_multiply(ir_divide(ir_subtract(after, before), update->rate),
                              update_read(update, "Param"));
    Value *linear =
        update_accumulate(update, "LinearAccumulator", one, ir_subtract(update->gradient, pull));
    Value *l1 = setting(update, "l1", 0);
    Value *shrunk =
        ir_divide(ir_subtract(ir_multiply(l1, sign_of(linear)), linear),
                  ir_add(ir_divide(after, update->rate), ir_times(setting(update, "l2", 0), 2)));
    update_write(update, "Param",
                 ir_select(ir_less(l1, ir_unary(FUNCTION_ABS, linear)), shrunk, ir_like(one, 0)));
}

enum { SGD, MOMENTUM, LARS_MOMENTUM, ADAGRAD, DECAYED_ADAGRAD, ADADELTA, ADAMAX, RMSPROP, FTRL };

static void import_optimizer(Import *import) {
    static void (*const formulas[])(Update *) = {
        [SGD] = sgd,           [MOMENTUM] = momentum,
        [ADAGRAD] = adagrad,   [DECAYED_ADAGRAD] = decayed_adagrad,
        [ADADELTA] = adadelta, [ADAMAX] = adamax,
        [RMSPROP] = rmsprop,   [LARS_MOMENTUM] = lars_momentum,
        [FTRL] = ftrl};
    update_each(import, formulas[import->variant]);
}

static Value *counter_input(Import *import, const char *slot) {
    return input_as(import, slot, ELEMENT_I64, (Shape){0});
}

static Value *zero_where(Value *condition, Value *value) {
    return ir_select(condition, ir_like(value, 0), value);
}

/* For ModelAverage. The first sum is moved to the second now and then, to keep its precision. When
 * a window is full, both move to the third. */
static void import_average_accumulates(Import *import) {
    enum { MOST_TERMS = 16384 };
    Value *parameter = real_input(import, "param", 0);
    Value *sums[3];
    for (int k = 0; k < 3; k++) {
        sums[k] = input_as(import, string_printf(import->context, "in_sum_%d", k + 1),
                           parameter->element, parameter->shape);
    }
    Value *steps = ir_plus(counter_input(import, "in_num_updates"), 1);
    Value *terms = ir_plus(counter_input(import, "in_num_accumulates"), 1);
    Value *share =
        ir_times(ir_cast(steps, ELEMENT_F32), attribute_real(import, "average_window", 0));
    Value *window =
        ir_max(attribute_scalar(import, "min_average_window", NULL, ELEMENT_I64, 10000),
               ir_min(attribute_scalar(import, "max_average_window", NULL, ELEMENT_I64, 10000),
                      ir_cast(share, ELEMENT_I64)));
    Value *is_full = ir_binary(FUNCTION_LESS_EQUAL, window, terms);
    Value *moves =
        ir_equal(ir_binary(FUNCTION_MODULO, steps, ir_like(steps, MOST_TERMS)), ir_like(steps, 0));
    Value *first = ir_add(sums[0], parameter);
    Value *both = ir_add(first, sums[1]);
    output(import, "out_sum_1", zero_where(ir_binary(FUNCTION_OR, is_full, moves), first));
    output(import, "out_sum_2", zero_where(is_full, ir_select(moves, both, sums[1])));
    output(import, "out_sum_3", ir_select(is_full, both, sums[2]));
    output(import, "out_num_updates", ir_flatten(steps));
    output(import, "out_num_accumulates", ir_flatten(zero_where(is_full, terms)));
    output(import, "out_old_num_accumulates",
           ir_flatten(ir_select(is_full, terms, counter_input(import, "in_old_num_accumulates"))));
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
    {"lars_momentum", import_optimizer, .variant = LARS_MOMENTUM},
    {"ftrl", import_optimizer, .variant = FTRL},
    {"average_accumulates", .import = import_average_accumulates},
    {"merge_selected_rows", .import = import_merge_selected_rows},
    {"get_tensor_from_selected_rows", import_get_tensor_from_selected_rows,
     .limits = "Rows of one id are added up. A gradient from inside a loop gives every row."},
    {0},
};
