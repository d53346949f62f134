/* Where a training program's `grad` part ends and its `apply` part begins. */
#ifndef FRONTEND_TRAINING_PARTS_H
#define FRONTEND_TRAINING_PARTS_H

#include "frontend/flow.h"

typedef struct TrainingParts {
    int first_of_apply;       /* among the ops of the main block */
    const FlowVariable *loss; /* or NULL */
    FlowVariables gradients;  /* those that `apply` reads, before any clipping or regulariser */
} TrainingParts;

/* The needed ops must have been marked. */
TrainingParts training_parts(const Flow *flow);

#endif
