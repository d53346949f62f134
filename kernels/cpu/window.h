/* The geometry that convolution and pooling share. Pairs are (height, width).
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_WINDOW_H
#define PDRT_WINDOW_H

#include <stdint.h>

/* Output position p sees input positions p * stride - padding + tap * dilation, for each tap
 * below `kernel`. Those outside the input are padding, of any width on any side. */
typedef struct pdrt_window {
    int64_t input[2];
    int64_t output[2];
    int64_t kernel[2];
    int64_t stride[2];
    int64_t dilation[2];
    int64_t padding[2]; /* top, left */
} pdrt_window;

#endif
