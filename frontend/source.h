/* The source form: a saved Paddle program as every reader leaves it.
 *
 * It follows ProgramDesc. Ops have legacy names, named slots and attributes, and variables are
 * names that ops may assign more than once. The PIR reader translates to the same names, so that
 * an op has one importer whatever the format:
 *
 * - A value is a variable, named as its `data` op or its parameter, or else "%ID". An op that
 *   works in place assigns to the variable of its operand, even from inside a loop.
 * - An attribute that PIR passes as an operand holds numbers if it is constant. Otherwise it names
 *   one variable of rank 0 or 1, or a list of variables of one element each.
 * - Control flow is `if` (Cond -> Out; true_block, false_block) and `while_loop` (Condition, X ->
 *   Out; sub_block, whose arguments the strings in `arguments` name). Their blocks end in `yield`
 *   (X), which in a loop gives the next condition first. */
#ifndef FRONTEND_SOURCE_H
#define FRONTEND_SOURCE_H

#include "support/element.h"
#include "support/hash.h"
#include "support/map.h"
#include "support/vector.h"

enum { SOURCE_DEPTH_LIMIT = 64 };

typedef struct SourceBlock SourceBlock;

typedef enum SourceKind {
    SOURCE_TENSOR,
    SOURCE_TENSOR_ARRAY,
    SOURCE_SELECTED_ROWS,
    SOURCE_OTHER /* scopes, readers, rank tables, feed and fetch lists */
} SourceKind;

/* A declaration. Apart from a feed's, its type and shape are only hints. */
typedef struct SourceVariable {
    const char *name;
    SourceKind kind;
    bool is_persistable;
    /* float16 and bfloat16 are declared as ELEMENT_F32. For a type that pdcc lacks,
     * `unsupported_element` holds its name; otherwise that is NULL. */
    Element element;
    const char *unsupported_element;
    bool is_complex; /* such a type, which ops may still compute with: see complex.h */
    Integers shape;  /* -1 where unknown */
    int lod_levels;
    /* If not 0, it starts as a vector this long, and the first step cuts it to `shape`. */
    int64_t first_length;
    /* Set by source_read_weights: the elements, aligned. `element` and `shape` then describe the
     * stored tensor. */
    const void *data;
} SourceVariable;

typedef VECTOR(SourceVariable *) SourceVariables;

typedef struct SourceSlot {
    const char *name;
    Strings variables;
} SourceSlot;

typedef VECTOR(SourceSlot) SourceSlots;

typedef enum SourceAttributeKind {
    SOURCE_NUMBERS,   /* booleans, integers, reals and scalars: both lists are filled */
    SOURCE_STRINGS,   /* in `strings` */
    SOURCE_VARIABLES, /* `strings` names the variables that hold the value at run time */
    SOURCE_BLOCKS
} SourceAttributeKind;

/* A single value is a list of one, so that any saved width or arity can be read as any other. */
typedef struct SourceAttribute {
    const char *name;
    SourceAttributeKind kind;
    Integers integers; /* reals are truncated, saturating; NaN is 0 */
    Reals reals;
    Strings strings;
    VECTOR(SourceBlock *) blocks;
} SourceAttribute;

typedef struct SourceOp {
    const char *type;       /* the legacy name, which selects the importer */
    const char *saved_type; /* as the file spells it, for messages */
    SourceSlots inputs;
    SourceSlots outputs;
    VECTOR(SourceAttribute) attributes;
    /* For a gradient op from PIR, whose cotangents are not named after forward variables: the op
     * that it differentiates. It has that op's attributes, and all its slots as inputs. */
    const struct SourceOp *forward;
} SourceOp;

typedef VECTOR(SourceOp *) SourceOps;

struct SourceBlock {
    int index;            /* in the program's `blocks` */
    SourceBlock *parent;  /* NULL for the main block */
    SourceBlock *forward; /* the block that this one is the gradient of, or NULL */
    VECTOR(SourceVariable *) variables;
    Map variables_by_name;
    SourceOps ops; /* without feed and fetch ops */
};

typedef enum SourceFormat { SOURCE_PROGRAM_DESC, SOURCE_PIR } SourceFormat;

/* An output of the program: the name that users see, and the variable that holds it. */
typedef struct SourceFetch {
    const char *name;
    const char *variable;
} SourceFetch;

typedef struct SourceProgram {
    const char *path; /* of the program file */
    SourceFormat format;
    /* The Paddle release that wrote it, as major * 1000000 + minor * 1000 + patch. Files before
     * 1.6 hold 0; PIR files count as 3000000. */
    int64_t version;
    /* The main block comes first. At most one op runs each of the others, and they nest at most
     * SOURCE_DEPTH_LIMIT deep, so a recursive walk ends. */
    VECTOR(SourceBlock *) blocks;
    Strings feeds;               /* in feed order; empty if the file has no feed ops */
    VECTOR(SourceFetch) fetches; /* in fetch order */
} SourceProgram;

/* Reads the program at a directory, a prefix or a file, telling the format from the content. */
SourceProgram *source_read(Context *context, const char *path);

/* Sets `data` on the persistable tensors, from the combined file, checkpoint or directory `params`,
 * or with NULL from the files beside the program. Fails if one is truncated or contradicts its
 * declaration, or if one is missing that the program reads before it writes it. */
void source_read_weights(Context *context, SourceProgram *program, const char *params);

/* The persistable tensors, in the order of a combined file. */
SourceVariables source_stored_variables(Context *context, SourceProgram *program);

/* The declaration that `name` refers to inside `block`, or NULL. */
SourceVariable *source_find_variable(const SourceBlock *block, const char *name);
/* The variables in a slot. An absent slot has none. */
Strings source_slot(const SourceSlots *slots, const char *name);
const SourceAttribute *source_find_attribute(const SourceOp *op, const char *name);

/* The element type for a code of Paddle's VarType enum, which `dtype` attributes hold in every
 * format. A complex type gives that of its parts. Returns false for a type that pdcc lacks. */
bool source_element(int64_t code, Element *element);

/* A shape as text: "[?,3,224,224]". */
const char *source_print_shape(Context *context, Integers shape);
/* The program as text, one op to a line. */
const char *source_print(Context *context, const SourceProgram *program);
/* Adds what the ops compute, but not where in Python they were made. Checkpoints keep the result,
 * so it must be the same in every release. */
void source_digest(const SourceProgram *program, Digest *digest);

#endif
