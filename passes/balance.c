/* All channels of a tensor share one grid, so those with small values get few levels. A gain on
 * each evens them out, and the readers' weights undo it. Those have one step for each filter, and
 * would become uneven in turn, so the gain goes half way: the root of the ratio between how
 * strongly a channel is weighted and how large it is. That also leaves room for what the samples
 * missed. */
#include "passes/balance.h"

#include <math.h>

/* A channel counts as this share of the largest or more, as the samples may not have woken it. */
#define LEAST_SHARE (1.0 / 256)

/* Where a layer keeps the weights that join a filter to a channel. */
typedef struct Wiring {
    int64_t filters;
    int64_t channels; /* that each filter reads */
    int64_t taps;
    int64_t group_filters;
    bool is_dense;
} Wiring;

static Wiring wiring_of(const Op *layer) {
    const Value *weights = layer->operands.items[1];
    const int64_t rows = weights->shape.dims[0]->constant;
    const int64_t columns = weights->shape.dims[1]->constant;
    return layer->definition == &op_matmul
               ? (Wiring){columns, rows, 1, columns, true}
               : (Wiring){rows, columns, value_count(weights)->constant / rows / columns,
                          rows / op_integer(layer, "groups"), false};
}

/* `k` runs over a filter's channels, and within those over its taps. */
static int64_t place_of(const Wiring *wiring, int64_t filter, int64_t k) {
    return wiring->is_dense ? k * wiring->filters + filter
                            : filter * wiring->channels * wiring->taps + k;
}

static int64_t channel_of(const Wiring *wiring, int64_t filter, int64_t k) {
    return filter / wiring->group_filters * wiring->channels + k / wiring->taps;
}

/* Adds to each channel's strength its share in the squared weights of each filter. */
static void add_strengths(const Op *layer, double *strengths) {
    const Wiring wiring = wiring_of(layer);
    const float *weights = value_data(layer->operands.items[1]);
    const int64_t depth = wiring.channels * wiring.taps;
    for (int64_t filter = 0; filter < wiring.filters; filter++) {
        double total = 0;
        for (int64_t k = 0; k < depth; k++) {
            const double weight = weights[place_of(&wiring, filter, k)];
            total += weight * weight;
        }
        for (int64_t k = 0; k < depth && total > 0 && isfinite(total); k++) {
            const double weight = weights[place_of(&wiring, filter, k)];
            strengths[channel_of(&wiring, filter, k)] += weight * weight / total;
        }
    }
}

static double magnitude(const Channel *channel) {
    return fmax(-channel->least, channel->most);
}

static double share(double part, double largest) {
    return largest > 0 ? fmax(part / largest, LEAST_SHARE) : 1;
}

/* They leave the largest magnitude as it was. */
static float *choose_gains(const Pair *pair) {
    Context *context = pair->value->module->context;
    double *strengths = NEW_ARRAY(context, double, pair->channels.count);
    float *gains = NEW_ARRAY(context, float, pair->channels.count);
    EACH(k, pair->layers) {
        add_strengths(pair->layers.items[k], strengths);
    }
    double strongest = 0;
    double largest = 0;
    EACH(c, pair->channels) {
        strongest = fmax(strongest, sqrt(strengths[c]));
        largest = fmax(largest, magnitude(&pair->channels.items[c]));
    }
    double peak = 0;
    EACH(c, pair->channels) {
        const double size = share(magnitude(&pair->channels.items[c]), largest);
        gains[c] = (float)sqrt(share(sqrt(strengths[c]), strongest) / size);
        peak = fmax(peak, gains[c] * size);
    }
    EACH(c, pair->channels) {
        gains[c] = (float)(gains[c] / peak);
    }
    return gains;
}

void pair_balance(Pair *pair) {
    pair->gains = pair->takes_gains ? choose_gains(pair) : NULL;
    EACH(c, pair->channels) {
        const double gain = pair->gains ? pair->gains[c] : 1;
        pair->least = fmin(pair->least, gain * pair->channels.items[c].least);
        pair->most = fmax(pair->most, gain * pair->channels.items[c].most);
    }
}

Value *balance_layer(Op *layer, const Pair *pair) {
    Module *module = layer->module;
    const Wiring wiring = wiring_of(layer);
    const Value *saved = layer->operands.items[1];
    const int64_t depth = wiring.channels * wiring.taps;
    const int64_t count = wiring.filters * depth;
    float *weights = COPY_ARRAY(module->context, float, value_data(saved), count);
    float *losses = NEW_ARRAY(module->context, float, wiring.filters);
    float *row = NEW_ARRAY(module->context, float, depth);
    for (int64_t filter = 0; filter < wiring.filters; filter++) {
        for (int64_t k = 0; k < depth; k++) {
            float *weight = &weights[place_of(&wiring, filter, k)];
            row[k] = *weight /= pair->gains ? pair->gains[channel_of(&wiring, filter, k)] : 1;
        }
        const double step = filter_step(row, depth);
        double loss = 0;
        for (int64_t k = 0; k < depth && step > 0 && pair->rows > 0; k++) {
            const int64_t c = channel_of(&wiring, filter, k);
            const double mean = pair->channels.items[c].sum / pair->rows;
            loss +=
                (row[k] - rint(row[k] / step) * step) * mean * (pair->gains ? pair->gains[c] : 1);
        }
        losses[filter] = (float)loss;
    }
    layer->operands.items[1] = ir_weight(module, saved->name, ELEMENT_F32, saved->shape, weights);
    return ir_weight(module, saved->name, ELEMENT_F32, SHAPE(dim_constant(module, wiring.filters)),
                     losses);
}
