/* The form of int_pool2d that averages. It is declared with the other.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_INT_AVERAGE2D_H
#define PDRT_INT_AVERAGE2D_H

#include "kernels/cpu/int_pool2d.h"

#endif
