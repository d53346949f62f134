/* The loop form: scalar expressions over an iteration space.
 *
 * Expressions are interned and simplified as they are built. Evaluation is eager: a select
 * computes both of its arms. Loads are not checked, so whoever builds one must see to it that its
 * index is in range, by construction, with a predicate, or with an earlier ir_check_range.
 *
 * The operands of a function have one element type, and indices are i64. A transposition reads:
 *
 *     Shape shape = SHAPE(x->shape.dims[1], x->shape.dims[0]);
 *     Index i = index_of(shape);
 *     Value *y = ir_generate(shape, LOAD(x, i.at[1], i.at[0]));
 */
#ifndef IR_EXPR_H
#define IR_EXPR_H

#include "ir/dim.h"
#include "ir/function.h"

typedef struct Value Value;
typedef struct Expr Expr;

typedef enum ExprKind {
    EXPR_CONSTANT,
    EXPR_DIM,   /* an i64 that is not constant */
    EXPR_LOAD,  /* operands: the index, then the predicate if it has one */
    EXPR_SELF,  /* operands: an index into the result being written */
    EXPR_APPLY, /* operands: those of `function` */
    EXPR_REDUCE /* operands: begin, end and the body, in which `dim` is the counter */
} ExprKind;

struct Expr {
    Module *module;
    ExprKind kind;
    Element element;
    Function function;
    Scalar constant;
    const Dim *dim;
    Value *value;
    int count;
    const Expr *operands[MAX_RANK + 1];
    unsigned indices; /* as in Dim */
    bool has_self;
    bool has_reduce;
};

/* A position in a tensor or an iteration space. Only as many entries count as that has axes. */
typedef struct Index {
    const Expr *at[MAX_RANK];
} Index;

/* The axes of an iteration space. */
Index index_of(Shape extents);
Index index_with(Index index, int axis, const Expr *position);
Index index_insert(Index index, int axis, const Expr *position);
Index index_remove(Index index, int axis);
/* The row-major offset of `index` in `shape`, and the reverse. */
const Expr *index_flatten(Module *module, Index index, Shape shape);
Index index_unflatten(const Expr *offset, Shape shape);

const Expr *expr_constant(Module *module, Element element, Scalar constant);
const Expr *expr_number(Module *module, Element element, double number);
const Expr *expr_integer(Module *module, int64_t integer); /* i64 */
/* A constant with the element type of `model`. */
const Expr *expr_like(const Expr *model, double number);
const Expr *expr_dim(const Dim *dim);
/* The dimension that an i64 expression is, or NULL. */
const Dim *expr_as_dim(const Expr *expr);
/* The same for any integer type. A dimension that was cast to i32 is taken to fit. */
const Dim *expr_known_dim(const Expr *expr);

const Expr *expr_load(Value *value, Index index);
#define LOAD(value, ...) expr_load(value, (Index){{__VA_ARGS__}})
/* Loads at position 0 along each axis of `value` whose extent is 1. */
const Expr *expr_load_broadcast(Value *value, Index index);
/* Gives 0, and touches no memory, where `predicate` is false. */
const Expr *expr_load_if(const Expr *predicate, Value *value, Index index);
/* The predicate of a load, or NULL. */
const Expr *expr_predicate(const Expr *load);
/* The index of an EXPR_LOAD or EXPR_SELF. */
Index expr_index(const Expr *load);
/* What the result holds so far, for scatters and scans. */
const Expr *expr_self(Module *module, Element element, int rank, Index index);

const Expr *expr_apply(Function function, const Expr *const *operands);
const Expr *expr_unary(Function function, const Expr *operand);
const Expr *expr_binary(Function function, const Expr *left, const Expr *right);
const Expr *expr_select(const Expr *condition, const Expr *if_true, const Expr *if_false);
const Expr *expr_cast(const Expr *operand, Element element);

#define EXPR_BINARY(name, function)                                                                \
    static inline const Expr *name(const Expr *left, const Expr *right) {                          \
        return expr_binary(function, left, right);                                                 \
    }
EXPR_BINARY(expr_add, FUNCTION_ADD)
EXPR_BINARY(expr_subtract, FUNCTION_SUBTRACT)
EXPR_BINARY(expr_multiply, FUNCTION_MULTIPLY)
EXPR_BINARY(expr_divide, FUNCTION_DIVIDE)
EXPR_BINARY(expr_floor_divide, FUNCTION_FLOOR_DIVIDE) /* the one to use on indices */
EXPR_BINARY(expr_modulo, FUNCTION_MODULO)
EXPR_BINARY(expr_min, FUNCTION_MIN)
EXPR_BINARY(expr_max, FUNCTION_MAX)
EXPR_BINARY(expr_and, FUNCTION_AND)
EXPR_BINARY(expr_or, FUNCTION_OR)
EXPR_BINARY(expr_equal, FUNCTION_EQUAL)
EXPR_BINARY(expr_less, FUNCTION_LESS)
EXPR_BINARY(expr_less_equal, FUNCTION_LESS_EQUAL)
#undef EXPR_BINARY

/* The sum with a number and the product by one, in the type of `expr`. */
const Expr *expr_plus(const Expr *expr, double addend);
const Expr *expr_times(const Expr *expr, double factor);
/* Whether 0 <= position < extent. */
const Expr *expr_within(const Expr *position, const Dim *extent);
/* The nearest position in [0, extent), for an extent above 0. */
const Expr *expr_clamp_index(const Expr *position, const Dim *extent);

/* A new counter that runs from 0 up to `extent`, and the reduction of `body` over it. The extent
 * depends on no axis or counter. Nest reductions to run over several counters. */
const Expr *expr_counter(const Dim *extent);
const Expr *expr_reduce(Function function, const Expr *counter, const Expr *body);
/* The same with computed bounds. If end <= begin, the result is the function's identity. */
const Expr *expr_open_counter(Module *module);
const Expr *expr_reduce_between(Function function, const Expr *counter, const Expr *begin,
                                const Expr *end, const Expr *body);

/* Rebuilds `expr` from its leaves up. Each node, with its operands already rebuilt, is passed to
 * `rewrite`, which returns it or a replacement. Shared nodes are visited once. */
typedef const Expr *ExprRewriter(const Expr *expr, void *state);
const Expr *expr_rewrite(const Expr *expr, ExprRewriter *rewrite, void *state);
/* Replaces each node that is a key of `replacements` by its value there, outermost first. */
const Expr *expr_replace(const Expr *expr, const Map *replacements);
/* Makes each load give 0, and touch no memory, where `condition` is false. */
const Expr *expr_guard_loads(const Expr *expr, const Expr *condition);
/* Replaces each axis k by `index.at[k]`. */
const Expr *expr_substitute(const Expr *expr, Index index);

typedef VECTOR(const Expr *) Exprs;

/* For each point of `extents`, in row-major order: if (guard) result[index] = value. */
typedef struct Nest {
    Shape extents;
    int rank; /* of the result */
    Index index;
    const Expr *value;
    const Expr *guard; /* or NULL */
} Nest;

typedef VECTOR(Nest) Nests;

/* The nest that sets every element of a result of that shape. */
Nest nest_map(Shape shape, const Expr *value);
/* Whether it is such a nest, and does not read its own result. */
bool nest_is_map(const Nest *nest, Shape shape);
/* Whether it has a guard, or a load with a predicate. */
bool nest_is_conditional(const Nest *nest);
Nest nest_rewrite(const Nest *nest, ExprRewriter *rewrite, void *state);
/* The same work over other extents, with each axis k replaced by `index.at[k]`. */
Nest nest_substitute(const Nest *nest, Shape extents, Index index);
/* Replaces symbols, axes and counters, other than where a reduction binds them. NULL keeps one. */
typedef const Expr *AtomExpander(const Atom *atom, void *state);
Nest nest_replace_atoms(const Nest *nest, AtomExpander *expand, void *state);
/* Every distinct node, operands first. */
Exprs nest_nodes(const Nest *nest);
/* Bit k is set if iterations that differ along axis k touch different elements of the result. */
unsigned nest_independent_axes(const Nest *nest);

#endif
