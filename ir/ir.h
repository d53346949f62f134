/* The IR: a module of ops in SSA form, with regions for control flow.
 *
 * This header has the structures and the means to make an op by hand. Most code uses the builders
 * in ops.h instead. A module is also its own builder: new ops go at the end of its current block.
 */
#ifndef IR_IR_H
#define IR_IR_H

#include "ir/expr.h"
#include "support/map.h"

enum { MAX_LOD_LEVELS = 4, MOST_KNOWN_ELEMENTS = 64 };

typedef struct Op Op;
typedef struct Block Block;

struct Value {
    Module *module;
    Op *op; /* NULL for an input or a block's argument */
    /* A dense row-major tensor, or else a handle to a tensor array, which has no type or shape. */
    bool is_array;
    Element element;
    Shape shape;
    const char *name; /* the Paddle variable that it stands for, or NULL; not unique */
    /* For a small integer tensor, each element as a dimension or NULL. NULL if none is known. */
    const Dim **known;
    int uses;           /* as module_count_uses last left it */
    Value *replacement; /* set while a pass rewrites the module */
};

typedef VECTOR(Value *) Values;

typedef enum AttributeKind { ATTRIBUTE_DIMS, ATTRIBUTE_REALS, ATTRIBUTE_STRING } AttributeKind;

/* Integers are dimensions, so any of them may be symbolic where its op allows. */
typedef struct Attribute {
    const char *name;
    AttributeKind kind;
    bool is_list; /* otherwise `dims` or `reals` holds one item */
    Dims dims;
    Reals reals;
    const char *string;
} Attribute;

enum {
    OP_IS_VIEW = 1,         /* the result is the memory of operand 0 */
    OP_HAS_EFFECT = 2,      /* it can fail or changes an array, so it stays even if unused */
    OP_READS_STATE = 4,     /* equal operands need not give equal results */
    OP_MOVES_DATA = 8,      /* it lowers to one loop that only copies */
    OP_TAKES_ARRAYS = 16,   /* its operands and results need not be tensors */
    OP_DECLARES_RESULT = 32 /* its result's type does not follow from the rest */
};

enum { ANY_COUNT = -1 };

/* A row of the op table. */
typedef struct OpDefinition {
    const char *name;
    int operand_count; /* or ANY_COUNT */
    int result_count;  /* or ANY_COUNT */
    int block_count;
    unsigned traits;
    /* Fails unless the operands, attributes and results suit one another. It adds a result that
     * follows from the rest, if the op lacks it. */
    void (*shape_rule)(Op *op);
    /* Builds the same result from simpler ops, in the end from loops. NULL if there is no such
     * form: the code generator then knows the op itself. */
    Value *(*lower)(const Op *op);
} OpDefinition;

struct Op {
    Module *module;
    const OpDefinition *definition;
    Values operands; /* its arguments, then each other value that its nests load */
    int argument_count;
    Values results;
    VECTOR(Attribute) attributes;
    Function function; /* of op_elementwise and op_reduce */
    const void *data;  /* of op_constant; NULL if the elements were left out of a dump */
    Nests nests;       /* of op_loop; of op_call, its epilogues */
    VECTOR(Block *) blocks;
    Dims symbols;       /* those that it defines */
    const char *origin; /* the Paddle ops that it came from, joined by " + "; or NULL */
    Block *block;       /* the one that holds it, as module_count_uses last left it */
};

typedef VECTOR(Op *) Ops;

/* Ops may use the values of enclosing blocks. */
struct Block {
    Values arguments;
    Ops ops;
    Values results; /* none for the module's body */
    Block *outer;   /* as module_count_uses last left it */
};

/* An input or output. Each LoD level is an i64 vector of offsets. An input defines the symbols in
 * its shapes: each such dimension is a constant, or step * symbol + constant with a symbol that
 * no other dimension of an input has. */
typedef struct Port {
    const char *name;
    Value *value;
    int lod_levels;
    Value *lod[MAX_LOD_LEVELS];
    double scale; /* if above 0, the port is i8, and q stands for (q - zero) * scale */
    int zero;
} Port;

typedef VECTOR(Port) Ports;

/* A kernel that the user supplies: files that ship as if they were kernels/cpu/NAME.h and .c. */
typedef struct UserKernel {
    const char *name;
    const char *header;
    const char *source;
} UserKernel;

/* The kind of machine that a module is compiled for. */
typedef enum Target { TARGET_HOSTED, TARGET_BAREMETAL, TARGET_CUDA } Target;

struct Module {
    Context *context;
    Target target;
    Ports inputs;
    Ports outputs;
    Block *body;
    VECTOR(UserKernel) user_kernels;
    uint64_t lineage; /* a hash of the graph before any pass, and of the choice of passes */

    Block *block;           /* where new ops go */
    const char *origin;     /* what new ops are said to come from */
    const char *subject;    /* the variable that new checks are said to be for, or NULL */
    int64_t fold_limit;     /* results of up to this many elements are computed while building */
    int64_t size_limit;     /* on new sizes from data that have no other bound; 0 for none */
    int64_t fold_effort;    /* the bytes that the evaluator has made, and the items reduced */
    int64_t fold_allowance; /* the effort that one pass may spend; 0 until the first has run */

    Map interned;
    Map symbols; /* by name, to their Dim */
    int atom_count;
    Map typical_extents; /* by symbol, for the first `estimated_inputs` inputs: see estimate.h */
    int estimated_inputs;
};

Module *module_create(Context *context);
Block *block_create(Module *module);
/* Makes `block` the one that new ops go in, and returns the one that was. */
Block *module_enter(Module *module, Block *block);
_Noreturn void module_fail(const Module *module, const char *format, ...) PRINTF_LIKE(2);

/* A value that no op defines: an input or a block's argument. */
Value *value_create(Module *module, Element element, Shape shape);
Value *value_create_array(Module *module);
const Dim *value_count(const Value *value);
const Dim *value_bytes(const Value *value);
bool value_same_type(const Value *left, const Value *right);
/* Such as "f32[n,3]", or "array". */
const char *value_type_string(const Value *value);
/* The op that defines `value` if it is of that kind, or else NULL. */
Op *value_defined_by(const Value *value, const OpDefinition *definition);
/* The value whose memory `value` is: itself, or what the views that lead to it were taken of. */
Value *value_storage(Value *value);
/* The same, through only those views that keep every element. */
Value *value_before_reshapes(Value *value);
/* The elements of a constant, or NULL for any other value. */
const void *value_data(const Value *value);
/* Whether it is a constant that comes from the parameters, and so must stay out of the sources. */
bool value_is_weight(const Value *value);

/* To make an op: create it, add its arguments, attributes and any results that its shape rule does
 * not infer, and finish it. */
Op *op_create(Module *module, const OpDefinition *definition);
void op_add_argument(Op *op, Value *value);
Value *op_add_result(Op *op, Element element, Shape shape);
/* Adds a nest, and the values that it loads. All arguments come first. */
void op_add_nest(Op *op, Nest nest);

void op_set_integer(Op *op, const char *name, int64_t integer);
void op_set_integers(Op *op, const char *name, int count, const int64_t *integers);
void op_set_dim(Op *op, const char *name, const Dim *dim);
void op_set_dims(Op *op, const char *name, int count, const Dim *const *dims);
void op_set_real(Op *op, const char *name, double real);
void op_set_string(Op *op, const char *name, const char *string);

/* Checks the counts of operands, results and blocks, and applies the shape rule. */
void op_check(Op *op);
/* Checks an op and appends it to the current block, after a run-time check of each new extent
 * that could be negative. Returns its first result, if any. An op with one small result that
 * follows from constants or dimensions is not appended: an equal value is returned instead. */
Value *op_finish(Op *op);

/* NULL if there is none. The others fail if it is absent or of another kind or length. */
const Attribute *op_find_attribute(const Op *op, const char *name);
int64_t op_integer(const Op *op, const char *name);
const Dim *op_dim(const Op *op, const char *name);
const Dim *const *op_dim_list(const Op *op, const char *name, int count);
double op_real(const Op *op, const char *name);
const char *op_string(const Op *op, const char *name);

static inline Value *op_result(const Op *op) {
    return op->results.items[0];
}

/* For shape rules: adds the one result, or fails if the op has one of another type. */
void op_infer_result(Op *op, Element element, Shape shape);
/* For shape rules: fails, naming the op and its operand types, unless `condition` holds. */
void op_expect(const Op *op, bool condition, const char *expectation);

/* The expression for each element, if `op` is a loop of one nest that is a map. Otherwise NULL. */
const Expr *op_map_value(const Op *op);
/* Whether `dim` is one of the op's symbols. */
bool op_defines(const Op *op, const Dim *dim);
/* Calls `visit` on each symbol in the op's types, attributes and nests, but not its blocks. */
void op_visit_symbols(const Op *op, SymbolVisitor *visit, void *state);

#endif
