/* The names by which generated steps call pdrt_expand_depthwise, which separable.h declares.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_EXPAND_DEPTHWISE_H
#define PDRT_EXPAND_DEPTHWISE_H

#include "kernels/cpu/separable.h"

typedef pdrt_separable_shape pdrt_expand_depthwise_shape;

#endif
