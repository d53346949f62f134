/* Recurrent layers and their single steps.
 *
 * A layer is one product that projects all of its input, and then a kernel that walks the
 * sequences with the hidden weights packed. */
#include "frontend/offsets.h"
#include "frontend/operands.h"

/* The fusion_ ops project their input themselves. */
enum { PLAIN, FUSED, PROJECTED };

/* What the kernels of all cells take. */
typedef struct Layer {
    Spans spans;
    int directions;
    bool reverse;
    Value *input; /* [rows, directions * gates] */
    Value *panels;
    Value *bias;
    int state_count;
    Value *initial[2]; /* [directions, sequences, size] */
} Layer;

typedef struct LayerResults {
    Value *history[2]; /* [rows, directions * size] */
    Value *final[2];
} LayerResults;

static Op *start_layer(const char *kernel, const Layer *layer) {
    Op *call = CALL(kernel, layer->spans.starts, layer->spans.lengths, layer->input, layer->panels,
                    layer->bias);
    for (int k = 0; k < layer->state_count; k++) {
        op_add_argument(call, layer->initial[k]);
    }
    op_set_dim(call, "walk.rows", layer->input->shape.dims[0]);
    op_set_dim(call, "walk.sequences", layer->spans.count);
    op_set_dim(call, "walk.stride", layer->spans.stride);
    op_set_integer(call, "walk.directions", layer->directions);
    op_set_integer(call, "walk.reverse", layer->reverse);
    op_set_dim(call, "size", layer->initial[layer->state_count - 1]->shape.dims[2]);
    return call;
}

static LayerResults finish_layer(Op *call, const Layer *layer) {
    LayerResults results = {0};
    for (int k = 0; k < layer->state_count; k++) {
        const Shape state = layer->initial[k]->shape;
        const Dim *width = dim_times(state.dims[2], layer->directions);
        results.history[k] =
            op_add_result(call, ELEMENT_F32, SHAPE(layer->input->shape.dims[0], width));
        results.final[k] = op_add_result(call, ELEMENT_F32, state);
    }
    op_finish(call);
    return results;
}

static Value *packed(Value *matrices) {
    return ir_flatten(ir_pack(matrices));
}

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

/* The padded, stacked layers of Paddle 2. */

typedef enum Mode { MODE_TANH, MODE_RELU, MODE_GRU, MODE_LSTM } Mode;

/* Stacks one parameter of each direction of a layer, which lie two apart in WeightList. */
static Value *stack_directions(Value *const *parameters, int directions, Shape shape) {
    Value *parts[2] = {0};
    for (int d = 0; d < directions; d++, parameters += 2) {
        Value *part = ir_assume(*parameters, shape, "an item of WeightList");
        parts[d] = ir_unsqueeze(ir_cast(part, ELEMENT_F32), 0);
    }
    return ir_concat(parts, directions, 0);
}

/* `matrices` and `biases` each start at the layer's first pair: for the input, for the state. */
static void load_layer(Layer *layer, Value *rows, Value *const *matrices, Value *const *biases,
                       const Dim *gates, const Dim *size) {
    const int directions = layer->directions;
    const Dim *depth = rows->shape.dims[1];
    Value *weights = stack_directions(matrices, directions, SHAPE(gates, depth));
    weights = ir_reshape(weights, SHAPE(dim_times(gates, directions), depth));
    layer->input = ir_add(ir_matmul(rows, ir_move_axis(weights, 0, 1)),
                          ir_flatten(stack_directions(biases, directions, SHAPE(gates))));
    layer->panels =
        packed(ir_move_axis(stack_directions(matrices + 1, directions, SHAPE(gates, size)), 1, 2));
    layer->bias = stack_directions(biases + 1, directions, SHAPE(gates));
}

static LayerResults run_layer(Mode mode, const Layer *layer) {
    if (mode == MODE_TANH || mode == MODE_RELU) {
        Op *call = start_layer("simple_rnn", layer);
        op_set_integer(call, "activation", mode == MODE_TANH ? ACTIVATION_TANH : ACTIVATION_RELU);
        return finish_layer(call, layer);
    }
    Op *call = start_layer(mode == MODE_GRU ? "gru" : "lstm", layer);
    op_set_integer(call, "gate_activation", ACTIVATION_SIGMOID);
    op_set_integer(call, "candidate_activation", ACTIVATION_TANH);
    if (mode == MODE_GRU) {
        op_set_integer(call, "resets_product", true);
        op_set_integer(call, "update_keeps", true);
    } else {
        op_set_integer(call, "cell_activation", ACTIVATION_TANH);
    }
    return finish_layer(call, layer);
}

static void import_rnn(Import *import) {
    static const char *const modes[] = {"RNN_TANH", "RNN_RELU", "GRU", "LSTM", NULL};
    Module *module = import->module;
    const Mode mode = (Mode)attribute_choice(import, "mode", modes);
    const int64_t layers = attribute_at_least(import, "num_layers", 1, 1);
    const Dim *size = dim_constant(module, attribute_at_least(import, "hidden_size", 100, 1));
    const Dim *gates = dim_times(size, mode == MODE_LSTM ? 4 : mode == MODE_GRU ? 3 : 1);
    if (layers > 1 && attribute_real(import, "dropout_prob", 0) != 0 &&
        !attribute_bool(import, "is_test", false)) {
        import_fail(import, "dropout_prob is supported only in test mode");
    }
    Value *x = f32_input(import, "Input", 3);
    const Element element = input(import, "Input")->element;
    const Dim *steps = x->shape.dims[0];
    const Dim *batch = x->shape.dims[1];
    Layer layer = {.spans =
                       spans_time_major(optional_input(import, "SequenceLength"), batch, steps),
                   .directions = attribute_bool(import, "is_bidirec", false) ? 2 : 1,
                   .state_count = mode == MODE_LSTM ? 2 : 1};
    const Values parameters = inputs(import, "WeightList");
    const Values states = inputs(import, "PreState");
    if (parameters.count != 4 * layers * layer.directions || states.count < layer.state_count) {
        import_fail(import, "WeightList needs four tensors for each layer and direction, and "
                            "PreState one for each kind of state");
    }

    const Dim *directions = dim_constant(module, layer.directions);
    const Shape all_states = SHAPE(dim_times(directions, layers), batch, size);
    Value **finals = NEW_ARRAY(import->context, Value *, 2 * layers);
    Value *rows = ir_reshape(x, SHAPE(dim_multiply(steps, batch), x->shape.dims[2]));
    for (int64_t i = 0; i < layers; i++) {
        Value *const *matrices = parameters.items + 2 * i * layer.directions;
        load_layer(&layer, rows, matrices, matrices + parameters.count / 2, gates, size);
        for (int k = 0; k < layer.state_count; k++) {
            Value *all = ir_cast(ir_assume(states.items[k], all_states, "PreState"), ELEMENT_F32);
            layer.initial[k] = ir_slice(all, 0, dim_times(directions, i), directions, 1);
        }
        const LayerResults results = run_layer(mode, &layer);
        rows = results.history[0];
        finals[i] = results.final[0];
        finals[layers + i] = results.final[1];
    }
    output(import, "Out",
           ir_cast(ir_reshape(rows, SHAPE(steps, batch, rows->shape.dims[1])), element));
    for (int k = 0; k < layer.state_count && k < output_count(import, "State"); k++) {
        Value *final = ir_concat(finals + k * layers, (int)layers, 0);
        output_with_lod(import, "State", k, ir_cast(final, element), (Lod){0});
    }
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
    {"rnn", import_rnn, .limits = IN_FLOAT32 " Dropout between layers needs test mode."},
    {"gru_unit", import_gru_unit, .lod_from = NULL},
    {"lstm_unit", import_lstm_unit, .lod_from = NULL},
    {0},
};
