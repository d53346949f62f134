/* Running a module on calibration samples, on this machine whatever the target. */
#ifndef CLI_SAMPLES_H
#define CLI_SAMPLES_H

#include "ir/ir.h"
#include "runtime/core/api.h"

typedef struct Samples {
    const char *path;
    pdrt_tensor *arrays; /* for each input; NULL if the file is run whole, as sequences are */
    int64_t *rows;       /* for each input, how many one run takes */
    int64_t count;
    int64_t runs;
} Samples;

/* Fails unless the file has samples for each of the module's inputs. */
Samples samples_read(const Module *module, const char *path);

/* Takes the elements of one run's outputs, end to end. */
typedef void SampleVisitor(const double *outputs, void *state);

/* Compiles `module`, whose outputs have fixed sizes, and runs it on the samples: on all, or on
 * `most_runs` batches spread among them. */
void samples_run(const Samples *samples, Module *module, int64_t most_runs, SampleVisitor *visit,
                 void *state);

#endif
