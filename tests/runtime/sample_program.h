/* A program written as pdcc would generate it, for testing the runtime.
 *
 * Inputs:  x float32[?,2] with an optional level of LoD; words int64[?] with two levels;
 *          mask bool[2..8/2,?,?,?].
 * Outputs: y = x * the weight, with the LoD of x; same = words itself. A negative word fails. */
#ifndef TESTS_RUNTIME_SAMPLE_PROGRAM_H
#define TESTS_RUNTIME_SAMPLE_PROGRAM_H

#include "runtime/core/blob.h"
#include "runtime/core/program.h"

#include <stdbool.h>

enum { X, WORDS, MASK, SAMPLE_INPUTS };
enum { Y, SAME, SAMPLE_OUTPUTS };
enum { SAMPLE_CHUNKS = 4, SAMPLE_WEIGHT = 3 };

typedef struct SampleBlob {
    _Alignas(PDRT_BLOB_ALIGNMENT) pdrt_blob_header header;
    float weights[16];
} SampleBlob;

SampleBlob sample_blob(float weight);
/* Valid inputs: x is [[1,2],[3,4],[5,6]], and words are [7,8,9]. */
void sample_inputs(pdrt_tensor inputs[SAMPLE_INPUTS]);

/* If set, this runs as the step "prologue", before the program's own steps. */
extern pdrt_status (*sample_prologue)(pdrt_context *context);
extern bool sample_cpu_is_unsupported;

#endif
