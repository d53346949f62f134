/* What the importer knows of a program's variables as it walks the ops. Only the frontend itself
 * and the importers of control flow and tensor arrays need this. */
#ifndef FRONTEND_STATE_H
#define FRONTEND_STATE_H

#include "frontend/flow.h"
#include "frontend/import.h"

typedef struct Shards Shards;
typedef struct TensorArray TensorArray;

/* What a variable holds: a tensor with its LoD, or an array, or as yet nothing. */
typedef struct Content {
    Value *value;
    Lod lod;
    TensorArray *array;
    const SourceOp *skipped_by; /* if it holds nothing, the op that left this output unset */
} Content;

typedef VECTOR(Content) Contents;

typedef struct Assignment {
    const FlowVariable *variable;
    Content content;
} Assignment;

/* A level of nesting: a run of saved ops, or a region of the IR that has none of its own. The
 * outputs of the op at `position` take effect when its importer returns. */
typedef struct Frame {
    FlowBlock *block;
    int position;
    const Importer *importer;
    VECTOR(Assignment) outputs;
    Block *target;  /* where new ops go */
    int first_atom; /* symbols from this id on are defined inside the frame */
    bool is_stale;  /* the type of an outer array has changed, so its reads here may be wrong */
} Frame;

enum { MAX_FRAMES = 4 * MAX_BLOCK_DEPTH };

typedef struct ImportState {
    Flow *flow;
    Map importers;
    Map user_ops;      /* importers too, which come first */
    Content *contents; /* by variable number */
    Content *initial;  /* the same, for what is made on first use: weights and empty arrays */
    Frame frames[MAX_FRAMES];
    int depth;
    int64_t ops_left; /* bounds the work that nested loops cause, being imported repeatedly */
    /* An i64 of rank 0 that tells the iterations of the enclosing loops apart, so that each draws
     * other random numbers. NULL outside loops. */
    Value *iteration;
    int64_t seed;
    bool uses_int8;
    int64_t draws; /* how often `iteration` has been read */
    /* Where Paddle's offsets leave out a row, ops see ones that cover it. This gives, by those, the
     * offsets that a fetch reports. */
    Map reported_offsets;
    Map traces;     /* by FlowOp */
    Shards *shards; /* in training */
    /* Set before failing: a feed that is declared without the LoD that an op turns out to need. */
    const char *feed_without_lod;
} ImportState;

static inline Frame *import_frame(const Import *import) {
    return &import->state->frames[import->state->depth];
}

/* The op being imported. */
static inline const FlowOp *import_flow_op(const Import *import) {
    const Frame *frame = import_frame(import);
    return &frame->block->ops.items[frame->position];
}

/* The variable that a name means in the op's block. Fails if it is not declared. */
const FlowVariable *import_variable(const Import *import, const char *name);
/* What it holds, which may be nothing. */
Content variable_content(const Import *import, const FlowVariable *variable);
/* The same, failing unless that is a tensor. */
Content variable_tensor(const Import *import, const FlowVariable *variable);
/* Takes effect at once. */
void variable_assign(const Import *import, const FlowVariable *variable, Content content);
/* Variable `index` of an input slot, which must have it. */
const FlowVariable *input_variable(const Import *import, const char *slot, int index);
/* The tensor that it holds, with its LoD. */
Content input_content(const Import *import, const char *slot, int index);
/* Variable `index` of an output slot, or NULL if the op lacks it. */
const FlowVariable *output_variable(const Import *import, const char *slot, int index);
/* Sets variable `index` of an output slot, if the op has it. */
void output_content(Import *import, const char *slot, int index, Content content);

/* Fails if oneDNN's passes have moved the work of other ops into attributes of this one. */
void refuse_onednn_fusions(const Import *import);

/* Pushes a frame whose ops go in `target`. */
Frame *import_enter(const Import *import, Block *target);
void import_leave(const Import *import);
/* Imports the needed ops of `block` from `begin` up to `end`, in the current frame. */
void import_ops(const Import *outer, FlowBlock *block, int begin, int end);
/* Empties the variables of `block`, as a new run of it begins. */
void import_reset_block(const Import *import, const FlowBlock *block);
/* Imports all the needed ops of `block`, in a frame of their own. */
void import_block(const Import *import, FlowBlock *block);

#endif
