/* Recurrent layers against their formulas in double, and Viterbi against trying every path. */
#include "kernels/cpu/gates.h"
#include "kernels/cpu/gru.h"
#include "kernels/cpu/lstm.h"
#include "kernels/cpu/viterbi.h"
#include "tests/kernels/harness.h"

enum { MOST_SEQUENCES = 60, MOST_SIZE = 210 };

/* A padded, time-major batch. Only an LSTM uses the second of each pair. */
typedef struct layer {
    bool is_lstm;
    pdrt_walk walk;
    int64_t size;
    int64_t gates;
    int64_t starts[MOST_SEQUENCES];
    int64_t lengths[MOST_SEQUENCES];
    const float *input;
    const float *weights;
    const float *panels;
    const float *bias;
    const float *initial[2];
    float *history[2];
    float *final[2];
} layer;

static void make_results(layer *l) {
    for (int k = 0; k < 2; k++) {
        l->history[k] = blank_floats(l->walk.rows * l->walk.directions * l->size);
        l->final[k] = blank_floats(l->walk.directions * l->walk.sequences * l->size);
    }
}

static layer random_layer(void) {
    const int64_t steps = between(0, 4);
    const int64_t count = ONE_OF(0, 1, 2, 7, MOST_SEQUENCES);
    const int64_t directions = between(1, 2);
    layer l = {.is_lstm = between(0, 1),
               .walk = {steps * count, count, count, directions, between(0, 1)},
               .size = ONE_OF(1, 7, 16, 19, count > 2 ? 40 : MOST_SIZE)};
    l.gates = (l.is_lstm ? 4 : 3) * l.size;
    for (int64_t s = 0; s < count; s++) {
        l.starts[s] = s;
        l.lengths[s] = between(0, steps);
    }
    l.input = random_floats(l.walk.rows * directions * l.gates);
    l.weights = random_floats(directions * l.size * l.gates);
    l.panels = pack_panels(l.weights, directions, l.size, l.gates);
    l.bias = random_floats(directions * l.gates);
    for (int k = 0; k < 2; k++) {
        float *initial = random_floats(directions * count * l.size);
        for (int64_t i = ONE_OF(0, directions * count * l.size); i > 0; i--) {
            initial[i - 1] = 0;
        }
        l.initial[k] = initial;
    }
    make_results(&l);
    return l;
}

static void run(pdrt_context *context, const layer *l) {
    const pdrt_gru_shape gru = {l->walk, l->size, 1, 1, PDRT_GATE_SIGMOID, PDRT_GATE_TANH};
    const pdrt_lstm_shape lstm = {.walk = l->walk,
                                  .size = l->size,
                                  .gate_activation = PDRT_GATE_SIGMOID,
                                  .candidate_activation = PDRT_GATE_TANH,
                                  .cell_activation = PDRT_GATE_TANH};
    const pdrt_status status =
        l->is_lstm ? pdrt_lstm(context, &lstm, l->starts, l->lengths, l->input, l->panels, l->bias,
                               l->initial[0], l->initial[1], l->history[0], l->final[0],
                               l->history[1], l->final[1])
                   : pdrt_gru(context, &gru, l->starts, l->lengths, l->input, l->panels, l->bias,
                              l->initial[0], l->history[0], l->final[0]);
    assert_int_equal(status, PDRT_OK);
}

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

static void reference_step(const layer *l, int64_t direction, const float *x,
                           const float *const old[2], float next[2][MOST_SIZE]) {
    const int64_t n = l->size;
    double h[4 * MOST_SIZE] = {0};
    for (int64_t g = 0; g < l->gates; g++) {
        h[g] = l->bias[direction * l->gates + g];
        for (int64_t k = 0; k < n; k++) {
            h[g] += (double)old[0][k] * l->weights[(direction * n + k) * l->gates + g];
        }
    }
    for (int64_t c = 0; c < n; c++) {
        const double first = sigmoid(x[c] + h[c]);
        const double second = sigmoid(x[n + c] + h[n + c]);
        if (l->is_lstm) {
            const double cell = second * old[1][c] + first * tanh(x[2 * n + c] + h[2 * n + c]);
            next[0][c] = (float)(sigmoid(x[3 * n + c] + h[3 * n + c]) * tanh(cell));
            next[1][c] = (float)cell;
        } else {
            const double candidate = tanh(x[2 * n + c] + first * h[2 * n + c]);
            next[0][c] = (float)(second * old[0][c] + (1 - second) * candidate);
        }
    }
}

/* Each step starts from the kernel's own last state, so that rounding does not build up. */
static void check_sequence(const layer *l, int64_t direction, int64_t s) {
    const int states = l->is_lstm ? 2 : 1;
    const int64_t item = (direction * l->walk.sequences + s) * l->size;
    const float *old[2] = {l->initial[0] + item, l->initial[1] + item};
    for (int64_t p = 0; p < l->walk.rows / l->walk.sequences; p++) {
        const bool is_real = p < l->lengths[s];
        const int64_t position =
            is_real && direction != l->walk.reverse ? l->lengths[s] - 1 - p : p;
        const int64_t row = (s + position * l->walk.stride) * l->walk.directions + direction;
        float next[2][MOST_SIZE] = {{0}};
        if (is_real) {
            reference_step(l, direction, l->input + row * l->gates, old, next);
        }
        for (int k = 0; k < states; k++) {
            const float *actual = l->history[k] + row * l->size;
            expect_close(actual, next[k], l->size, is_real ? sum_tolerance(l->size) : 0);
            old[k] = is_real ? actual : old[k];
        }
    }
    for (int k = 0; k < states; k++) {
        expect_close(l->final[k] + item, old[k], l->size, 0);
    }
}

static void layers_follow_their_formulas(void **state) {
    (void)state;
    for (int64_t seed = 0; seed < 150; seed++) {
        pdrt_context *context = start_trial(seed);
        const layer l = random_layer();
        run(context, &l);
        for (int64_t item = 0; item < l.walk.directions * l.walk.sequences; item++) {
            check_sequence(&l, item / l.walk.sequences, item % l.walk.sequences);
        }
    }
}

static void a_sequence_ignores_its_neighbours(void **state) {
    (void)state;
    for (int64_t seed = 0; seed < 60; seed++) {
        pdrt_context *context = start_trial(seed);
        const layer batch = random_layer();
        layer alone = batch;
        make_results(&alone);
        for (int64_t s = 1; s < alone.walk.sequences; s++) {
            alone.lengths[s] = 0;
        }
        run(context, &batch);
        run(context, &alone);
        for (int64_t d = 0; d < batch.walk.directions && batch.walk.sequences > 0; d++) {
            const int64_t first = d * batch.walk.sequences * batch.size;
            expect_close(alone.final[0] + first, batch.final[0] + first, batch.size, 0);
        }
    }
}

static void activations_hold_at_any_magnitude(void **state) {
    (void)state;
    start_trial(0);
    enum { HALF = 2000, ALL = 2 * HALF + 3 };
    float *x = blank_floats(ALL);
    for (int64_t i = 0; i < HALF; i++) {
        x[i] = powf(1.01f, (float)i - 1300);
        x[HALF + i] = -x[i];
    }
    x[ALL - 2] = INFINITY;
    x[ALL - 3] = -INFINITY;
    float *actual = blank_floats(ALL);
    for (int activation = PDRT_GATE_SIGMOID; activation <= PDRT_GATE_TANH; activation++) {
        pdrt_activate(activation, actual, x, NULL, ALL);
        for (int64_t i = 0; i < ALL; i++) {
            const bool is_tanh = activation == PDRT_GATE_TANH;
            const float expected = is_tanh ? tanhf(x[i]) : (float)sigmoid(x[i]);
            expect_close(actual + i, &expected, 1, is_tanh ? 5e-7 * fabsf(expected) : 3e-7);
        }
    }
}

/* `scores` holds those of the first tag, of the last, and of each move. */
static float path_score(int64_t tags, int64_t length, const float *emission, const float *scores,
                        const int64_t *path) {
    float total = scores[tags + path[length - 1]];
    for (int64_t p = 0; p < length; p++) {
        total += emission[p * tags + path[p]];
        total += scores[(p == 0 ? 0 : 2 + path[p - 1]) * tags + path[p]];
    }
    return total;
}

static void viterbi_finds_the_best_path(void **state) {
    (void)state;
    enum { MOST_LENGTH = 3 };
    for (int64_t seed = 0; seed < 60; seed++) {
        pdrt_context *context = start_trial(seed);
        const int64_t tags = ONE_OF(1, 2, 5, 16, 19, 37);
        const int64_t length = between(1, MOST_LENGTH);
        const float *emission = random_floats(length * tags);
        const float *scores = random_floats((2 + tags) * tags);
        int64_t path[MOST_LENGTH] = {0};
        float best = -INFINITY;
        while (path[length - 1] < tags) {
            best = fmaxf(best, path_score(tags, length, emission, scores, path));
            for (int64_t p = 0; ++path[p] == tags && p + 1 < length; p++) {
                path[p] = 0;
            }
        }
        float found[2];
        assert_int_equal(pdrt_viterbi(context, &(pdrt_viterbi_shape){length, 2, tags},
                                      (int64_t[]){0, 0}, (int64_t[]){0, length}, emission, scores,
                                      scores + tags, scores + 2 * tags, path, found),
                         PDRT_OK);
        expect_close(found, (float[]){0, best}, 2, 2e-6);
        expect_close((float[]){path_score(tags, length, emission, scores, path)}, &best, 1, 2e-6);
    }
}

int run_sequence_tests(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(layers_follow_their_formulas),
                                       cmocka_unit_test(a_sequence_ignores_its_neighbours),
                                       cmocka_unit_test(activations_hold_at_any_magnitude),
                                       cmocka_unit_test(viterbi_finds_the_best_path)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
