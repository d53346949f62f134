/* Gated recurrent units. The gradient computes each step's gates again.
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cuda/cuda_gru.h"

#include "kernels/cuda/cuda_recurrence.cuh"

namespace {

struct gru_cell {
    const pdrt_cuda_gru_shape &shape;
    const float *panels;
    const float *bias;
    /* The two gates, then what meets the reset gate: the product that it is to scale, or the state
     * that it has scaled. */
    float *gates;

    __device__ gru_cell(const pdrt_cuda_gru_shape &given, const pdrt_lane &lane,
                        const float *all_panels, const float *all_biases, float *scratch)
        : shape(given) {
        const int64_t size = shape.size;
        const int64_t floats =
            shape.resets_product ? pdrt_packed_size(size, 3 * size)
                                 : pdrt_packed_size(size, 2 * size) + pdrt_packed_size(size, size);
        panels = all_panels + lane.direction * floats;
        bias = all_biases + lane.direction * 3 * size;
        gates = scratch + lane.item * 3 * size;
    }
    __device__ int64_t update_at(int64_t unit) const {
        return shape.resets_product ? shape.size + unit : unit;
    }
    __device__ int64_t reset_at(int64_t unit) const {
        return shape.resets_product ? unit : shape.size + unit;
    }

    __device__ void open_gates(const float *state, const float *input) const {
        const int64_t size = shape.size;
        __syncthreads();
        PDRT_EACH_UNIT(column, (shape.resets_product ? 3 : 2) * size) {
            const float sum = bias[column] + pdrt_column_product(state, size, panels, size, column);
            gates[column] =
                column < 2 * size ? pdrt_activate(shape.gate_activation, sum + input[column]) : sum;
            if (!shape.resets_product && column >= size) {
                gates[size + column] = gates[column] * state[column - size];
            }
        }
        __syncthreads();
    }

    __device__ float candidate(const float *input, int64_t unit) const {
        const int64_t size = shape.size;
        const float *met = gates + 2 * size;
        const float sum =
            shape.resets_product
                ? met[unit] * gates[unit]
                : bias[2 * size + unit] +
                      pdrt_column_product(met, size, panels + pdrt_packed_size(size, 2 * size),
                                          size, unit);
        return pdrt_activate(shape.candidate_activation, sum + input[2 * size + unit]);
    }
};

} // namespace

PDRT_HEAVY_KERNEL gru(pdrt_work work, pdrt_cuda_gru_shape shape, const int64_t *starts,
                      const int64_t *lengths, const float *input, const float *panels,
                      const float *bias, const float *initial, float *history, float *final_state,
                      float *scratch) {
    const int64_t size = shape.size;
    PDRT_EACH_BLOCK(item, work) {
        const pdrt_lane lane(shape.walk, starts, lengths, item);
        const gru_cell cell(shape, lane, panels, bias, scratch);
        for (int64_t step = 0; step < lane.length; step++) {
            const float *state = lane.state_before(step, initial, history, size);
            const float *own_input = input + lane.row(step) * 3 * size;
            cell.open_gates(state, own_input);
            PDRT_EACH_UNIT(unit, size) {
                const float candidate = cell.candidate(own_input, unit);
                const float from = shape.update_keeps ? candidate : state[unit];
                const float to = shape.update_keeps ? state[unit] : candidate;
                history[lane.row(step) * size + unit] =
                    from + cell.gates[cell.update_at(unit)] * (to - from);
            }
        }
        pdrt_copy_units(final_state + item * size,
                        lane.state_before(lane.length, initial, history, size), size);
    }
}

/* From the candidate's cotangent in `d_input`, on through the reset gate to the state before. */
PDRT_DEVICE void unreset(const gru_cell &cell, const float *state, const float *turned,
                         float *d_input, float *candidate_row, float *carried) {
    const int64_t size = cell.shape.size;
    const bool resets_product = cell.shape.resets_product != 0;
    __syncthreads();
    PDRT_EACH_UNIT(unit, size) {
        const float reset = cell.gates[cell.reset_at(unit)];
        const float met = cell.gates[2 * size + unit];
        const float d_scaled =
            resets_product
                ? d_input[2 * size + unit]
                : pdrt_column_product(d_input + 2 * size, size,
                                      turned + pdrt_packed_size(2 * size, size), size, unit);
        d_input[cell.reset_at(unit)] = d_scaled * (resets_product ? met : state[unit]) *
                                       pdrt_gate_slope(cell.shape.gate_activation, reset);
        candidate_row[unit] = resets_product ? d_scaled * reset : met;
        carried[unit] += resets_product ? 0 : d_scaled * reset;
    }
    __syncthreads();
    PDRT_EACH_UNIT(unit, size) {
        const int64_t depth = (resets_product ? 3 : 2) * size;
        carried[unit] += pdrt_column_product(d_input, 2 * size, turned, depth, unit) +
                         pdrt_column_product(candidate_row, depth - 2 * size,
                                             turned + 2 * size * PDRT_PANEL, depth, unit);
    }
}

/* `d_initial` carries the cotangent of the state from step to step. */
PDRT_HEAVY_KERNEL gru_grad(pdrt_work work, pdrt_cuda_gru_shape shape, const int64_t *starts,
                           const int64_t *lengths, const float *input, const float *panels,
                           const float *bias, const float *initial, const float *turned_panels,
                           const float *history, const float *d_history, const float *d_final,
                           float *d_input, float *previous, float *d_initial, float *candidate_rows,
                           float *scratch) {
    const int64_t size = shape.size;
    PDRT_EACH_BLOCK(item, work) {
        const pdrt_lane lane(shape.walk, starts, lengths, item);
        const gru_cell cell(shape, lane, panels, bias, scratch);
        float *carried = d_initial + item * size;
        pdrt_copy_units(carried, d_final + item * size, size);
        for (int64_t step = lane.length - 1; step >= 0; step--) {
            const int64_t row = lane.row(step);
            const float *state = lane.state_before(step, initial, history, size);
            float *own_d_input = d_input + row * 3 * size;
            cell.open_gates(state, input + row * 3 * size);
            PDRT_EACH_UNIT(unit, size) {
                const float candidate = cell.candidate(input + row * 3 * size, unit);
                const float update = cell.gates[cell.update_at(unit)];
                const float kept = shape.update_keeps ? update : 1 - update;
                const float way = (shape.update_keeps ? 1 : -1) * (state[unit] - candidate);
                const float d_state = carried[unit] + d_history[row * size + unit];
                own_d_input[cell.update_at(unit)] =
                    d_state * way * pdrt_gate_slope(shape.gate_activation, update);
                own_d_input[2 * size + unit] =
                    d_state * (1 - kept) * pdrt_gate_slope(shape.candidate_activation, candidate);
                carried[unit] = d_state * kept;
                previous[row * size + unit] = state[unit];
            }
            unreset(cell, state, turned_panels + lane.direction * pdrt_packed_size(3 * size, size),
                    own_d_input, candidate_rows + row * size, carried);
        }
    }
}

pdrt_status pdrt_cuda_gru(pdrt_context *context, const pdrt_cuda_gru_shape *shape,
                          const int64_t *starts, const int64_t *lengths, const float *input,
                          const float *panels, const float *bias, const float *initial,
                          float *history, float *final_state) {
    const pdrt_cuda_walk &walk = shape->walk;
    const int64_t size = shape->size;
    float *scratch = NULL;
    PDRT_TRY(pdrt_prepare_lanes(context, walk, 3 * size * size, 3 * size, &scratch));
    PDRT_TRY(pdrt_zero_rows(context, walk, history, size));
    return pdrt_launch_blocks(context, gru, walk.directions * walk.sequences, *shape, starts,
                              lengths, input, panels, bias, initial, history, final_state, scratch);
}

pdrt_status pdrt_cuda_gru_grad(pdrt_context *context, const pdrt_cuda_gru_shape *shape,
                               const int64_t *starts, const int64_t *lengths, const float *input,
                               const float *panels, const float *bias, const float *initial,
                               const float *turned_panels, const float *history,
                               const float *d_history, const float *d_final, float *d_input,
                               float *previous, float *d_initial, float *candidate_rows) {
    const pdrt_cuda_walk &walk = shape->walk;
    const int64_t size = shape->size;
    float *scratch = NULL;
    PDRT_TRY(pdrt_prepare_lanes(context, walk, 6 * size * size, 3 * size, &scratch));
    PDRT_TRY(pdrt_zero_rows(context, walk, d_input, 3 * size));
    PDRT_TRY(pdrt_zero_rows(context, walk, previous, size));
    PDRT_TRY(pdrt_zero_rows(context, walk, candidate_rows, size));
    return pdrt_launch_blocks(context, gru_grad, walk.directions * walk.sequences, *shape, starts,
                              lengths, input, panels, bias, initial, turned_panels, history,
                              d_history, d_final, d_input, previous, d_initial, candidate_rows,
                              scratch);
}
