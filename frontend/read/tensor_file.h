/* Files of stored tensors: one or more, back to back, without names or an index. */
#ifndef FRONTEND_READ_TENSOR_FILE_H
#define FRONTEND_READ_TENSOR_FILE_H

#include "frontend/read/var_type.h"
#include "support/file.h"

/* Reads one file at a time. The context closes a file that a failure leaves open. */
typedef struct TensorFile TensorFile;

TensorFile *tensor_file_create(Context *context);
void tensor_file_open(TensorFile *file, const char *path);
/* Checks the next tensor against the declaration of `variable`, and gives it the tensor's type,
 * shape and data. Selected rows, and types that pdcc lacks, are passed over and get no data. */
void tensor_file_read(TensorFile *file, SourceVariable *variable);
/* Fails unless the whole file has been read. */
void tensor_file_close(TensorFile *file);

/* As tensor_file_read, for a tensor that has been found by other means in the file at `path`. */
void tensor_adopt(Context *context, const char *path, SourceVariable *variable, const VarType *type,
                  Integers shape, Bytes elements);

#endif
