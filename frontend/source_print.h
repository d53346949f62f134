/* Parts of the text that source_print gives. */
#ifndef FRONTEND_SOURCE_PRINT_H
#define FRONTEND_SOURCE_PRINT_H

#include "frontend/source.h"

/* Such as "1.8.5", or NULL if the file does not say. */
const char *source_print_release(Context *context, const SourceProgram *program);
/* Such as "ProgramDesc, Paddle 1.8.5". */
const char *source_print_format(Context *context, const SourceProgram *program);
/* Such as "f32[?,8] lod1". It is empty for NULL, and for what holds no tensor. */
const char *source_print_type(Context *context, const SourceVariable *variable);
/* One line, without its end and without the op's blocks. */
const char *source_print_op(Context *context, const SourceBlock *block, const SourceOp *op);

#endif
