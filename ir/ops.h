/* The core ops, and the builders that make them.
 *
 * A builder fails with a diagnostic where operands can never suit, and adds a run-time check
 * where only their sizes can tell. It may return an equal, simpler value instead of a new op.
 * Axes are counted from 0, and never negative. */
#ifndef IR_OPS_H
#define IR_OPS_H

#include "ir/ir.h"

/* The op table. op_elementwise and op_reduce stand for one op per function. */
/* clang-format off */
#define CORE_OPS(OP)                                                                               \
    OP(constant) OP(extents) OP(bind) OP(require) OP(check_range) OP(elementwise) OP(reduce)       \
    OP(reshape) OP(assume) OP(subview) OP(transpose) OP(broadcast) OP(slice) OP(concat) OP(pad)    \
    OP(gather) OP(scatter_rows) OP(pack) OP(matmul) OP(conv) OP(pool) OP(softmax) OP(layer_norm)   \
    OP(loop) OP(call) OP(if) OP(while) OP(array_create) OP(array_write) OP(array_read)             \
    OP(array_take) OP(array_length) OP(array_join) OP(array_truncate) OP(segment) OP(variable)     \
    OP(exchange) OP(check_finite) OP(commit) OP(store) OP(quantize) OP(dequantize) OP(int_conv)    \
    OP(int_add) OP(int_average)                                                                    \
    OP(upload) OP(download) OP(synchronize) OP(graph_begin) OP(graph_end)
/* clang-format on */

#define DECLARE_OP(name) extern const OpDefinition op_##name;
CORE_OPS(DECLARE_OP)
#undef DECLARE_OP

/* The op of that name, or NULL. */
const OpDefinition *op_definition_find(const char *name);

/* Constants. `data` is aligned and lives as long as the context; it is not copied. */

Value *ir_constant(Module *module, Element element, Shape shape, const void *data);
/* A parameter of the model. It bears the attribute `weight`. */
Value *ir_weight(Module *module, const char *name, Element element, Shape shape, const void *data);
/* Of rank 0. */
Value *ir_scalar(Module *module, Element element, Scalar scalar);
Value *ir_number(Module *module, Element element, double number);
Value *ir_like(const Value *model, double number);
/* A vector of constants. */
Value *ir_reals(Module *module, Element element, int count, const double *reals);
Value *ir_integers(Module *module, Element element, int count, const int64_t *integers);

/* Between tensors and dimensions. */

/* A tensor of fixed shape that holds dimensions, of any element type. */
Value *ir_dims(Module *module, Element element, Shape shape, const Dim *const *dims);
Value *ir_dim(Element element, const Dim *dim); /* of rank 0 */
/* The one element of `scalar`, clamped to [least, most]: what it is known to be, or else a new
 * symbol. Reals are truncated. */
const Dim *ir_bind(Value *scalar, int64_t least, int64_t most);
/* Each element of a tensor of fixed shape, as ir_bind gives it within +-MAX_EXTENT. */
Dims ir_bind_all(Value *tensor);

/* Run-time checks. A failure names the Paddle op and then gives the message. */

/* Requires least <= most. The message's first "{}" stands for `least`, its second for `most`. */
void ir_require_at_most(const Dim *least, const Dim *most, const char *message);
/* Requires the two to be equal, and returns the simpler. `what` is a plural noun phrase, such as
 * "the channels of the input and the filter". */
const Dim *ir_require_equal(const Dim *left, const Dim *right, const char *what);
/* Requires low <= element < high of each element of an integer tensor. `what` names one of them,
 * such as "an id". */
void ir_check_range(Value *integers, const Dim *low, const Dim *high, const char *what);
/* Requires each element of a bool tensor to be true. */
void ir_check(Value *conditions, const char *message);

/* Elementwise ops. Operands broadcast as in NumPy, but only along dimensions known to be at most
 * 1; others must be equal. Element types are promoted. */

Value *ir_apply(Function function, Value *const *operands);
Value *ir_unary(Function function, Value *operand);
Value *ir_binary(Function function, Value *left, Value *right);
Value *ir_select(Value *condition, Value *if_true, Value *if_false);
Value *ir_cast(Value *operand, Element element);

/* Gives the operands one rank, scalars aside, and the same extents wherever they are not 1, except
 * along the last `kept_axes`. */
void ir_unify(Value **operands, int count, int kept_axes);

#define IR_BINARY(name, function)                                                                  \
    static inline Value *name(Value *left, Value *right) {                                         \
        return ir_binary(function, left, right);                                                   \
    }
IR_BINARY(ir_add, FUNCTION_ADD)
IR_BINARY(ir_subtract, FUNCTION_SUBTRACT)
IR_BINARY(ir_multiply, FUNCTION_MULTIPLY)
IR_BINARY(ir_divide, FUNCTION_DIVIDE)
IR_BINARY(ir_min, FUNCTION_MIN)
IR_BINARY(ir_max, FUNCTION_MAX)
IR_BINARY(ir_less, FUNCTION_LESS)
IR_BINARY(ir_equal, FUNCTION_EQUAL)
#undef IR_BINARY

/* With a number in the operand's type. Adding 0 and multiplying by 1 build nothing. */
Value *ir_plus(Value *operand, double addend);
Value *ir_times(Value *operand, double factor);
/* min(max(operand, low), high). An infinite bound builds nothing. */
Value *ir_clamp(Value *operand, double low, double high);

/* Reduces the axes whose bits are set, leaving each with extent 1. */
Value *ir_reduce(Function function, Value *operand, unsigned axes);
Value *ir_mean(Value *operand, unsigned axes);
unsigned op_reduced_axes(const Op *op);

/* Views, which copy nothing. */

/* Requires the same number of elements. */
Value *ir_reshape(Value *operand, Shape shape);
/* Requires that `operand` has this shape, or this extent, and gives it that type. `what` names the
 * operand, such as "the bias". */
Value *ir_assume(Value *operand, Shape shape, const char *what);
Value *ir_assume_dim(Value *operand, int axis, const Dim *dim, const char *what);
/* The same without a check, for extents that have been required to be equal already. */
Value *ir_retype(Value *operand, Shape shape);
/* Removes the axes whose bits are set, requiring each to be 1. */
Value *ir_squeeze(Value *operand, unsigned axes);
Value *ir_unsqueeze(Value *operand, int axis);
/* To one axis. */
Value *ir_flatten(Value *operand);
/* The elements from `offset` on, which the caller knows to lie within the operand. */
Value *ir_subview(Value *operand, const Dim *offset, Shape shape);

/* Data movement. */

typedef struct Permutation {
    int rank;
    int axes[MAX_RANK];
} Permutation;

Permutation op_permutation(const Op *op);
Permutation permutation_inverse(Permutation permutation);
/* Axis k of the result is axis `permutation[k]` of the operand. */
Value *ir_transpose(Value *operand, const int *permutation);
/* Moves one axis, keeping the order of the others. */
Value *ir_move_axis(Value *operand, int from, int to);
/* Repeats along new leading axes and along those known to be 1. With a scalar, it fills. */
Value *ir_broadcast(Value *operand, Shape shape);
/* `count` positions from `first`, `step` apart, which the caller knows to lie within the axis. */
Value *ir_slice(Value *operand, int axis, const Dim *first, const Dim *count, int64_t step);
Value *ir_concat(Value *const *operands, int count, int axis);
/* Surrounds each axis k with `before[k]` and `after[k]` copies of a scalar. Negative ones crop. */
Value *ir_pad(Value *operand, const Dim *const *before, const Dim *const *after, Value *filler);
/* Replaces `axis` by the axes of `indices`, each of which is required to lie within it. */
Value *ir_gather(Value *operand, int axis, Value *indices, const char *what);

/* A tensor of `height` rows of zeros, to which row k of `rows` is added at `ids[k]`. The caller
 * knows the ids to lie within it. This is the sparse gradient of a gather. */
Value *ir_scatter_rows(Value *ids, Value *rows, const Dim *height);

enum { PANEL_WIDTH = 16 };

/* [..., rows, columns] -> [..., ceil(columns / 16), rows, 16], padded with zeros: the panels that
 * kernels read. It is computed at build time for a constant. */
Value *ir_pack(Value *matrices);
/* The reverse, for matrices of that many columns. */
Value *ir_unpack(Value *panels, const Dim *columns);

/* Ops that have kernels. They take any element type that makes sense; f32 is the fast one. */

/* [..., rows, depth] x [..., depth, columns]. Ranks are at least 2, and batches broadcast. */
Value *ir_matmul(Value *left, Value *right);

enum { MAX_WINDOW_RANK = 3 };

/* Output position p sees input positions p * stride - padding + tap * dilation. */
typedef struct Window {
    int rank;
    const Dim *output[MAX_WINDOW_RANK];
    const Dim *kernel[MAX_WINDOW_RANK];
    const Dim *stride[MAX_WINDOW_RANK];
    const Dim *dilation[MAX_WINDOW_RANK];
    const Dim *padding[MAX_WINDOW_RANK]; /* before the input; what comes after is implied */
} Window;

/* The window of a convolution or a pool. */
Window op_window(const Op *op);

/* Channels last: [batch, positions..., channels] with Paddle's [filters, channels / groups,
 * kernel...] gives [batch, output..., filters]. Transpose around it for channels first: the
 * layout pass cancels such pairs. */
Value *ir_conv(Value *input, Value *filter, const Window *window, int64_t groups);
/* Channels last, of reals or i8. The maximum of no taps is the least finite number. */
Value *ir_max_pool(Value *input, const Window *window);
/* Divides by the number of taps within the input and these margins around it: one before each
 * axis, then one after each. */
Value *ir_average_pool(Value *input, const Window *window, const Dim *const *counted_margins);
/* Along the last axis. A logit counts as at most 64 below the largest. */
Value *ir_softmax(Value *input);
/* Along the last axis, with a vector each for the scale and the bias. */
Value *ir_layer_norm(Value *input, Value *scale, Value *bias, double epsilon);

/* Integer layers. An i8 level q stands for the real (q - zero) * scale. Scales, zeros and bounds
 * are operands, so that they lie among the weights. Every target computes the same bits, with
 *
 *     requantize(sum, multiplier, shift) = (sum * multiplier + 2^(31 + shift)) >> (32 + shift)
 *
 * in 64 bits, where 0 <= multiplier < 2^31 and 1 <= shift <= MOST_SHIFT. */

enum { MOST_SHIFT = 22, AVERAGE_GAIN = 256 };
/* The entries of the i32 vectors that the ops take. */
enum { GRID_ZERO, GRID_LOW, GRID_HIGH, GRID_LEVELS };
enum { LEVEL_INPUT_ZERO, LEVEL_OUTPUT_ZERO, LEVEL_LOW, LEVEL_HIGH, CONV_LEVELS };
enum { AVERAGE_MULTIPLIER = CONV_LEVELS, AVERAGE_SHIFT, AVERAGE_TERMS };
enum { ADD_LEFT, ADD_RIGHT, ADD_OFFSET, ADD_SHIFT, ADD_LOW, ADD_HIGH, ADD_TERMS };

/* The reals that a tensor of levels can stand for. */
typedef struct IntGrid {
    Value *scale;  /* f32[] */
    Value *levels; /* i32[GRID_LEVELS] */
} IntGrid;

/* That of an op_quantize or op_dequantize. */
IntGrid op_grid(const Op *op);
/* clamp(rint(real * (1 / scale)) + zero, low, high), from f32. A NaN gives `low`. */
Value *ir_quantize(Value *reals, IntGrid grid);
Value *ir_dequantize(Value *levels, IntGrid grid);

/* With sum = bias + the sum of (input - input zero) * weight over the taps within the input, the
 * result is the i8 clamp(output zero + requantize(sum), low, high), or the f32 sum * scale. The
 * caller knows the sum to fit 32 bits. */
typedef struct IntConvOperands {
    Value *input;       /* i8[batch, positions..., channels] */
    Value *filter;      /* i8[filters, kernel..., channels / groups], from -127 to 127 */
    Value *bias;        /* i32[filters] */
    Value *levels;      /* i32[CONV_LEVELS] */
    Value *multipliers; /* i32[filters] for an i8 result; else NULL */
    Value *shifts;      /* i8[filters], likewise */
    Value *scales;      /* f32[filters] for an f32 result; else NULL */
} IntConvOperands;

IntConvOperands op_int_conv_operands(const Op *op);
Value *ir_int_conv(const IntConvOperands *operands, const Window *window, int64_t groups);
/* clamp((left * terms[ADD_LEFT] + right * terms[ADD_RIGHT] + offset) >> shift, low, high) in 32
 * bits, of equal shapes. Both factors lie in [0, 2^15), and the shift in [0, MOST_SHIFT]. */
Value *ir_int_add(Value *left, Value *right, Value *terms);
/* clamp(output zero + requantize(AVERAGE_GAIN * sum, multiplier / max(count, 1), shift)), where the
 * sum is of input - input zero, and the taps are counted as by ir_average_pool. */
Value *ir_int_average(Value *input, Value *terms, const Window *window,
                      const Dim *const *counted_margins);

/* Loops, for whatever the ops above do not express. See expr.h. */

/* result[index_of(shape)] = value. */
Value *ir_generate(Shape shape, const Expr *value);
/* Runs the nests in turn. Together they must set every element before it is read. */
Value *ir_loop(Element element, Shape shape, const Nest *nests, int count);

/* Starts a call of the kernel that kernels/cpu/KERNEL.h declares as
 *
 *     pdrt_status pdrt_KERNEL(pdrt_context *, const pdrt_KERNEL_shape *, arguments..., results...)
 *
 * Add the arguments (const pointers), the results (pointers), and an attribute for each field of
 * the shape struct, named as its designator is: "rows", "window.stride". Then op_finish it. A
 * kernel whose result size depends on the data fills a result of the greatest size and returns a
 * count; ir_bind and ir_slice then cut it. An unused call is removed. The attribute `updates=N`
 * says that the kernel cannot fail, and that each of its N results may be the very memory of the
 * argument in the same place. */
Op *ir_call(Module *module, const char *kernel);
/* That N, or 0 for any other op. */
int op_updated_count(const Op *op);

/* Control flow. Build each block between two calls of module_enter, and push its results. A
 * condition is a bool tensor of one element. */

/* The blocks' results agree in element type and rank. Where extents differ, the op's result has a
 * new symbol. */
Op *ir_if(Value *condition, Block *if_true, Block *if_false);
/* The body has an argument for each initial value. Its results are the next condition, then the
 * next value of each argument. Each extent of an argument is either the same throughout, or a new
 * symbol of its own in [0, MAX_EXTENT]. The op's results have the types of the arguments. */
Op *ir_while(Value *condition, Values initial, Block *body);

/* Tensor arrays are handles to mutable lists. An index is an integer tensor of one element. */

Value *ir_array_create(Module *module);
/* The same, but it holds what the context's previous run left in it. */
Value *ir_array_resume(Module *module);
void ir_array_write(Value *array, Value *index, Value *item);
/* Drops the items from index `length` on, if there are any. */
void ir_array_truncate(Value *array, Value *length);
Value *ir_array_length(Value *array); /* i64, of rank 0 */
/* The item is required to exist, and to have this type. Each NULL in `shape` becomes a symbol. */
Value *ir_array_read(Value *array, Value *index, Element element, Shape shape);
/* Removes an item of that type and returns it, or returns zeros if there is none. */
Value *ir_array_take(Value *array, Value *index, Element element, Shape shape);
/* All items, joined along `axis` of the result, which under `stack` is a new one. */
Value *ir_array_join(Value *array, int axis, bool stack, Element element, Shape shape);

/* Training. A module whose body has a commit is one step of it. Values stay immutable: a variable
 * is what the context held as the step began, and passes arrange for updates to work in place. */

typedef enum VariableRole {
    VARIABLE_WEIGHT,
    VARIABLE_OPTIMIZER_STATE,
    VARIABLE_METRIC_STATE,
    VARIABLE_OTHER_STATE
} VariableRole;

/* In the module's body. A new context holds the constant `initial`. */
Value *ir_variable(const char *name, Value *initial);
void variable_set_role(Value *variable, VariableRole role);

/* How the tensors of several ranks become one. A mean is by each rank's examples, or by a weight
 * of one element. */
typedef struct Blend {
    enum { BLEND_SUM, BLEND_MEAN, BLEND_WEIGHTED_MEAN } kind;
    Value *weight;
} Blend;

/* A tensor of fixed shape, or with rising i64 `ids` some rows of one. */
typedef struct Portion {
    Value *ids;
    Value *values;
} Portion;

typedef VECTOR(Portion) Portions;

/* In the module's body. Replaces each portion by the blend of all ranks', and returns the op, or
 * NULL if there are none. Result k stands for operand k, and in a single process is its memory. */
Op *ir_exchange(Blend blend, Portions portions);
/* Whether result `index` of an exchange is the ids of the next. */
bool exchange_gives_ids(const Op *op, int index);

/* Abandons the step if a real is infinite or a NaN. `what` names the tensor: "the loss". */
void ir_check_finite(Value *tensor, const char *what);
/* Ends the body: from here on nothing fails, and each variable takes its next value. */
void ir_commit(Module *module, Values variables, Values next);
/* Its place among the ops of the body, or -1 if the module does not train. */
int module_commit_position(const Module *module);

/* Devices. Passes give the attribute `device` to each op whose tensors are in a device's memory; on
 * an `if`, a `while` or an `exchange` it is a list, with 1 for each such result. `upload` and
 * `download` copy a tensor there and back. The device works behind the host: a download, and the
 * verdict of a check, arrive at the next `synchronize`. From `graph_begin` to `graph_end` is only
 * the device's work. */

bool op_is_on_device(const Op *op);
bool op_result_is_on_device(const Op *op, int result);

#endif
