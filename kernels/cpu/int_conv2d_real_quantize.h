/* The form of int_conv2d that quantizes its reals. It is declared with the others.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_INT_CONV2D_REAL_QUANTIZE_H
#define PDRT_INT_CONV2D_REAL_QUANTIZE_H

#include "kernels/cpu/int_conv2d.h"

#endif
