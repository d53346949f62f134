/* The lattice of CTC, on logarithms. Its states are the labels, with a blank before, between and
 * after them.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_CTC_LATTICE_H
#define PDRT_CTC_LATTICE_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct pdrt_lattice {
    const int64_t *labels;
    int64_t last; /* the last state: twice the number of labels */
    int64_t blank;
} pdrt_lattice;

static inline double pdrt_log_add(double a, double b) {
    const double larger = a > b ? a : b;
    return larger == -INFINITY ? a + b : larger + log1p(exp(-fabs(a - b)));
}

static inline double pdrt_log_sum_exp(const float *logits, int64_t classes) {
    float largest = logits[0];
    for (int64_t c = 1; c < classes; c++) {
        largest = logits[c] > largest ? logits[c] : largest;
    }
    double total = 0;
    for (int64_t c = 0; c < classes; c++) {
        total += expf(logits[c] - largest);
    }
    return largest + log(total);
}

static inline int64_t pdrt_lattice_class(const pdrt_lattice *lattice, int64_t state) {
    return state % 2 ? lattice->labels[state / 2] : lattice->blank;
}

/* Whether a path may reach `state` from two before it. */
static inline bool pdrt_lattice_skips(const pdrt_lattice *lattice, int64_t state) {
    const int64_t symbol = pdrt_lattice_class(lattice, state);
    return state > 2 && symbol != lattice->blank && symbol != lattice->labels[state / 2 - 1];
}

/* Whether so many steps can spell the labels, with a blank between equal ones. */
static inline bool pdrt_lattice_fits(const pdrt_lattice *lattice, int64_t steps) {
    int64_t needed = lattice->last / 2;
    for (int64_t i = 1; i < lattice->last / 2; i++) {
        needed += lattice->labels[i] == lattice->labels[i - 1];
    }
    return steps > 0 && needed <= steps;
}

static inline void pdrt_lattice_start(const pdrt_lattice *lattice, double *alpha) {
    for (int64_t state = 0; state <= lattice->last; state++) {
        alpha[state] = state == 0 ? 0 : -INFINITY;
    }
}

/* Extends the paths by one row of logits. `next` may be `alpha`. */
static inline void pdrt_lattice_step(const pdrt_lattice *lattice, const float *logits,
                                     int64_t classes, const double *alpha, double *next) {
    const double normaliser = pdrt_log_sum_exp(logits, classes);
    for (int64_t state = lattice->last; state >= 0; state--) {
        double sum = state > 0 ? pdrt_log_add(alpha[state], alpha[state - 1]) : alpha[state];
        sum = pdrt_lattice_skips(lattice, state) ? pdrt_log_add(sum, alpha[state - 2]) : sum;
        next[state] = sum + logits[pdrt_lattice_class(lattice, state)] - normaliser;
    }
}

/* The log-likelihood of the paths that have spelt every label. */
static inline double pdrt_lattice_end(const pdrt_lattice *lattice, const double *alpha) {
    const int64_t last = lattice->last;
    return last > 0 ? pdrt_log_add(alpha[last], alpha[last - 1]) : alpha[last];
}

#endif
