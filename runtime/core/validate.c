/* Checking a caller's tensor against an input of the model.
 *
 * SPDX-License-Identifier: 0BSD */
#include "runtime/core/validate.h"

#include "runtime/core/describe.h"
#include "runtime/core/message.h"
#include "runtime/core/program.h"
#include "runtime/core/step.h"

PDRT_COLD static pdrt_status reject(pdrt_error *error, const pdrt_port *port, const char *problem,
                                    const int64_t *values) {
    pdrt_error_set(error, PDRT_BAD_INPUT, "input '", NULL);
    pdrt_error_add_name(error, port->name);
    pdrt_error_add(error, "' ", NULL);
    pdrt_error_add(error, problem, values);
    return PDRT_BAD_INPUT;
}

PDRT_COLD static pdrt_status reject_type(pdrt_error *error, const pdrt_port *port,
                                         pdrt_element element) {
    reject(error, port, "has element type ", NULL);
    pdrt_error_add(error, pdrt_element_name(element), NULL);
    pdrt_error_add(error, ", expected ", NULL);
    pdrt_error_add(error, pdrt_element_name(port->element), NULL);
    return PDRT_BAD_INPUT;
}

PDRT_COLD static pdrt_status reject_shape(pdrt_error *error, const pdrt_port *port,
                                          const pdrt_tensor *tensor, const char *reason,
                                          const int64_t *values) {
    if (tensor->rank < 0 || tensor->rank > PDRT_MAX_RANK) {
        reject(error, port, "has no valid shape", NULL);
    } else {
        reject(error, port, "has shape ", NULL);
        pdrt_error_add_shape(error, tensor->rank, tensor->shape);
    }
    pdrt_error_add(error, ", expected ", NULL);
    pdrt_error_add_extents(error, port);
    pdrt_error_add(error, ": ", NULL);
    pdrt_error_add(error, reason, values);
    return PDRT_BAD_INPUT;
}

static pdrt_status check_shape(const pdrt_port *port, const pdrt_tensor *tensor, int64_t *bytes,
                               pdrt_error *error) {
    if (tensor->rank != port->rank) {
        return reject_shape(error, port, tensor, "its rank is {}, not {}",
                            PDRT_NUMBERS(tensor->rank, port->rank));
    }
    /* Extents of 0 are left out, so that the strides of an empty tensor cannot overflow either. */
    int64_t span = pdrt_element_bytes(port->element);
    bool empty = false;
    for (int axis = 0; axis < port->rank; axis++) {
        const pdrt_extent *allowed = &port->shape[axis];
        const int64_t extent = tensor->shape[axis];
        const int64_t most = allowed->most < PDRT_MAX_EXTENT ? allowed->most : PDRT_MAX_EXTENT;
        if (extent < allowed->least || extent > most) {
            return reject_shape(error, port, tensor,
                                allowed->least == most ? "axis {} must be {}"
                                                       : "axis {} must be from {} to {}",
                                PDRT_NUMBERS(axis, allowed->least, most));
        }
        if (allowed->step > 1 && (extent - allowed->least) % allowed->step != 0) {
            return reject_shape(error, port, tensor, "axis {} must be {} plus a multiple of {}",
                                PDRT_NUMBERS(axis, allowed->least, allowed->step));
        }
        if (extent == 0) {
            empty = true;
        } else if ((span > INT32_MAX || PTRDIFF_MAX < INT64_MAX) && span > PTRDIFF_MAX / extent) {
            return reject_shape(error, port, tensor, "that is more than memory can hold", NULL);
        } else {
            span *= extent;
        }
    }
    *bytes = empty ? 0 : span;
    return PDRT_OK;
}

static pdrt_status check_bools(const pdrt_port *port, const uint8_t *values, int64_t count,
                               pdrt_error *error) {
    /* A first loop without an exit, which compilers vectorise. */
    uint8_t bits = 0;
    for (int64_t index = 0; index < count; index++) {
        bits |= values[index];
    }
    for (int64_t index = 0; bits > 1 && index < count; index++) {
        if (values[index] > 1) {
            return reject(error, port, "has the byte {} at element {}, expected a bool of 0 or 1",
                          PDRT_NUMBERS(values[index], index));
        }
    }
    return PDRT_OK;
}

static pdrt_status check_data(const pdrt_port *port, const void *data, int64_t bytes,
                              pdrt_error *error) {
    const int size = pdrt_element_bytes(port->element);
    if (bytes == 0) {
        return PDRT_OK;
    }
    if (!data) {
        return reject(error, port, "has NULL data, expected {} elements",
                      PDRT_NUMBERS(bytes / size));
    }
    if (((uintptr_t)data & (uintptr_t)(size - 1)) != 0) {
        return reject(error, port, "has misaligned data, expected a multiple of {} as its address",
                      PDRT_NUMBERS(size));
    }
    const pdrt_device_hooks *device = pdrt_the_program.device;
    return port->element == PDRT_BOOL && !(device && device->holds(data))
               ? check_bools(port, data, bytes, error)
               : PDRT_OK;
}

static pdrt_status check_level(const pdrt_port *port, int level, pdrt_offsets offsets,
                               pdrt_error *error) {
    if (offsets.count < 1 || offsets.count > PDRT_MAX_EXTENT) {
        return reject(error, port, "has {} offsets in LoD level {}, expected 1 to {}",
                      PDRT_NUMBERS(offsets.count, level, PDRT_MAX_EXTENT));
    }
    if (!offsets.values || (uintptr_t)offsets.values % _Alignof(int64_t) != 0) {
        return reject(error, port,
                      offsets.values ? "has misaligned offsets in LoD level {}"
                                     : "has NULL offsets in LoD level {}",
                      PDRT_NUMBERS(level));
    }
    const int64_t *values = offsets.values;
    if (values[0] != 0) {
        return reject(error, port,
                      "has LoD level {} starting at {}, expected 0: it holds offsets, not lengths",
                      PDRT_NUMBERS(level, values[0]));
    }
    for (int64_t index = 1; index < offsets.count; index++) {
        if (values[index] < values[index - 1]) {
            return reject(error, port,
                          "has LoD level {} falling from {} to {} at position {}, expected offsets "
                          "that never fall",
                          PDRT_NUMBERS(level, values[index - 1], values[index], index));
        }
    }
    return PDRT_OK;
}

static pdrt_status check_lod(const pdrt_port *port, const pdrt_tensor *tensor, pdrt_error *error) {
    if (tensor->lod_levels != port->lod_levels) {
        return reject(error, port, "has {} levels of LoD, expected {}",
                      PDRT_NUMBERS(tensor->lod_levels, port->lod_levels));
    }
    int64_t indexed = tensor->rank > 0 ? tensor->shape[0] : 1;
    for (int level = tensor->lod_levels - 1; level >= 0; level--) {
        const pdrt_offsets offsets = tensor->lod[level];
        PDRT_TRY(check_level(port, level, offsets, error));
        const int64_t end = offsets.values[offsets.count - 1];
        if (end != indexed) {
            return reject(error, port,
                          level == tensor->lod_levels - 1
                              ? "has LoD level {} ending at {}, expected {}, its number of rows"
                              : "has LoD level {} ending at {}, expected {}, the number of "
                                "sequences in the next level",
                          PDRT_NUMBERS(level, end, indexed));
        }
        indexed = offsets.count - 1;
    }
    return PDRT_OK;
}

pdrt_status pdrt_validate_input(const pdrt_port *port, bool lod_is_optional,
                                const pdrt_tensor *tensor, int64_t *bytes, pdrt_error *error) {
    if (tensor->element != port->element) {
        return reject_type(error, port, tensor->element);
    }
    PDRT_TRY(check_shape(port, tensor, bytes, error));
    PDRT_TRY(check_data(port, tensor->data, *bytes, error));
    if (tensor->lod_levels == 0 && (port->lod_levels == 0 || lod_is_optional)) {
        return PDRT_OK;
    }
    return check_lod(port, tensor, error);
}
