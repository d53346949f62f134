/* What a loop costs, as the profile reports it. */
#ifndef CODEGEN_WORK_H
#define CODEGEN_WORK_H

#include "ir/ir.h"

typedef struct Work {
    const Dim *operations; /* on reals; a function such as exp counts as one */
    const Dim *bytes;      /* of what is read and written, each element counted once */
} Work;

/* A reduction between computed bounds counts as one iteration. */
Work loop_work(const Op *loop);

#endif
