/* Dimensions: integer polynomials over symbols, and the shapes made of them.
 *
 * Dimensions are kept in a normal form and interned, so two that are provably equal are usually
 * the same pointer. Each knows an interval that holds its value. The indices of loops are atoms
 * too, which lets the same algebra simplify subscripts. */
#ifndef IR_DIM_H
#define IR_DIM_H

#include "support/map.h"
#include "support/vector.h"

enum { MAX_RANK = 10 };
#define MAX_EXTENT INT64_C(2147483647)

typedef struct Module Module;
typedef struct Dim Dim;

typedef enum AtomKind {
    ATOM_SYMBOL,  /* defined at run time, by an input or an op */
    ATOM_AXIS,    /* an index of a loop nest */
    ATOM_COUNTER, /* the index of a reduction */
    ATOM_FLOOR_DIVIDE,
    ATOM_MIN,
    ATOM_MAX
} AtomKind;

typedef struct Atom {
    AtomKind kind;
    int id;           /* in order of creation */
    const Dim *dim;   /* this atom alone */
    const char *name; /* of a symbol: an identifier, unique in its module */
    int axis;
    const Dim *extent; /* an axis lies in [0, extent); so does a counter, unless this is NULL */
    const Dim *left;
    const Dim *right;
    int64_t least;
    int64_t most;
    unsigned indices;
} Atom;

/* In `indices`, bit k says that axis k occurs, and this bit that a counter does. */
enum { USES_COUNTER = 1U << MAX_RANK };

typedef struct Term {
    int64_t coefficient;
    int count;
    const Atom **factors; /* by id */
} Term;

struct Dim {
    Module *module;
    int64_t constant;
    int count;
    const Term *terms;
    int64_t least; /* -INT64_MAX and INT64_MAX stand for no bound */
    int64_t most;
    unsigned indices;
};

typedef VECTOR(const Dim *) Dims;

const Dim *dim_constant(Module *module, int64_t value);
/* A new symbol. Its name is `hint`, made into an identifier that no other symbol has. */
const Dim *dim_symbol(Module *module, const char *hint, int64_t least, int64_t most);
/* The index along an axis of that extent. It is 0 where the extent is 1. */
const Dim *dim_axis(int axis, const Dim *extent);
/* A new counter below `extent`, or of any size with NULL. */
const Dim *dim_counter(Module *module, const Dim *extent);

const Dim *dim_add(const Dim *left, const Dim *right);
const Dim *dim_subtract(const Dim *left, const Dim *right);
const Dim *dim_multiply(const Dim *left, const Dim *right);
/* Rounds towards minus infinity. A divisor that is 0 at run time gives 0, unless it cancels. */
const Dim *dim_floor_divide(const Dim *left, const Dim *right);
const Dim *dim_ceil_divide(const Dim *left, const Dim *right);
const Dim *dim_modulo(const Dim *left, const Dim *right);
const Dim *dim_min(const Dim *left, const Dim *right);
const Dim *dim_max(const Dim *left, const Dim *right);
const Dim *dim_plus(const Dim *dim, int64_t addend);
const Dim *dim_times(const Dim *dim, int64_t factor);
const Dim *dim_over(const Dim *dim, int64_t divisor); /* floor division */

static inline bool dim_is_constant(const Dim *dim) {
    return dim->count == 0;
}

static inline bool dim_is(const Dim *dim, int64_t value) {
    return dim->count == 0 && dim->constant == value;
}

/* The value of a constant. For any other it fails, saying that `what` must be fixed. */
int64_t dim_fixed(const Dim *dim, const char *what);
/* Whether left <= right can be proved. */
bool dim_at_most(const Dim *left, const Dim *right);
/* The atom that `dim` consists of, or NULL if it is anything more. */
const Atom *dim_as_atom(const Dim *dim);
/* Whether `atom` occurs anywhere in `dim`. */
bool dim_contains(const Dim *dim, const Atom *atom);
/* The `c` for which dim = c * atom + a rest without the atom. NULL if there is none. */
const Dim *dim_coefficient(const Dim *dim, const Atom *atom);

/* Rebuilds `dim` with each symbol, axis and counter replaced. NULL from `replace` keeps one. */
typedef const Dim *AtomReplacer(const Atom *atom, void *state);
const Dim *dim_substitute(const Dim *dim, AtomReplacer *replace, void *state);
/* Calls `visit` on each symbol in `dim`, possibly more than once. */
typedef void SymbolVisitor(const Atom *symbol, void *state);
void dim_visit_symbols(const Dim *dim, SymbolVisitor *visit, void *state);

/* Such as "2*n*floor(h + 1, 2) - min(w, 3) + 1". Axis k is "i<k>", and a counter "k<id>"; no
 * symbol has such a name. */
const char *dim_string(const Dim *dim);
/* The same, with the strings that `names` has for the addresses of some atoms. */
const char *dim_string_named(const Dim *dim, const Map *names);

typedef struct Shape {
    int rank;
    const Dim *dims[MAX_RANK];
} Shape;

/* A shape of one or more dimensions. The shape of a scalar is (Shape){0}. */
#define SHAPE(...)                                                                                 \
    ((Shape){(int)(sizeof((const Dim *[]){__VA_ARGS__}) / sizeof(const Dim *)), {__VA_ARGS__}})

/* These fail where the rank would pass MAX_RANK. */
Shape shape_fixed(Module *module, int rank, const int64_t *extents);
Shape shape_insert(Shape shape, int axis, const Dim *dim);
Shape shape_append(Shape shape, const Dim *dim);
Shape shape_join(Shape left, Shape right);

Shape shape_with(Shape shape, int axis, const Dim *dim);
Shape shape_remove(Shape shape, int axis);
/* The axes from `begin` up to `end`. */
Shape shape_part(Shape shape, int begin, int end);
/* Axis k of the result is axis `permutation[k]` of `shape`. */
Shape shape_permute(Shape shape, const int *permutation);
/* The number of elements. */
const Dim *shape_count(Module *module, Shape shape);
bool shape_equals(Shape left, Shape right);
bool shape_is_fixed(Shape shape);
/* Such as "[n,3,224,224]". */
const char *shape_string(Module *module, Shape shape);

#endif
