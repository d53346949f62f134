/* The form of int_depthwise that quantizes its reals. It is declared with the others.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_INT_DEPTHWISE_REAL_QUANTIZE_H
#define PDRT_INT_DEPTHWISE_REAL_QUANTIZE_H

#include "kernels/cpu/int_depthwise.h"

#endif
