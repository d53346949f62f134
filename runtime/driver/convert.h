/* Giving an array from a file the element type of an input, where that is safe.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_CONVERT_H
#define PDRT_CONVERT_H

#include "runtime/core/api.h"

#include <stdbool.h>

/* Reals convert to reals, rounding but not overflowing. Integers and bools convert to each other
 * if every value fits. The two kinds never mix, since that is the mark of pixels that were not
 * scaled, or of swapped inputs. The tensor's data is for free(), and stays so on failure, whose
 * message reads on from the array's name. */
bool pdrt_tensor_convert(pdrt_tensor *tensor, pdrt_element element, pdrt_error *error);

#endif
