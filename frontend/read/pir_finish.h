/* The last steps of reading PIR, which need the whole program. */
#ifndef FRONTEND_READ_PIR_FINISH_H
#define FRONTEND_READ_PIR_FINISH_H

#include "frontend/source.h"

/* Turns each attribute whose variables are all constants into numbers, and removes the constants
 * that served nothing else. */
void pir_fold_attributes(Context *context, SourceProgram *program);
/* Finds the forward op of each gradient op, and gives the gradient its slots and attributes. */
void pir_pair_gradients(Context *context, SourceProgram *program);

#endif
