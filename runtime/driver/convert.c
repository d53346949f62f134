/* Giving an array from a file the element type of an input, where that is safe.
 *
 * SPDX-License-Identifier: 0BSD */
#include "runtime/driver/convert.h"

#include "runtime/core/describe.h"
#include "runtime/driver/failure.h"
#include "runtime/driver/npy.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static bool is_real(pdrt_element element) {
    return element == PDRT_FLOAT32 || element == PDRT_FLOAT64;
}

static int64_t load_integer(const void *data, pdrt_element element, int64_t index) {
    switch (element) {
    case PDRT_INT8:
        return ((const int8_t *)data)[index];
    case PDRT_INT16:
        return ((const int16_t *)data)[index];
    case PDRT_INT32:
        return ((const int32_t *)data)[index];
    case PDRT_INT64:
        return ((const int64_t *)data)[index];
    default:
        return ((const uint8_t *)data)[index];
    }
}

static void store_integer(void *data, pdrt_element element, int64_t index, int64_t value) {
    switch (pdrt_element_bytes(element)) {
    case 1:
        ((uint8_t *)data)[index] = (uint8_t)value;
        break;
    case 2:
        ((uint16_t *)data)[index] = (uint16_t)value;
        break;
    case 4:
        ((uint32_t *)data)[index] = (uint32_t)value;
        break;
    default:
        ((int64_t *)data)[index] = value;
    }
}

static bool convert_integers(const pdrt_tensor *tensor, pdrt_element element, void *target,
                             pdrt_error *error) {
    const int64_t count = pdrt_tensor_elements(tensor);
    for (int64_t index = 0; index < count; index++) {
        const int64_t value = load_integer(tensor->data, tensor->element, index);
        store_integer(target, element, index, element == PDRT_BOOL ? value != 0 : value);
        if (load_integer(target, element, index) != value) {
            return PDRT_FAILURE(error,
                                "has %" PRId64 " at position %" PRId64 ", which %s cannot hold",
                                value, index, pdrt_element_name(element));
        }
    }
    return true;
}

static bool convert_reals(const pdrt_tensor *tensor, void *target, pdrt_error *error) {
    const int64_t count = pdrt_tensor_elements(tensor);
    for (int64_t index = 0; index < count; index++) {
        if (tensor->element == PDRT_FLOAT32) {
            ((double *)target)[index] = ((const float *)tensor->data)[index];
            continue;
        }
        const double value = ((const double *)tensor->data)[index];
        const float rounded = (float)value;
        if (isinf(rounded) && !isinf(value)) {
            return PDRT_FAILURE(error, "has %g at position %" PRId64 ", which float32 cannot hold",
                                value, index);
        }
        ((float *)target)[index] = rounded;
    }
    return true;
}

bool pdrt_tensor_convert(pdrt_tensor *tensor, pdrt_element element, pdrt_error *error) {
    if (tensor->element == element) {
        return true;
    }
    const int64_t count = pdrt_tensor_elements(tensor);
    /* An empty list has no kind of its own: NumPy makes it float64. */
    if (count > 0 && is_real(tensor->element) != is_real(element)) {
        return PDRT_FAILURE(error, "has dtype %s, expected %s; convert it with astype",
                            pdrt_element_name(tensor->element), pdrt_element_name(element));
    }
    void *data =
        pdrt_allocate_or_fail((uint64_t)count * (uint64_t)pdrt_element_bytes(element), error);
    if (!data) {
        return PDRT_FAILURE_WITHIN(error, "cannot be converted: ");
    }
    if (!(is_real(element) ? convert_reals(tensor, data, error)
                           : convert_integers(tensor, element, data, error))) {
        free(data);
        return false;
    }
    free((void *)tensor->data);
    tensor->data = data;
    tensor->element = element;
    return true;
}
