/* What the importer knows of a program's variables as it walks the ops. Only the frontend itself
 * and the importers of control flow and tensor arrays need this. */
#ifndef FRONTEND_STATE_H
#define FRONTEND_STATE_H

#include "frontend/flow.h"
#include "frontend/import.h"

typedef struct TensorArray TensorArray;

/* What a variable holds: a tensor with its LoD, or an array, or as yet nothing. */
typedef struct Content {
    Value *value;
    Lod lod;
    TensorArray *array;
    const SourceOp *skipped_by; /* if it holds nothing, the op that left this output unset */
} Content;

typedef struct Assignment {
    const FlowVariable *variable;
    Content content;
} Assignment;

/* An op that is being imported. Its outputs take effect when its importer returns. */
typedef struct Frame {
    FlowBlock *block;
    int position;
    const Importer *importer;
    VECTOR(Assignment) outputs;
    Block *target;  /* where the ops of `block` go */
    int first_atom; /* symbols from this id on are defined inside `block` */
} Frame;

typedef struct ImportState {
    Flow *flow;
    Map importers;
    Content *contents; /* by variable number */
    Content *initial;  /* the same, for what is made on first use: weights and empty arrays */
    Frame frames[MAX_BLOCK_DEPTH];
    int depth;
    /* Set before failing: a feed that is declared without the LoD that an op turns out to need. */
    const char *feed_without_lod;
} ImportState;

static inline Frame *import_frame(const Import *import) {
    return &import->state->frames[import->state->depth];
}

/* The variable that a name means in the op's block. Fails if it is not declared. */
const FlowVariable *import_variable(const Import *import, const char *name);
/* What it holds, which may be nothing. */
Content variable_content(const Import *import, const FlowVariable *variable);
/* The same, failing unless that is a tensor. */
Content variable_tensor(const Import *import, const FlowVariable *variable);
/* Takes effect at once. */
void variable_assign(const Import *import, const FlowVariable *variable, Content content);
/* Sets variable `index` of an output slot, if the op has it. */
void output_content(Import *import, const char *slot, int index, Content content);

/* Starts a run of `block`, whose ops go in `target` and whose variables hold nothing. */
void import_enter(const Import *import, FlowBlock *block, Block *target);
/* Imports the needed ops of the block that was entered. */
void import_ops(const Import *import);
void import_leave(const Import *import);

#endif
