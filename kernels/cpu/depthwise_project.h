/* The names by which generated steps call pdrt_depthwise_project, which separable.h declares.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_DEPTHWISE_PROJECT_H
#define PDRT_DEPTHWISE_PROJECT_H

#include "kernels/cpu/separable.h"

typedef pdrt_separable_shape pdrt_depthwise_project_shape;

#endif
