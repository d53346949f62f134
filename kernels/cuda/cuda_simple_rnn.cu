/* state = activation(input + state x weights + bias).
 *
 * SPDX-License-Identifier: 0BSD */
#include "kernels/cuda/cuda_simple_rnn.h"

#include "kernels/cuda/cuda_recurrence.cuh"

PDRT_KERNEL simple_rnn(pdrt_work work, pdrt_cuda_simple_rnn_shape shape, const int64_t *starts,
                       const int64_t *lengths, const float *input, const float *panels,
                       const float *bias, const float *initial, float *history,
                       float *final_state) {
    const int64_t size = shape.size;
    PDRT_EACH_BLOCK(item, work) {
        const pdrt_lane lane(shape.walk, starts, lengths, item);
        const float *weights = panels + lane.direction * pdrt_packed_size(size, size);
        for (int64_t step = 0; step < lane.length; step++) {
            const float *state = lane.state_before(step, initial, history, size);
            PDRT_EACH_UNIT(unit, size) {
                const int64_t at = lane.row(step) * size + unit;
                const float sum = bias[lane.direction * size + unit] +
                                  pdrt_column_product(state, size, weights, size, unit);
                history[at] = pdrt_activate(shape.activation, sum + input[at]);
            }
            __syncthreads();
        }
        pdrt_copy_units(final_state + item * size,
                        lane.state_before(lane.length, initial, history, size), size);
    }
}

PDRT_KERNEL simple_rnn_grad(pdrt_work work, pdrt_cuda_simple_rnn_shape shape, const int64_t *starts,
                            const int64_t *lengths, const float *initial,
                            const float *turned_panels, const float *history,
                            const float *d_history, const float *d_final, float *d_input,
                            float *previous, float *d_initial) {
    const int64_t size = shape.size;
    PDRT_EACH_BLOCK(item, work) {
        const pdrt_lane lane(shape.walk, starts, lengths, item);
        const float *turned = turned_panels + lane.direction * pdrt_packed_size(size, size);
        float *carried = d_initial + item * size;
        pdrt_copy_units(carried, d_final + item * size, size);
        for (int64_t step = lane.length - 1; step >= 0; step--) {
            const int64_t start = lane.row(step) * size;
            pdrt_copy_units(previous + start, lane.state_before(step, initial, history, size),
                            size);
            PDRT_EACH_UNIT(unit, size) {
                d_input[start + unit] = (carried[unit] + d_history[start + unit]) *
                                        pdrt_gate_slope(shape.activation, history[start + unit]);
            }
            __syncthreads();
            PDRT_EACH_UNIT(unit, size) {
                carried[unit] = pdrt_column_product(d_input + start, size, turned, size, unit);
            }
        }
    }
}

pdrt_status pdrt_cuda_simple_rnn(pdrt_context *context, const pdrt_cuda_simple_rnn_shape *shape,
                                 const int64_t *starts, const int64_t *lengths, const float *input,
                                 const float *panels, const float *bias, const float *initial,
                                 float *history, float *final_state) {
    const pdrt_cuda_walk &walk = shape->walk;
    pdrt_account(context, 2 * walk.rows * walk.directions * shape->size * shape->size, 0);
    PDRT_TRY(pdrt_zero_rows(context, walk, history, shape->size));
    return pdrt_launch_blocks(context, simple_rnn, walk.directions * walk.sequences, *shape, starts,
                              lengths, input, panels, bias, initial, history, final_state);
}

pdrt_status pdrt_cuda_simple_rnn_grad(pdrt_context *context,
                                      const pdrt_cuda_simple_rnn_shape *shape,
                                      const int64_t *starts, const int64_t *lengths, const float *,
                                      const float *, const float *, const float *initial,
                                      const float *turned_panels, const float *history,
                                      const float *d_history, const float *d_final, float *d_input,
                                      float *previous, float *d_initial) {
    const pdrt_cuda_walk &walk = shape->walk;
    pdrt_account(context, 2 * walk.rows * walk.directions * shape->size * shape->size, 0);
    PDRT_TRY(pdrt_zero_rows(context, walk, d_input, shape->size));
    PDRT_TRY(pdrt_zero_rows(context, walk, previous, shape->size));
    return pdrt_launch_blocks(context, simple_rnn_grad, walk.directions * walk.sequences, *shape,
                              starts, lengths, initial, turned_panels, history, d_history, d_final,
                              d_input, previous, d_initial);
}
