/* What Paddle's save_inference_model makes of a training program. */
#ifndef FRONTEND_INFERENCE_PROGRAM_H
#define FRONTEND_INFERENCE_PROGRAM_H

#include "frontend/source.h"
#include "support/file.h"

typedef struct InferenceProgram {
    Bytes file;        /* a ProgramDesc */
    Strings variables; /* the persistable ones, which need a file each beside it */
} InferenceProgram;

/* Keeps the forward ops that lead from `feeds` to `fetches`, in test mode. `saved` is the file
 * that `program` was read from. It fails if the feeds do not suffice. */
InferenceProgram inference_program_cut(Context *context, const SourceProgram *program, Bytes saved,
                                       Strings feeds, Strings fetches);

#endif
