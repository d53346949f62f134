/* Recurrent layers over LoD, and single steps of their cells. */
#include "frontend/layer.h"

/* The fusion_ ops project their input themselves. */
enum { PLAIN, FUSED, PROJECTED };

static Value *packed_pair(Value *first, Value *second) {
    return ir_concat((Value *[]){packed(first), packed(second)}, 2, 0);
}

/* An input that is all zeros if the op lacks it. */
static Value *input_or_zeros(Import *import, const char *slot, Shape shape) {
    return has_input(import, slot) ? input_as(import, slot, ELEMENT_F32, shape)
                                   : ir_broadcast(ir_number(import->module, ELEMENT_F32, 0), shape);
}

/* Layers over LoD. */

static const char *sequence_slot(const Import *import) {
    return import->variant == FUSED ? "X" : "Input";
}

static Value *hidden_weights(Import *import) {
    return f32_input(import, import->variant == FUSED ? "WeightH" : "Weight", 2);
}

static Layer lod_layer(Import *import, const Dim *gates) {
    Value *rows = f32_input(import, sequence_slot(import), 2);
    if (import->variant == FUSED) {
        rows = ir_matmul(rows, f32_input(import, "WeightX", 2));
    }
    return (Layer){.spans = spans_of_offsets(input_offsets(import, sequence_slot(import))),
                   .directions = 1,
                   .reverse = attribute_bool(import, "is_reverse", false),
                   .input = ir_assume_dim(rows, 1, gates, "the projected input")};
}

static void add_state(Import *import, Layer *layer, const char *slot, const Dim *size) {
    layer->initial[layer->state_count++] =
        ir_unsqueeze(input_or_zeros(import, slot, SHAPE(layer->spans.count, size)), 0);
}

static void output_history(Import *import, const char *slot, Value *history) {
    output(import, slot, ir_cast(history, input(import, sequence_slot(import))->element));
}

/* Paddle declares [size, 3 * size], but stores the gates' matrix and then the candidate's. */
static void split_gru_weights(Value *weights, Value **gates, Value **candidate) {
    const Dim *size = weights->shape.dims[0];
    weights = ir_assume_dim(weights, 1, dim_times(size, 3), "the hidden weights");
    *gates = ir_subview(weights, dim_constant(size->module, 0), SHAPE(size, dim_times(size, 2)));
    *candidate = ir_subview(weights, value_count(*gates), SHAPE(size, size));
}

static void import_gru(Import *import) {
    Value *gates = NULL;
    Value *candidate = NULL;
    split_gru_weights(hidden_weights(import), &gates, &candidate);
    const Dim *size = gates->shape.dims[0];
    Layer layer = lod_layer(import, dim_times(size, 3));
    layer.panels = packed_pair(gates, candidate);
    layer.bias = input_or_zeros(import, "Bias", SHAPE(dim_times(size, 3)));
    add_state(import, &layer, "H0", size);

    Op *call = start_layer("gru", &layer);
    op_set_integer(call, "update_keeps", attribute_bool(import, "origin_mode", false));
    op_set_integer(call, "gate_activation",
                   attribute_activation(import, "gate_activation", ACTIVATION_SIGMOID));
    op_set_integer(call, "candidate_activation",
                   attribute_activation(import, "activation", ACTIVATION_TANH));
    output_history(import, "Hidden", finish_layer(call, &layer).history[0]);
}

static void import_lstm(Import *import) {
    const bool projects = import->variant == PROJECTED;
    const bool peepholes = attribute_bool(import, "use_peepholes", true);
    Value *weights = hidden_weights(import);
    const Dim *hidden_size = weights->shape.dims[0];
    Value *projection = NULL;
    if (projects) {
        projection =
            ir_assume_dim(f32_input(import, "ProjWeight", 2), 1, hidden_size, "ProjWeight");
        ir_require_at_most(dim_constant(import->module, 1), hidden_size,
                           "the projection needs at least {} column, but has {}");
    }
    const Dim *size = projects ? projection->shape.dims[0] : hidden_size;
    weights = ir_assume_dim(weights, 1, dim_times(size, 4), "the hidden weights");
    Layer layer = lod_layer(import, dim_times(size, 4));
    layer.panels = projects ? packed_pair(weights, projection) : packed(weights);
    layer.bias = input_as(import, "Bias", ELEMENT_F32, SHAPE(dim_times(size, peepholes ? 7 : 4)));
    add_state(import, &layer, "H0", hidden_size);
    add_state(import, &layer, "C0", size);

    const Activation cell_activation =
        attribute_activation(import, "cell_activation", ACTIVATION_TANH);
    Op *call = start_layer("lstm", &layer);
    op_set_integer(call, "candidate_first", true);
    op_set_integer(call, "peepholes", peepholes);
    op_set_integer(call, "gate_activation",
                   attribute_activation(import, "gate_activation", ACTIVATION_SIGMOID));
    op_set_integer(call, "candidate_activation",
                   attribute_activation(import, "candidate_activation", ACTIVATION_TANH));
    op_set_integer(call, "cell_activation", cell_activation);
    if (projects) {
        /* Paddle applies the cell's activation for any but the identity. */
        const bool activates =
            attribute_activation(import, "proj_activation", ACTIVATION_TANH) != ACTIVATION_IDENTITY;
        op_set_dim(call, "projection", hidden_size);
        op_set_integer(call, "projection_activation",
                       activates ? cell_activation : ACTIVATION_IDENTITY);
        op_set_real(call, "cell_limit", attribute_real(import, "cell_clip", 0));
        op_set_real(call, "projection_limit", attribute_real(import, "proj_clip", 0));
    }
    const LayerResults results = finish_layer(call, &layer);
    output_history(import, projects ? "Projection" : "Hidden", results.history[0]);
    output_history(import, "Cell", results.history[1]);
}

/* Single steps. */

static Value *activate_by(Import *import, const char *name, Activation otherwise, Value *x) {
    const int64_t code = attribute_integer(import, name, otherwise);
    if (code < ACTIVATION_IDENTITY || code > ACTIVATION_RELU) {
        import_fail(import, "%s must be 0 (identity), 1 (sigmoid), 2 (tanh) or 3 (relu)", name);
    }
    return activate(x, (Activation)code);
}

/* `count` of the gates that lie side by side in a matrix. */
static Value *gate_columns(Value *gates, const Dim *size, int first, int count) {
    return ir_slice(gates, 1, dim_times(size, first), dim_times(size, count), 1);
}

static void import_gru_unit(Import *import) {
    Value *gate_weights = NULL;
    Value *candidate_weights = NULL;
    split_gru_weights(input_of_rank(import, "Weight", 2), &gate_weights, &candidate_weights);
    const Dim *size = gate_weights->shape.dims[0];
    Value *x = ir_assume_dim(input_of_rank(import, "Input", 2), 1, dim_times(size, 3), "Input");
    Value *state = input_as(import, "HiddenPrev", x->element, SHAPE(x->shape.dims[0], size));
    if (has_input(import, "Bias")) {
        x = ir_add(x, input_as(import, "Bias", x->element, SHAPE(dim_times(size, 3))));
    }
    Value *gates = activate_by(import, "gate_activation", ACTIVATION_SIGMOID,
                               ir_add(ir_matmul(state, gate_weights), gate_columns(x, size, 0, 2)));
    Value *reset_state = ir_multiply(gate_columns(gates, size, 1, 1), state);
    Value *candidate =
        activate_by(import, "activation", ACTIVATION_TANH,
                    ir_add(ir_matmul(reset_state, candidate_weights), gate_columns(x, size, 2, 1)));
    const bool update_keeps = attribute_bool(import, "origin_mode", false);
    Value *from = update_keeps ? candidate : state;
    Value *to = update_keeps ? state : candidate;
    output(import, "Hidden",
           ir_add(from, ir_multiply(gate_columns(gates, size, 0, 1), ir_subtract(to, from))));
    output(import, "ResetHiddenPrev", reset_state);
    output(import, "Gate", ir_concat((Value *[]){gates, candidate}, 2, 1));
}

static void import_lstm_unit(Import *import) {
    Value *old = input_of_rank(import, "C_prev", 2);
    const Dim *size = old->shape.dims[1];
    Value *x = input_as(import, "X", old->element, SHAPE(old->shape.dims[0], dim_times(size, 4)));
    Value *admit = ir_unary(FUNCTION_SIGMOID, gate_columns(x, size, 0, 1));
    Value *forget = ir_unary(FUNCTION_SIGMOID, ir_plus(gate_columns(x, size, 1, 1),
                                                       attribute_real(import, "forget_bias", 0)));
    Value *reveal = ir_unary(FUNCTION_SIGMOID, gate_columns(x, size, 2, 1));
    Value *candidate = ir_unary(FUNCTION_TANH, gate_columns(x, size, 3, 1));
    Value *cell = ir_add(ir_multiply(forget, old), ir_multiply(admit, candidate));
    output(import, "C", cell);
    output(import, "H", ir_multiply(reveal, ir_unary(FUNCTION_TANH, cell)));
}

IMPORTERS(recurrent) = {
    {"gru", import_gru, PLAIN, .lod_from = "Input", .limits = IN_FLOAT32},
    {"fusion_gru", import_gru, FUSED, .lod_from = "X", .limits = IN_FLOAT32},
    {"lstm", import_lstm, PLAIN, .lod_from = "Input", .limits = IN_FLOAT32},
    {"fusion_lstm", import_lstm, FUSED, .lod_from = "X", .limits = IN_FLOAT32},
    {"lstmp", import_lstm, PROJECTED, .lod_from = "Input", .limits = IN_FLOAT32},
    {"gru_unit", import_gru_unit, .lod_from = NULL},
    {"lstm_unit", import_lstm_unit, .lod_from = NULL},
    {0},
};
