/* The stacked recurrent layers of Paddle 2, over padded and time-major batches. */
#include "frontend/draws.h"
#include "frontend/layer.h"
#include "frontend/maths.h"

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

/* What the rnn op and cudnn_lstm have in common. */
typedef struct Stack {
    Mode mode;
    int64_t layers;
    int directions;
    const Dim *size;
    const Dim *gates;
    Values parameters; /* as in WeightList */
    Value *states[2];  /* initial, and after run_stack final */
} Stack;

static Stack read_stack(Import *import, Mode mode) {
    const Dim *size =
        dim_constant(import->module, attribute_at_least(import, "hidden_size", 100, 1));
    const Stack stack = {.mode = mode,
                         .layers = attribute_at_least(import, "num_layers", 1, 1),
                         .directions = attribute_bool(import, "is_bidirec", false) ? 2 : 1,
                         .size = size,
                         .gates = dim_times(size, mode == MODE_LSTM  ? 4
                                                  : mode == MODE_GRU ? 3
                                                                     : 1),
                         .parameters = inputs(import, "WeightList")};
    return stack;
}

static Value *dropped_out(Import *import, Value *rows, int layer) {
    const double rate = attribute_real(import, "dropout_prob", 0);
    if (rate <= 0 || attribute_bool(import, "is_test", false)) {
        return rows;
    }
    Value *numbers = draw(import, rows->shape, layer);
    return ir_select(ir_less(ir_like(numbers, rate), numbers),
                     ir_times(rows, rate < 1 ? 1 / (1 - rate) : 0), ir_like(rows, 0));
}

static void run_stack(Import *import, Stack *stack) {
    if (!stack->parameters.items ||
        stack->parameters.count != 4 * stack->layers * stack->directions) {
        import_fail(import, "WeightList needs four tensors for each layer and direction");
    }
    Value *x = f32_input(import, "Input", 3);
    const Element element = input(import, "Input")->element;
    const Dim *steps = x->shape.dims[0];
    const Dim *batch = x->shape.dims[1];
    Layer layer = {.spans =
                       spans_time_major(optional_input(import, "SequenceLength"), batch, steps),
                   .directions = stack->directions,
                   .state_count = stack->mode == MODE_LSTM ? 2 : 1};
    const Dim *directions = dim_constant(import->module, layer.directions);
    const Shape all_states = SHAPE(dim_times(directions, stack->layers), batch, stack->size);
    Values finals[2] = {0};
    Value *rows = merge_axes(x, 0, 2);
    for (int64_t i = 0; i < stack->layers; i++) {
        Value *const *matrices = stack->parameters.items + 2 * i * layer.directions;
        rows = i > 0 ? dropped_out(import, rows, (int)i) : rows;
        load_layer(&layer, rows, matrices, matrices + stack->parameters.count / 2, stack->gates,
                   stack->size);
        for (int k = 0; k < layer.state_count; k++) {
            Value *all = ir_assume(stack->states[k], all_states, "the initial state");
            layer.initial[k] =
                ir_slice(ir_cast(all, ELEMENT_F32), 0, dim_times(directions, i), directions, 1);
        }
        const LayerResults results = run_layer(stack->mode, &layer);
        rows = results.history[0];
        for (int k = 0; k < layer.state_count; k++) {
            PUSH(import->context, &finals[k], results.final[k]);
        }
    }
    output(import, "Out",
           ir_cast(ir_reshape(rows, SHAPE(steps, batch, rows->shape.dims[1])), element));
    for (int k = 0; k < layer.state_count; k++) {
        stack->states[k] = ir_cast(ir_concat(finals[k].items, finals[k].count, 0), element);
    }
}

static void import_rnn(Import *import) {
    static const char *const modes[] = {"RNN_TANH", "RNN_RELU", "GRU", "LSTM", NULL};
    Stack stack = read_stack(import, (Mode)attribute_choice(import, "mode", modes));
    const int count = stack.mode == MODE_LSTM ? 2 : 1;
    const Values states = inputs(import, "PreState");
    if (states.count < count) {
        import_fail(import, "PreState needs a tensor for each kind of state");
    }
    for (int k = 0; k < count; k++) {
        stack.states[k] = states.items[k];
    }
    run_stack(import, &stack);
    for (int k = 0; k < count; k++) {
        output_with_lod(import, "State", k, stack.states[k], (Lod){0});
    }
}

/* cuDNN's one buffer holds what WeightList would, in the same order. */
static Values split_buffer(Import *import, const Stack *stack) {
    enum { MOST_LAYERS = 1024 };
    if (stack->layers > MOST_LAYERS) {
        import_fail(import, "num_layers may be at most %d", MOST_LAYERS);
    }
    Value *buffer = ir_flatten(input(import, "W"));
    const Dim *first_depth = input_of_rank(import, "Input", 3)->shape.dims[2];
    const int64_t matrices = 2 * stack->layers * stack->directions;
    const Dim *offset = dim_constant(import->module, 0);
    Values parts = {0};
    for (int64_t k = 0; k < 2 * matrices; k++) {
        const Dim *depth = k % 2 == 1                  ? stack->size
                           : k / 2 < stack->directions ? first_depth
                                                       : dim_times(stack->size, stack->directions);
        const Shape shape = k < matrices ? SHAPE(stack->gates, depth) : SHAPE(stack->gates);
        const Dim *end = dim_add(offset, shape_count(import->module, shape));
        ir_require_at_most(end, buffer->shape.dims[0], "W needs at least {} elements, but has {}");
        PUSH(import->context, &parts, ir_subview(buffer, offset, shape));
        offset = end;
    }
    return parts;
}

static void import_cudnn_lstm(Import *import) {
    Stack stack = read_stack(import, MODE_LSTM);
    if (stack.parameters.count == 0) {
        stack.parameters = split_buffer(import, &stack);
    }
    stack.states[0] = input(import, "InitH");
    stack.states[1] = input(import, "InitC");
    run_stack(import, &stack);
    const bool is_early = output_count(import, "last_h") > 0;
    output(import, is_early ? "last_h" : "LastH", stack.states[0]);
    output(import, is_early ? "last_c" : "LastC", stack.states[1]);
}

IMPORTERS(recurrent_stack) = {
    {"rnn", import_rnn, .limits = IN_FLOAT32 " The masks of dropout are not Paddle's."},
    {"cudnn_lstm", import_cudnn_lstm,
     .limits = IN_FLOAT32 " The masks of dropout are not Paddle's."},
    {0},
};
