/* What the files that write pdrt_execute share. */
#ifndef CODEGEN_C_WRITER_H
#define CODEGEN_C_WRITER_H

#include "codegen/c/listing.h"
#include "codegen/c/loops.h"
#include "codegen/c/steps.h"
#include "codegen/epilogue.h"
#include "ir/ops.h"

typedef struct Writer Writer;

struct Writer {
    Module *module;
    Context *context;
    Steps steps;
    Listing listing;
    LoopFunctions functions;
    Strings headers;    /* of the kernels that are called */
    Text weight_fields; /* of the struct that describes the blob */
    Text state_fields;  /* of the one that describes a context's variables */
    bool watches;       /* results, for the replay of a training step that is not finite */
    Map identifiers;
    Map codes;                   /* by value or atom: the C that stands for it */
    Map segments;                /* by number: the addresses of its buffers */
    Map tenants;                 /* by segment and buffer: the value that it is for */
    VECTOR(const Atom *) scoped; /* the derived atoms that have variables, innermost last */
    Map view_names;              /* by unnamed value: the name of a view of it */
    /* If not NULL, it sees each op first, and returns whether it has written it. */
    bool (*write_for_target)(Writer *writer, const Op *op);
    void *target_state;
};

Writer *writer_create(Module *module);
/* Lists the whole function's statements. `inputs` and `outputs` hold the C for each port. */
void write_module(Writer *writer, Strings inputs, Strings outputs);
/* The same for a pdrt_execute_function, which gets its variables from `state_function`. */
void write_hosted_module(Writer *writer, const char *state_function);
/* The file around that function, which starts with `head` and also needs `includes`. */
const char *writer_assemble(const Writer *writer, const char *includes, const char *head);

/* What goes after "pdrt_" in the name of a function that has a twin for the device. */
static inline const char *side_prefix(bool is_on_device) {
    return is_on_device ? "cuda_" : "";
}

/* The name of a new variable, which from now on stands for a value or an atom. */
const char *writer_name_value(Writer *writer, const Value *value);
const char *writer_name_symbol(Writer *writer, const Atom *symbol);
/* A pointer to a tensor's elements, or to an array. */
const char *writer_value(const Writer *writer, const Value *value);
/* The type of that pointer, such as "const float *". */
const char *writer_pointer_type(const Writer *writer, const Value *value);
/* These may first declare variables for the parts of a dimension. */
Code writer_dim(Writer *writer, const Dim *dim);
Code writer_large_dim(Writer *writer, const Dim *dim);
/* "a, b, c". A NULL item gives -1. */
const char *writer_dims(Writer *writer, const Dim *const *dims, int count);
/* The size of a tensor, saturating. */
const char *writer_bytes(Writer *writer, const Value *value);
/* The pointer, moved on by some elements. */
const char *writer_offset(Writer *writer, const Value *value, const Dim *offset);

/* Writes the call that makes `op` the current step. */
void writer_enter_step(Writer *writer, const Op *op);
/* The same, after a comment that says what the op does. */
void writer_start_step(Writer *writer, const Op *op);

/* Writes a block's ops. Variables for dimensions last until the matching writer_leave_scope. */
int writer_enter_scope(const Writer *writer);
void writer_leave_scope(Writer *writer, int mark);
void write_block(Writer *writer, const Block *block);

/* memory.c */
void write_constant(Writer *writer, const Op *op);
void write_variable(Writer *writer, const Op *op);
/* The number of a new chunk. `bytes` is NULL if only a run can tell its size. */
int writer_take_chunk(Writer *writer, const Dim *bytes);
void write_segment(Writer *writer, const Op *op);
/* Declares a pointer to each result's buffer. */
void write_buffers(Writer *writer, const Op *op);

/* calls.c */
void write_loop(Writer *writer, const Op *op);
void write_call(Writer *writer, const Op *op);
typedef void NestWriter(Writer *writer, const Op *op, const Nest *nest);
void write_loop_by(Writer *writer, const Op *op, NestWriter *write);
/* Starts the step, and returns the kernel's arguments between the context and any epilogues. */
Strings writer_start_call(Writer *writer, const Op *op);
/* The initialisers of what a kernel does in registers. */
const char *writer_epilogue_fields(Writer *writer, const Epilogue *epilogue);
/* What the function around `body` is to be given, but for its result. */
Strings writer_arguments(Writer *writer, const Body *body);
/* The last Paddle op that a step came from. */
const char *function_hint(const Op *op);

/* control.c */
void write_if(Writer *writer, const Op *op);
void write_while(Writer *writer, const Op *op);
void write_array_op(Writer *writer, const Op *op);

/* training.c */
void write_exchange(Writer *writer, const Op *op);
void write_check_finite(Writer *writer, const Op *op);
void write_commit(Writer *writer, const Op *op);
void write_store(Writer *writer, const Op *op);
/* Whether the next value lies elsewhere than in its variable. */
bool store_must_copy(const Op *store);
/* Whether a step's results are to be shown to the runtime, as write_watches does. */
bool writer_watches(const Writer *writer, const Op *op);
void write_watches(Writer *writer, const Op *op);

#endif
