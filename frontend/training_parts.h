/* Where a training program's `grad` part ends and its `apply` part begins. */
#ifndef FRONTEND_TRAINING_PARTS_H
#define FRONTEND_TRAINING_PARTS_H

#include "frontend/flow.h"

typedef struct TrainingPhase {
    int first_of_apply;       /* among the ops of the main block */
    const FlowVariable *loss; /* or NULL */
    FlowVariables gradients;  /* those that `apply` reads, before any clipping or regulariser */
} TrainingPhase;

typedef VECTOR(TrainingPhase) TrainingPhases;

/* There is one phase, and another for each backward part that follows an optimizer, as in a GAN.
 * The needed ops must have been marked. */
TrainingPhases training_phases(const Flow *flow);

#endif
