/* Random numbers, for importers. Each depends on the seeds, the training step, the name of the op's
 * output, the iteration of any loop around it and its position, so a run can be repeated. */
#ifndef FRONTEND_DRAWS_H
#define FRONTEND_DRAWS_H

#include "frontend/import.h"

/* f64 numbers from [0, 1). An op's draws are independent if their `stream` differs. */
Value *draw(Import *import, Shape shape, int stream);

#endif
