/* What an importer works with. An importer turns one Paddle op into core ops.
 *
 * Each file under frontend/ops/ holds a family of them, and ends with its table:
 *
 *     static void import_square(Import *import) {
 *         Value *x = input(import, "X");
 *         output(import, "Out", ir_multiply(x, x));
 *     }
 *
 *     IMPORTERS(math) = {
 *         {"square", import_square, .lod_from = "X"},
 *         {0},
 *     };
 *
 * The build finds the tables by their files' names. A failure names the file, the op and its
 * variables before the importer's own message. */
#ifndef FRONTEND_IMPORT_H
#define FRONTEND_IMPORT_H

#include "frontend/source.h"
#include "ir/ops.h"
#include "support/text.h"

typedef struct Import Import;
typedef struct Trace Trace;

typedef struct Importer {
    const char *type; /* the legacy name */
    void (*import)(Import *import);
    int variant;          /* for the importer's own use, where one serves several ops */
    const char *lod_from; /* the input slot whose LoD `output` passes on, or NULL */
    const char *limits;   /* a sentence for the manual on what is refused or inexact, or NULL */
} Importer;

#define IMPORTERS(family)                                                                          \
    extern const Importer family##_importers[];                                                    \
    const Importer family##_importers[]

/* What `input` gives of a complex tensor. See complex.h. */
typedef enum ComplexPart { PART_BOTH, PART_REAL, PART_IMAGINARY } ComplexPart;

struct Import {
    Context *context;
    Module *module;
    const SourceProgram *program;
    const SourceBlock *block;
    const SourceOp *op;
    int variant;
    ComplexPart part;
    struct ImportState *state;
    const Trace *trace; /* if the op has a gradient op */
};

/* Levels of offsets, outermost first, each an i64 vector with one more entry than it has
 * sequences. They are always valid: they start at 0, never fall, and end at the number of rows or
 * of the next level's sequences. An importer that takes offsets from data must check that. */
typedef struct Lod {
    int levels;
    Value *offsets[MAX_LOD_LEVELS];
} Lod;

_Noreturn void import_fail(const Import *import, const char *format, ...) PRINTF_LIKE(2);
/* Whether a Paddle before that release wrote the file. Files before 1.6 count as 1.0. */
bool saved_before(const Import *import, int major, int minor);

/* Inputs. */

bool has_input(const Import *import, const char *slot);
/* The first tensor of a slot, which must have one. */
Value *input(Import *import, const char *slot);
/* The same, failing unless it has that rank. */
Value *input_of_rank(Import *import, const char *slot, int rank);
/* NULL if the slot is absent or empty. */
Value *optional_input(Import *import, const char *slot);
Values inputs(Import *import, const char *slot);
/* The LoD that tensor `index` of a slot has, which may have no levels. */
Lod input_lod(Import *import, const char *slot, int index);
/* The same, failing unless it has at least one level. */
Lod input_sequences(Import *import, const char *slot, int index);

/* Outputs. Setting a slot that the op lacks does nothing. One that the importer leaves unset, such
 * as XShape, is an error only if something reads it. */

/* Whether the slot has a variable that is read or fetched. */
bool needs_output(const Import *import, const char *slot);
int output_count(const Import *import, const char *slot);
/* The rank that the file declares for the slot's first variable, or -1. It tells whether this
 * Paddle gave a scalar the shape [] or [1]. */
int declared_output_rank(const Import *import, const char *slot);
/* Sets the first variable of a slot. It gets the LoD of `lod_from`, under a check that it has as
 * many rows, unless they are known to differ. */
void output(Import *import, const char *slot, Value *value);
/* Sets variable `index` of a slot, with exactly this LoD. */
void output_with_lod(Import *import, const char *slot, int index, Value *value, Lod lod);

/* Attributes, coerced from whatever width they were saved with. An absent or empty one gives the
 * default, or an empty list. One that a variable supplies works here if that is a constant. */

bool has_attribute(const Import *import, const char *name);
bool attribute_bool(Import *import, const char *name, bool otherwise);
int64_t attribute_integer(Import *import, const char *name, int64_t otherwise);
double attribute_real(Import *import, const char *name, double otherwise);
const char *attribute_string(Import *import, const char *name, const char *otherwise);
Integers attribute_integers(Import *import, const char *name);
Reals attribute_reals(Import *import, const char *name);
/* A `dtype` attribute. A negative code also gives the default. */
Element attribute_element(Import *import, const char *name, Element otherwise);
/* The position of a string attribute among `choices`, which end with NULL. The first is the
 * default. Any other string is refused by name. */
int attribute_choice(Import *import, const char *name, const char *const *choices);
/* An axis of a tensor of that rank, counted from the end if negative, and checked. A scalar has
 * the one axis 0. */
int attribute_axis(Import *import, const char *name, int64_t otherwise, int rank);
int import_axis(const Import *import, int64_t axis, int rank);

/* Attributes that tensors may override. `slots` names those inputs, in order of priority and
 * separated by spaces: "ShapeTensor Shape". It may be NULL. */

/* The elements of all tensors in the first slot that has any, or else of the attribute. Those
 * that tensors supply are clamped to +-MAX_EXTENT, and so are constants. */
Dims attribute_dims(Import *import, const char *name, const char *slots);
/* The same for integers that must be known now, such as axes. */
Integers attribute_fixed_integers(Import *import, const char *name, const char *slots);
/* One number, as a tensor of rank 0 and that element type. Integers keep all 64 bits. */
Value *attribute_scalar(Import *import, const char *name, const char *slots, Element element,
                        double otherwise);

#endif
