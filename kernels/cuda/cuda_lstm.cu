/* Long short-term memory. The gradient computes each step's gates again.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cuda/cuda_lstm.h"

#include "kernels/cuda/cuda_recurrence.cuh"

PDRT_DEVICE float limited(float value, float bound) {
    return bound > 0 ? pdrt_minf(pdrt_maxf(value, -bound), bound) : value;
}

/* No gradient passes a value that has reached its bound. */
PDRT_DEVICE float undo_limit(float cotangent, float value, float bound) {
    return bound > 0 && !(value > -bound && value < bound) ? 0 : cotangent;
}

static __host__ __device__ int64_t hidden_size(const pdrt_cuda_lstm_shape &shape) {
    return shape.projection > 0 ? shape.projection : shape.size;
}

namespace {

struct lstm_unit {
    float admit, forget, candidate, cell, reveal, shown;
};

/* Scratch for the four gates and the cell's output. */
constexpr int SCRATCH_ROWS = 5;

struct lstm_cell {
    const pdrt_cuda_lstm_shape &shape;
    const float *panels;
    const float *bias;
    float *gates;

    __device__ lstm_cell(const pdrt_cuda_lstm_shape &given, const pdrt_lane &lane,
                         const float *all_panels, const float *all_biases, float *scratch)
        : shape(given) {
        panels = all_panels +
                 lane.direction * (gate_floats() + pdrt_packed_size(shape.size, shape.projection));
        bias = all_biases + lane.direction * (shape.peepholes ? 7 : 4) * shape.size;
        gates = scratch + lane.item * SCRATCH_ROWS * shape.size;
    }
    __device__ int64_t gate_floats() const {
        return pdrt_packed_size(hidden_size(shape), 4 * shape.size);
    }
    __device__ int64_t candidate_at(int64_t unit) const {
        return (shape.candidate_first ? 0 : 2 * shape.size) + unit;
    }
    /* The forget gate follows. */
    __device__ int64_t admit_at(int64_t unit) const {
        return (shape.candidate_first ? shape.size : 0) + unit;
    }
    /* What the input, forget or output gate sees of `cell`. */
    __device__ float peep(int gate, int64_t unit, float cell) const {
        return shape.peepholes ? bias[(4 + gate) * shape.size + unit] * cell : 0;
    }

    __device__ void sum_gates(const float *hidden, const float *input) const {
        const int64_t depth = hidden_size(shape);
        __syncthreads();
        PDRT_EACH_UNIT(column, 4 * shape.size) {
            gates[column] = bias[column] +
                            pdrt_column_product(hidden, depth, panels, depth, column) +
                            input[column];
        }
        __syncthreads();
    }

    __device__ lstm_unit activate(int64_t unit, float old_cell) const {
        const int64_t admit = admit_at(unit);
        lstm_unit own;
        own.admit = pdrt_activate(shape.gate_activation, gates[admit] + peep(0, unit, old_cell));
        own.forget = pdrt_activate(shape.gate_activation,
                                   gates[admit + shape.size] + peep(1, unit, old_cell));
        own.candidate = pdrt_activate(shape.candidate_activation, gates[candidate_at(unit)]);
        own.cell = limited(old_cell * own.forget + own.candidate * own.admit, shape.cell_limit);
        own.reveal = pdrt_activate(shape.gate_activation,
                                   gates[3 * shape.size + unit] + peep(2, unit, own.cell));
        own.shown = pdrt_activate(shape.cell_activation, own.cell);
        return own;
    }

    /* Fills in the unit's part of `d_gates`, and returns the cotangent of its old cell. */
    __device__ float undo(int64_t unit, const lstm_unit &own, float old_cell, float d_output,
                          float d_cell, float *d_gates) const {
        const int64_t gate = shape.gate_activation;
        const float d_reveal = d_output * own.shown * pdrt_gate_slope(gate, own.reveal);
        d_cell += d_output * own.reveal * pdrt_gate_slope(shape.cell_activation, own.shown);
        d_cell = undo_limit(d_cell + peep(2, unit, d_reveal), own.cell, shape.cell_limit);
        const float d_admit = d_cell * own.candidate * pdrt_gate_slope(gate, own.admit);
        const float d_forget = d_cell * old_cell * pdrt_gate_slope(gate, own.forget);
        d_gates[candidate_at(unit)] =
            d_cell * own.admit * pdrt_gate_slope(shape.candidate_activation, own.candidate);
        d_gates[admit_at(unit)] = d_admit;
        d_gates[admit_at(unit) + shape.size] = d_forget;
        d_gates[3 * shape.size + unit] = d_reveal;
        return d_cell * own.forget + peep(0, unit, d_admit) + peep(1, unit, d_forget);
    }
};

/* The tensors of the hidden state or of the cell, in a gradient. */
struct unwound_state {
    const float *initial, *history, *d_history, *d_final;
    float *previous;
    float *d_initial; /* it carries the cotangent from step to step */
};

} // namespace

PDRT_HEAVY_KERNEL lstm(pdrt_work work, pdrt_cuda_lstm_shape shape, const int64_t *starts,
                       const int64_t *lengths, const float *input, const float *panels,
                       const float *bias, const float *initial_hidden, const float *initial_cell,
                       float *hidden_history, float *final_hidden, float *cell_history,
                       float *final_cell, float *scratch) {
    const int64_t size = shape.size;
    const int64_t width = hidden_size(shape);
    PDRT_EACH_BLOCK(item, work) {
        const pdrt_lane lane(shape.walk, starts, lengths, item);
        const lstm_cell cell(shape, lane, panels, bias, scratch);
        for (int64_t step = 0; step < lane.length; step++) {
            const int64_t row = lane.row(step);
            const float *old_cell = lane.state_before(step, initial_cell, cell_history, size);
            float *hidden = hidden_history + row * width;
            float *output = shape.projection > 0 ? cell.gates + 4 * size : hidden;
            cell.sum_gates(lane.state_before(step, initial_hidden, hidden_history, width),
                           input + row * 4 * size);
            PDRT_EACH_UNIT(unit, size) {
                const lstm_unit own = cell.activate(unit, old_cell[unit]);
                cell_history[row * size + unit] = own.cell;
                output[unit] = own.shown * own.reveal;
            }
            if (shape.projection > 0) {
                __syncthreads();
            }
            PDRT_EACH_UNIT(unit, shape.projection) {
                const float sum =
                    pdrt_column_product(output, size, cell.panels + cell.gate_floats(), size, unit);
                hidden[unit] = limited(pdrt_activate(shape.projection_activation, sum),
                                       shape.projection_limit);
            }
        }
        pdrt_copy_units(final_hidden + item * width,
                        lane.state_before(lane.length, initial_hidden, hidden_history, width),
                        width);
        pdrt_copy_units(final_cell + item * size,
                        lane.state_before(lane.length, initial_cell, cell_history, size), size);
    }
}

PDRT_HEAVY_KERNEL lstm_grad(pdrt_work work, pdrt_cuda_lstm_shape shape, const int64_t *starts,
                            const int64_t *lengths, const float *input, const float *panels,
                            const float *bias, const float *turned_panels, unwound_state hidden,
                            unwound_state cells, float *d_input, float *outputs, float *d_projected,
                            float *scratch) {
    const int64_t size = shape.size;
    const int64_t width = hidden_size(shape);
    const int64_t turned_floats = pdrt_packed_size(4 * size, width);
    PDRT_EACH_BLOCK(item, work) {
        const pdrt_lane lane(shape.walk, starts, lengths, item);
        const lstm_cell cell(shape, lane, panels, bias, scratch);
        const float *turned =
            turned_panels +
            lane.direction * (turned_floats + pdrt_packed_size(shape.projection, size));
        float *d_hidden = hidden.d_initial + item * width;
        float *d_cell = cells.d_initial + item * size;
        pdrt_copy_units(d_hidden, hidden.d_final + item * width, width);
        pdrt_copy_units(d_cell, cells.d_final + item * size, size);
        for (int64_t step = lane.length - 1; step >= 0; step--) {
            const int64_t row = lane.row(step);
            const float *old_hidden =
                lane.state_before(step, hidden.initial, hidden.history, width);
            const float *old_cell = lane.state_before(step, cells.initial, cells.history, size);
            PDRT_EACH_UNIT(unit, width) {
                hidden.previous[row * width + unit] = old_hidden[unit];
                d_hidden[unit] += hidden.d_history[row * width + unit];
                if (shape.projection > 0) {
                    const float value = hidden.history[row * width + unit];
                    d_projected[row * width + unit] =
                        undo_limit(d_hidden[unit], value, shape.projection_limit) *
                        pdrt_gate_slope(shape.projection_activation, value);
                }
            }
            cell.sum_gates(old_hidden, input + row * 4 * size);
            PDRT_EACH_UNIT(unit, size) {
                const lstm_unit own = cell.activate(unit, old_cell[unit]);
                const float d_output =
                    shape.projection > 0 ? pdrt_column_product(d_projected + row * width, width,
                                                               turned + turned_floats, width, unit)
                                         : d_hidden[unit];
                if (shape.projection > 0) {
                    outputs[row * size + unit] = own.shown * own.reveal;
                }
                cells.previous[row * size + unit] = old_cell[unit];
                d_cell[unit] = cell.undo(unit, own, old_cell[unit], d_output,
                                         d_cell[unit] + cells.d_history[row * size + unit],
                                         d_input + row * 4 * size);
            }
            __syncthreads();
            PDRT_EACH_UNIT(unit, width) {
                d_hidden[unit] =
                    pdrt_column_product(d_input + row * 4 * size, 4 * size, turned, 4 * size, unit);
            }
        }
    }
}

pdrt_status pdrt_cuda_lstm(pdrt_context *context, const pdrt_cuda_lstm_shape *shape,
                           const int64_t *starts, const int64_t *lengths, const float *input,
                           const float *panels, const float *bias, const float *initial_hidden,
                           const float *initial_cell, float *hidden_history, float *final_hidden,
                           float *cell_history, float *final_cell) {
    const pdrt_cuda_walk &walk = shape->walk;
    const int64_t size = shape->size;
    float *scratch = NULL;
    PDRT_TRY(pdrt_prepare_lanes(context, walk, 4 * size * hidden_size(*shape), SCRATCH_ROWS * size,
                                &scratch));
    PDRT_TRY(pdrt_zero_rows(context, walk, hidden_history, hidden_size(*shape)));
    PDRT_TRY(pdrt_zero_rows(context, walk, cell_history, size));
    return pdrt_launch_blocks(context, lstm, walk.directions * walk.sequences, *shape, starts,
                              lengths, input, panels, bias, initial_hidden, initial_cell,
                              hidden_history, final_hidden, cell_history, final_cell, scratch);
}

pdrt_status pdrt_cuda_lstm_grad(pdrt_context *context, const pdrt_cuda_lstm_shape *shape,
                                const int64_t *starts, const int64_t *lengths, const float *input,
                                const float *panels, const float *bias, const float *initial_hidden,
                                const float *initial_cell, const float *turned_panels,
                                const float *hidden_history, const float *d_hidden_history,
                                const float *d_final_hidden, const float *cell_history,
                                const float *d_cell_history, const float *d_final_cell,
                                float *d_input, float *previous_hidden, float *d_initial_hidden,
                                float *previous_cell, float *d_initial_cell, float *outputs,
                                float *d_projected) {
    const pdrt_cuda_walk &walk = shape->walk;
    const int64_t size = shape->size;
    const unwound_state hidden = {initial_hidden, hidden_history,  d_hidden_history,
                                  d_final_hidden, previous_hidden, d_initial_hidden};
    const unwound_state cells = {initial_cell, cell_history,  d_cell_history,
                                 d_final_cell, previous_cell, d_initial_cell};
    float *scratch = NULL;
    PDRT_TRY(pdrt_prepare_lanes(context, walk, 8 * size * hidden_size(*shape), SCRATCH_ROWS * size,
                                &scratch));
    PDRT_TRY(pdrt_zero_rows(context, walk, d_input, 4 * size));
    PDRT_TRY(pdrt_zero_rows(context, walk, previous_hidden, hidden_size(*shape)));
    PDRT_TRY(pdrt_zero_rows(context, walk, previous_cell, size));
    PDRT_TRY(pdrt_zero_rows(context, walk, outputs, shape->projection > 0 ? size : 0));
    PDRT_TRY(pdrt_zero_rows(context, walk, d_projected, shape->projection));
    return pdrt_launch_blocks(context, lstm_grad, walk.directions * walk.sequences, *shape, starts,
                              lengths, input, panels, bias, turned_panels, hidden, cells, d_input,
                              outputs, d_projected, scratch);
}
