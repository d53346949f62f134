/* Joining the job that Open MPI's mpirun has started. The library is loaded only then, so a
 * program needs no MPI to be built, or to run alone.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_LAUNCHER_H
#define PDRT_LAUNCHER_H

#include "runtime/train/ranks.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Gives the job's collective, or rank 0 of 1 in a process that mpirun did not start. Call it once
 * in a process, on the thread that trains. */
pdrt_status pdrt_launcher_join(pdrt_collective *collective, pdrt_error *error);

/* Waits for the other ranks to leave too. A rank whose failure they do not know of must exit
 * without this call, and mpirun then ends them all. */
void pdrt_launcher_leave(pdrt_collective *collective);

#ifdef __cplusplus
}
#endif

#endif
