/* What a loop costs, as the profile reports it. */
#ifndef CODEGEN_WORK_H
#define CODEGEN_WORK_H

#include "ir/ir.h"

typedef struct Work {
    const Dim *operations; /* on reals; a function such as exp counts as one */
    /* Of what is read and written, each element counted once. It is the sum of these parts, since
     * hundreds of operands may have more terms than one dimension can. */
    Dims bytes;
} Work;

/* A reduction between computed bounds counts as one iteration. */
Work loop_work(const Op *loop);

#endif
