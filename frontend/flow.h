/* The data flow of a saved program: which variable each name means, and which ops the fetches
 * need. Programs are not SSA, so this is a liveness analysis, run through the sub-blocks. */
#ifndef FRONTEND_FLOW_H
#define FRONTEND_FLOW_H

#include "frontend/source.h"

enum { MAX_BLOCK_DEPTH = SOURCE_DEPTH_LIMIT + 2 };

typedef struct FlowBlock FlowBlock;

/* A declaration. All the persistable ones of a name are one variable, of the main block. */
typedef struct FlowVariable {
    const SourceVariable *declaration;
    const FlowBlock *block;
    int number;          /* its place among all the program's variables */
    int bit;             /* its place in a live set; variables that may be aliases share one */
    bool is_cut;         /* a feed replaces what the main block's ops write to it */
    bool is_trained;     /* an optimizer updates it */
    bool is_watched;     /* a `gradients` op differentiates by it */
    bool stops_gradient; /* such an op names it in `stops` */
} FlowVariable;

typedef VECTOR(FlowVariable *) FlowVariables;

typedef struct FlowOp {
    const SourceOp *source;
    FlowVariables reads;
    FlowVariables outputs;
    VECTOR(FlowBlock *) blocks;
    bool is_needed;
    bool *is_output_live;
    uint64_t *live_after;               /* only for ops that have blocks, and select_input */
    VECTOR(const SourceOp *) gradients; /* the gradient ops that are paired with it */
    /* For such a gradient op: its forward op, and that op's output for each cotangent, which come
     * first in `reads`. */
    struct FlowOp *forward;
    FlowVariables primals;
} FlowOp;

struct FlowBlock {
    const SourceBlock *source;
    int depth;
    VECTOR(FlowOp) ops;
    FlowVariables variables; /* those that it declares */
    FlowVariables changes;   /* those of outer blocks that its ops may write, at any depth */
    uint64_t *live_at_start;
    uint64_t *live_at_end;
    uint64_t *live;
};

typedef struct Flow {
    Context *context;
    const SourceProgram *program;
    FlowBlock *main;
    FlowVariables variables;
    Map by_declaration;
    Map persistables; /* by name */
    Map blocks;       /* by SourceBlock */
    int words;        /* in a live set */
    bool is_cut;      /* by the user, which leaves out assertions and optimizers */
    bool trains;
    bool has_gradients_op;
    bool needs_all;
    bool has_grown;
} Flow;

Flow *flow_create(Context *context, const SourceProgram *program);
/* The variable that `name` means inside `block`, or NULL. */
FlowVariable *flow_find(const Flow *flow, const SourceBlock *block, const char *name);
FlowBlock *flow_block(const Flow *flow, const SourceBlock *block);

/* Marks the ops that `fetches` need; with none, every op. */
void flow_mark(Flow *flow, FlowVariables fetches);
bool flow_is_live(const uint64_t *set, const FlowVariable *variable);
/* Whether something reads what `op` writes to `variable`. */
bool flow_needs_output(const FlowOp *op, const FlowVariable *variable);

#endif
