/* The GPUs of a PaddleRec project, and the process that each one gets. */
#ifndef CLI_PROJECT_GPUS_H
#define CLI_PROJECT_GPUS_H

#include "cli/options.h"
#include "runner/config.h"

/* Whether the job wants several GPUs, and no mpirun has started it yet. */
bool project_needs_ranks(const Config *config);

/* Replaces this process with an mpirun that runs the same command once for each GPU. */
_Noreturn void project_start_ranks(Context *context, const Options *options, const Config *config);

/* Hides the GPUs that the config does not select. It must come before any use of CUDA or MPI. */
void project_select_gpus(Context *context, const Config *config);

#endif
