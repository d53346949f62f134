/* What takes the place of unsupported ops and absent weights, in a model that is only measured. */
#ifndef FRONTEND_STAND_IN_H
#define FRONTEND_STAND_IN_H

#include "frontend/source.h"

#define STAND_IN_KERNEL "unsupported"

/* Puts an importer in `importers` for each type that a survey lists as unsupported. */
void stand_ins_supply(Map *importers, Strings unsupported);

/* Gives zeros to each persistable tensor that has a fixed shape and no value. */
void stand_in_weights(Context *context, SourceProgram *program);

#endif
