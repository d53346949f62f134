/* The optimizers that keep Adam's two moments, but take another step: LAMB, NAdam and RAdam. */
#include "frontend/maths.h"
#include "frontend/update.h"

#include <math.h>

typedef struct Moments {
    Value *beta1;
    Value *beta2;
    Value *epsilon;
    Value *first;
    Value *second;
} Moments;

static Moments advance_moments(const Update *update) {
    Moments moments = {.beta1 = update_attribute(update, "beta1", NULL, 0.9),
                       .beta2 = update_attribute(update, "beta2", NULL, 0.999),
                       .epsilon = update_attribute(update, "epsilon", NULL, 1e-8)};
    moments.first = update_average(update, "Moment1", moments.beta1, update->gradient);
    moments.second = update_average(update, "Moment2", moments.beta2, square_of(update->gradient));
    return moments;
}

static Value *unbiased(Value *moment, Value *power) {
    return ir_divide(moment, one_minus(power));
}

static Value *over_root(Value *value, Value *square, Value *epsilon) {
    return ir_divide(value, ir_add(ir_unary(FUNCTION_SQRT, square), epsilon));
}

/* Releases whose op does not advance the powers do not correct for bias either. */
static void lamb(Update *update) {
    Import *import = update->import;
    Moments moments = advance_moments(update);
    if (output_count(import, "Beta1PowOut") > 0) {
        moments.first = unbiased(moments.first, update_number(update, "Beta1Pow"));
        moments.second = unbiased(moments.second, update_number(update, "Beta2Pow"));
        update_scale_number(update, "Beta1Pow", moments.beta1);
        update_scale_number(update, "Beta2Pow", moments.beta2);
    }
    const double decay = attribute_real(import, "weight_decay", 0);
    Value *direction = ir_add(over_root(moments.first, moments.second, moments.epsilon),
                              ir_times(update->table, decay));
    if (decay > 0 || attribute_bool(import, "always_adapt", true)) {
        Value *own = whole_norm(update->table);
        Value *step = whole_norm(direction);
        update->rate = ir_select(ir_less(ir_like(own, 0), ir_min(own, step)),
                                 ir_multiply(update->rate, ir_divide(own, step)), update->rate);
    }
    update_descend(update, direction);
}

/* NAdam and RAdam keep their powers in tensors of the parameter's shape. */
static Value *scale_accumulator(const Update *update, const char *slot, Value *factor) {
    Value *next = ir_multiply(update_read(update, slot), factor);
    update_write(update, slot, next);
    return next;
}

static void nadam(Update *update) {
    const double base = 0.96;
    const double decay = attribute_real(update->import, "momentum_decay", 0.004);
    const Moments moments = advance_moments(update);
    Value *fading = power_of(
        scale_accumulator(update, "MomentumDecayPow", ir_like(update->table, base)), decay);
    Value *mu = ir_multiply(moments.beta1, one_minus(ir_times(fading, 0.5)));
    Value *next_mu = ir_multiply(moments.beta1, one_minus(ir_times(fading, pow(base, decay) / 2)));
    Value *product = scale_accumulator(update, "MuProduct", mu);
    Value *first =
        ir_add(unbiased(ir_multiply(next_mu, moments.first), ir_multiply(product, next_mu)),
               unbiased(ir_multiply(one_minus(mu), update->gradient), product));
    Value *second = unbiased(moments.second, scale_accumulator(update, "Beta2Pow", moments.beta2));
    update_descend(update, over_root(first, second, moments.epsilon));
}

/* How well an average over that many steps estimates the variance. */
static Value *confidence_of(Value *length) {
    return ir_divide(ir_multiply(ir_plus(length, -4), ir_plus(length, -2)), length);
}

/* Rho holds t * beta2^t / (1 - beta2^t). The step is not adaptive until the average is long. */
static void radam(Update *update) {
    const Moments moments = advance_moments(update);
    Value *power = scale_accumulator(update, "Beta2Pow", moments.beta2);
    Value *rho = ir_multiply(update_read(update, "Rho"), ir_subtract(moments.beta2, power));
    rho = unbiased(ir_add(rho, power), power);
    update_write(update, "Rho", rho);
    Value *longest = ir_plus(unbiased(ir_like(rho, 2), moments.beta2), -1);
    Value *length = ir_subtract(longest, ir_times(rho, 2));
    Value *share = ir_divide(confidence_of(length), confidence_of(longest));
    Value *factor = over_root(ir_unary(FUNCTION_SQRT, ir_multiply(share, one_minus(power))),
                              moments.second, moments.epsilon);
    Value *first = unbiased(moments.first, scale_accumulator(update, "Beta1Pow", moments.beta1));
    update_descend(
        update, ir_select(ir_less(ir_like(length, 5), length), ir_multiply(first, factor), first));
}

enum { LAMB, NADAM, RADAM };

static void import_variant(Import *import) {
    static void (*const formulas[])(Update *) = {[LAMB] = lamb, [NADAM] = nadam, [RADAM] = radam};
    update_each(import, formulas[import->variant]);
}

IMPORTERS(optimizers_adam_variants) = {
    {"lamb", import_variant, .variant = LAMB},
    {"nadam", import_variant, .variant = NADAM},
    {"radam", import_variant, .variant = RADAM},
    {0},
};
