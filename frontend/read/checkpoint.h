/* The .pdparams and .pdopt files of paddle.save and paddle.static.save: pickled NumPy arrays. */
#ifndef FRONTEND_READ_CHECKPOINT_H
#define FRONTEND_READ_CHECKPOINT_H

#include "frontend/source.h"

/* Gives data to each variable that the file has an array for, by the variable's name or, in a
 * dynamic graph's checkpoint, by its layer's. Returns how many that is. */
int checkpoint_read(Context *context, const char *path, SourceVariable *const *variables,
                    int count);

#endif
