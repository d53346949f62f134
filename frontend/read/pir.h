/* The reader of PIR, the JSON format of Paddle 3. */
#ifndef FRONTEND_READ_PIR_H
#define FRONTEND_READ_PIR_H

#include "frontend/source.h"
#include "support/file.h"

/* Fills an empty program from the contents of its file. */
void pir_read(Context *context, Bytes contents, SourceProgram *program);

#endif
