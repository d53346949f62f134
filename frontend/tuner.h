/* Adding variables and ops to the main block of a saved program, for fine-tuning. */
#ifndef FRONTEND_TUNER_H
#define FRONTEND_TUNER_H

#include "frontend/source.h"

typedef struct Tuner {
    Context *context;
    SourceProgram *program;
    SourceBlock *block;
} Tuner;

/* A new tensor. Fails if the program has that name. */
SourceVariable *tuner_declare(const Tuner *tuner, const char *name, Element element);
SourceOp *tuner_append(const Tuner *tuner, const char *type);
/* Adds a variable to a slot, which is the last one or else new. */
void tuner_connect(const Tuner *tuner, SourceSlots *slots, const char *slot, const char *variable);
/* Gives an op a new variable in that slot, and returns its name. */
const char *tuner_result(const Tuner *tuner, SourceOp *op, const char *slot, const char *name,
                         Element element);
/* Adds a number to an attribute, which is the last one or else new. */
void tuner_set(const Tuner *tuner, SourceOp *op, const char *name, double number);

#endif
