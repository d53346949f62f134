/* The gradients of recurrent layers. A kernel walks back through the steps, as kernels/cpu/unwind.h
 * describes. The gradients of the weights are then products over all rows at once. */
#include "ir/gradient/rules.h"
#include "support/text.h"

enum { INPUT = 2, PANELS, BIAS, INITIAL };

typedef struct Recurrence {
    const Op *call;
    const Dim *size;
    const Dim *projection; /* the size of the hidden state, where that is projected; or NULL */
    int directions;
    int gates; /* in multiples of the size */
    bool is_gru;
    bool is_split; /* the candidate has a matrix of its own */
    /* Of the backward kernel: */
    Value *d_input;
    Value *previous[2];
    Value *candidate_rows;
    Value *outputs;
    Value *d_projected;
} Recurrence;

static bool is_set(const Op *call, const char *name) {
    return op_find_attribute(call, name) && !dim_is(op_dim(call, name), 0);
}

/* Matrix `k` of a direction: that of the gates, and then the candidate's or the projection. */
static Shape matrix_shape(const Recurrence *recurrence, int k) {
    const Dim *size = recurrence->size;
    if (recurrence->projection) {
        return k == 0 ? SHAPE(recurrence->projection, dim_times(size, recurrence->gates))
                      : SHAPE(size, recurrence->projection);
    }
    return SHAPE(size, dim_times(size, recurrence->is_split ? 2 - k : recurrence->gates));
}

/* The transposes of the matrices that lie packed, one after another, in the call's panels. */
static Value *turned_panels(const Recurrence *recurrence) {
    Value *panels = ir_flatten(recurrence->call->operands.items[PANELS]);
    const Dim *width = dim_constant(panels->module, PANEL_WIDTH);
    const Dim *offset = dim_constant(panels->module, 0);
    Values turned = {0};
    const int matrices = recurrence->is_split || recurrence->projection ? 2 : 1;
    for (int k = 0; k < recurrence->directions * matrices; k++) {
        const Shape shape = matrix_shape(recurrence, k % matrices);
        const Dim *columns = shape.dims[1];
        Value *own = ir_subview(panels, offset,
                                SHAPE(dim_ceil_divide(columns, width), shape.dims[0], width));
        Value *matrix = ir_unpack(own, columns);
        PUSH(panels->module->context, &turned, ir_flatten(ir_pack(ir_move_axis(matrix, 1, 0))));
        offset = dim_add(offset, value_count(own));
    }
    return ir_concat(turned.items, turned.count, 0);
}

/* `count` of the parts that a direction has in each row, from `first` on. */
static Value *parts_of(const Recurrence *recurrence, Value *rows, int parts, int direction,
                       int first, int count) {
    return ir_slice(rows, 1, dim_times(recurrence->size, (int64_t)direction * parts + first),
                    dim_times(recurrence->size, count), 1);
}

static Value *hidden_part(const Recurrence *recurrence, Value *rows, int direction) {
    const Dim *size = matrix_shape(recurrence, 0).dims[0];
    return ir_slice(rows, 1, dim_times(size, direction), size, 1);
}

static Value *weight_gradient(Value *factors, Value *d_products) {
    return ir_flatten(ir_pack(ir_matmul(ir_move_axis(factors, 1, 0), d_products)));
}

static Value *column_sums(Value *rows) {
    return ir_flatten(ir_reduce(FUNCTION_ADD, rows, 1U));
}

static void add_peepholes(const Recurrence *recurrence, int direction, Values *d_bias) {
    const Op *call = recurrence->call;
    const int admit = is_set(call, "candidate_first");
    const int gates[] = {admit, admit + 1, 3};
    for (int k = 0; k < 3; k++) {
        Value *cells = k < 2 ? recurrence->previous[1] : call->results.items[2];
        Value *d_gate = parts_of(recurrence, recurrence->d_input, 4, direction, gates[k], 1);
        PUSH(call->module->context, d_bias,
             column_sums(ir_multiply(d_gate, parts_of(recurrence, cells, 1, direction, 0, 1))));
    }
}

static void add_direction(const Recurrence *recurrence, int direction, Values *d_panels,
                          Values *d_bias) {
    Context *context = recurrence->call->module->context;
    const int gates = recurrence->gates;
    Value *previous = hidden_part(recurrence, recurrence->previous[0], direction);
    Value *d_products = parts_of(recurrence, recurrence->d_input, gates, direction, 0, gates);
    if (recurrence->is_gru) {
        Value *d_gates = parts_of(recurrence, recurrence->d_input, gates, direction, 0, 2);
        Value *rows = parts_of(recurrence, recurrence->candidate_rows, 1, direction, 0, 1);
        if (recurrence->is_split) {
            Value *d_candidate = parts_of(recurrence, recurrence->d_input, gates, direction, 2, 1);
            PUSH(context, d_panels, weight_gradient(previous, d_gates));
            PUSH(context, d_panels, weight_gradient(rows, d_candidate));
        } else {
            d_products = ir_concat((Value *[]){d_gates, rows}, 2, 1);
        }
    }
    if (!recurrence->is_split) {
        PUSH(context, d_panels, weight_gradient(previous, d_products));
    }
    if (recurrence->projection) {
        PUSH(context, d_panels,
             weight_gradient(parts_of(recurrence, recurrence->outputs, 1, direction, 0, 1),
                             hidden_part(recurrence, recurrence->d_projected, direction)));
    }
    PUSH(context, d_bias, column_sums(d_products));
    if (is_set(recurrence->call, "peepholes")) {
        add_peepholes(recurrence, direction, d_bias);
    }
}

static void add_joined(Gradients *gradients, Value *operand, Values parts) {
    gradients_add(gradients, operand,
                  ir_reshape(ir_concat(parts.items, parts.count, 0), operand->shape));
}

void differentiate_recurrence(Gradients *gradients, const Op *call) {
    const int states = call->results.count / 2;
    const bool is_gru = string_equals(op_string(call, "kernel"), "gru");
    Recurrence recurrence = {.call = call,
                             .size = op_dim(call, "size"),
                             .projection =
                                 is_set(call, "projection") ? op_dim(call, "projection") : NULL,
                             .directions = (int)op_integer(call, "walk.directions"),
                             .gates = is_gru        ? 3
                                      : states == 2 ? 4
                                                    : 1,
                             .is_gru = is_gru,
                             .is_split = is_gru && !is_set(call, "resets_product")};
    Op *backward = start_gradient_call(call);
    op_add_argument(backward, turned_panels(&recurrence));
    recurrence.d_input = op_add_result(backward, ELEMENT_F32, call->operands.items[INPUT]->shape);
    Value *d_initial[2];
    for (int k = 0; k < states; k++) {
        Value *const *results = call->results.items + (ptrdiff_t)2 * k;
        op_add_argument(backward, results[0]);
        op_add_argument(backward, gradient_of(gradients, results[0]));
        op_add_argument(backward, gradient_of(gradients, results[1]));
        recurrence.previous[k] = op_add_result(backward, ELEMENT_F32, results[0]->shape);
        d_initial[k] =
            op_add_result(backward, ELEMENT_F32, call->operands.items[INITIAL + k]->shape);
    }
    if (is_gru) {
        recurrence.candidate_rows = op_add_result(backward, ELEMENT_F32, op_result(call)->shape);
    } else if (states == 2) {
        const Shape none = SHAPE(dim_constant(call->module, 0));
        recurrence.outputs = op_add_result(
            backward, ELEMENT_F32, recurrence.projection ? call->results.items[2]->shape : none);
        recurrence.d_projected = op_add_result(
            backward, ELEMENT_F32, recurrence.projection ? op_result(call)->shape : none);
    }
    op_finish(backward);

    gradients_add(gradients, call->operands.items[INPUT], recurrence.d_input);
    for (int k = 0; k < states; k++) {
        gradients_add(gradients, call->operands.items[INITIAL + k], d_initial[k]);
    }
    Values d_panels = {0};
    Values d_bias = {0};
    for (int direction = 0; direction < recurrence.directions; direction++) {
        add_direction(&recurrence, direction, &d_panels, &d_bias);
    }
    add_joined(gradients, call->operands.items[PANELS], d_panels);
    add_joined(gradients, call->operands.items[BIAS], d_bias);
}
