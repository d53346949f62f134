/* The names of element types, and ports as text.
 *
 * SPDX-License-Identifier: 0BSD */
#include "runtime/core/describe.h"

#include "runtime/core/message.h"

const char *pdrt_element_name(pdrt_element element) {
    static const char names[][8] = {
        [PDRT_BOOL] = "bool",       [PDRT_INT8] = "int8",       [PDRT_UINT8] = "uint8",
        [PDRT_INT16] = "int16",     [PDRT_INT32] = "int32",     [PDRT_INT64] = "int64",
        [PDRT_FLOAT32] = "float32", [PDRT_FLOAT64] = "float64",
    };
    return (unsigned)element < sizeof names / sizeof *names ? names[element] : "unknown";
}

static void add_range(pdrt_error *error, pdrt_extent extent) {
    if (extent.least == extent.most) {
        pdrt_error_add(error, "{}", &extent.least);
        return;
    }
    if (extent.most < PDRT_MAX_EXTENT) {
        pdrt_error_add(error, "{}..{}", PDRT_NUMBERS(extent.least, extent.most));
    } else if (extent.least > 0 || extent.step > 1) {
        pdrt_error_add(error, "{}..", &extent.least);
    } else {
        pdrt_error_add(error, "?", NULL);
    }
    if (extent.step > 1) {
        pdrt_error_add(error, "/{}", &extent.step);
    }
}

void pdrt_error_add_extents(pdrt_error *error, const pdrt_port *port) {
    pdrt_error_add(error, "[", NULL);
    for (int axis = 0; axis < port->rank; axis++) {
        pdrt_error_add(error, axis > 0 ? "," : "", NULL);
        add_range(error, port->shape[axis]);
    }
    pdrt_error_add(error, "]", NULL);
}
