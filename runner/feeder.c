/* Matches slots to inputs, and gives their columns the inputs' types and shapes. */
#include "runner/feeder.h"

#include <inttypes.h>

#include "runner/section.h"
#include "support/element.h"

typedef struct Spare {
    void *memory;
    int64_t capacity; /* in items of eight bytes */
} Spare;

struct Feed {
    int slot;
    int64_t row_values; /* for each index of the input's first axis */
    Spare values;
    Spare offsets;
};

static int find_slot(Context *context, const Network *network, const char *input) {
    EACH(i, network->feeds) {
        if (string_equals(network->feeds.items[i], input)) {
            return i;
        }
    }
    context_fail(context,
                 "%s: the model's input '%s' has no slot in the dataset '%s', which feeds: %s",
                 network->phase->place, input, network->phase->dataset.name,
                 list_names(context, network->feeds));
}

/* 0 if an axis after the first is free. */
static int64_t count_row_values(const pdrt_port *port) {
    int64_t count = 1;
    for (int axis = 1; axis < port->rank && count > 0; axis++) {
        const pdrt_extent extent = port->shape[axis];
        count = extent.least == extent.most && count <= INT32_MAX ? count * extent.least : 0;
    }
    return count <= INT32_MAX ? count : 0;
}

Feeder feeder_create(Context *context, const Network *network) {
    const pdrt_signature *signature = network->engine->signature;
    Feeder feeder = {context, network->phase->dataset.slots, signature,
                     NEW_ARRAY(context, Feed, signature->input_count),
                     NEW_ARRAY(context, pdrt_tensor, signature->input_count + 1)};
    feeder.slots.items = COPY_ARRAY(context, Slot, feeder.slots.items, feeder.slots.count);
    for (int i = 0; i < signature->input_count; i++) {
        const pdrt_port *port = &signature->inputs[i];
        Feed *feed = &feeder.feeds[i];
        feed->slot = find_slot(context, network, port->name);
        feed->row_values = count_row_values(port);
        Slot *slot = &feeder.slots.items[feed->slot];
        if (port->rank == 0 || feed->row_values == 0 || port->lod_levels > 1) {
            context_fail(context,
                         "%s: a slot cannot fill the input '%s', which must have rows of one size "
                         "and at most one level of LoD",
                         network->phase->place, port->name);
        }
        if (slot->width == 0 && (port->lod_levels == 0 || feed->row_values > 1)) {
            slot->width = feed->row_values;
        }
        if (slot->width % feed->row_values != 0) {
            context_fail(context,
                         "%s: the slot '%s' has %" PRId64
                         " values, but the input '%s' takes %" PRId64 " for each row",
                         network->phase->place, slot->name, slot->width, port->name,
                         feed->row_values);
        }
    }
    return feeder;
}

static void *reserve(Context *context, Spare *spare, int64_t count) {
    if (count > spare->capacity) {
        spare->capacity = 2 * count;
        spare->memory = NEW_ARRAY(context, int64_t, spare->capacity);
    }
    return spare->memory;
}

static Scalar convert(Scalar value, Element from, Element to) {
    if (element_is_float(from) == element_is_float(to)) {
        return value;
    }
    if (element_is_float(to)) {
        return (Scalar){.real = (double)value.integer};
    }
    const bool fits = value.real > -0x1p63 && value.real < 0x1p63;
    return (Scalar){.integer = fits ? (int64_t)value.real : INT64_MIN};
}

static const void *feed_values(Feeder *feeder, Feed *feed, Element element, const Column *column,
                               int64_t begin, int64_t count) {
    const Element parsed = feeder->slots.items[feed->slot].is_dense ? ELEMENT_F32 : ELEMENT_I64;
    if (element == parsed) {
        return (const char *)column->values + (size_t)begin * element_size(parsed);
    }
    void *converted = reserve(feeder->context, &feed->values, count);
    for (int64_t i = 0; i < count; i++) {
        const Scalar value = element_read(parsed, column->values, begin + i);
        element_write(element, converted, i, convert(value, parsed, element));
    }
    return converted;
}

static pdrt_offsets feed_offsets(Feeder *feeder, Feed *feed, const int64_t *parsed, int64_t rows) {
    if (parsed[0] == 0 && feed->row_values == 1) {
        return (pdrt_offsets){parsed, rows + 1};
    }
    int64_t *offsets = reserve(feeder->context, &feed->offsets, rows + 1);
    for (int64_t row = 0; row <= rows; row++) {
        offsets[row] = (parsed[row] - parsed[0]) / feed->row_values;
    }
    return (pdrt_offsets){offsets, rows + 1};
}

const pdrt_tensor *feeder_inputs(Feeder *feeder, const Rows *rows, int64_t first, int64_t count) {
    if (count == 0) {
        return NULL;
    }
    for (int i = 0; i < feeder->signature->input_count; i++) {
        const pdrt_port *port = &feeder->signature->inputs[i];
        Feed *feed = &feeder->feeds[i];
        const Column *column = &rows->columns[feed->slot];
        const int64_t *offsets = column->offsets + first;
        const int64_t values = offsets[count] - offsets[0];
        pdrt_tensor *tensor = &feeder->tensors[i];
        tensor->data =
            feed_values(feeder, feed, (Element)port->element, column, offsets[0], values);
        tensor->element = port->element;
        tensor->rank = port->rank;
        for (int axis = 0; axis < port->rank; axis++) {
            tensor->shape[axis] = axis == 0 ? values / feed->row_values : port->shape[axis].least;
        }
        tensor->lod_levels = port->lod_levels;
        if (port->lod_levels > 0) {
            tensor->lod[0] = feed_offsets(feeder, feed, offsets, count);
        }
    }
    return feeder->tensors;
}
