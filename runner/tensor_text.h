/* Tensors as text, for logs. */
#ifndef RUNNER_TENSOR_TEXT_H
#define RUNNER_TENSOR_TEXT_H

#include "runtime/core/api.h"
#include "support/text.h"

/* As NumPy prints an array, which is how PaddleRec's logs show values: "[0.5  0.25]". */
void text_append_numpy(Text *text, const pdrt_tensor *tensor);

/* As nested lists of JSON. A real that is not finite is null. */
void text_append_nested(Text *text, const pdrt_tensor *tensor);

int64_t tensor_count(const pdrt_tensor *tensor);
double tensor_real(const pdrt_tensor *tensor, int64_t index);

#endif
