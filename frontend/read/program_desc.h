/* The reader of ProgramDesc, the protobuf format of Paddle 0.12 to 2.6. */
#ifndef FRONTEND_READ_PROGRAM_DESC_H
#define FRONTEND_READ_PROGRAM_DESC_H

#include "frontend/source.h"
#include "support/file.h"

/* Whether the first bytes of a file are those of a ProgramDesc. */
bool program_desc_is_recognized(Bytes head);
/* Fills an empty program from the contents of its file. */
void program_desc_read(Context *context, Bytes contents, SourceProgram *program);
/* Decodes the TensorDesc message that heads a stored tensor. Returns false if it is damaged. */
bool program_desc_read_tensor(Context *context, Bytes message, int *element_code, Integers *shape);

#endif
