/* Where tensors lie: constants in the weight blob, variables in the context's state, and results
 * in the buffers of segments. */
#include "codegen/c/writer.h"

#include <inttypes.h>

enum { ALIGNMENT = 64 };

static int64_t fixed_bytes(const Value *value) {
    return value_count(value)->constant * (int64_t)element_size(value->element);
}

/* Makes a value a new field of the struct that `pointer` names. Returns the room that it takes. */
static int64_t add_field(Writer *writer, Text *fields, const char *pointer, const Value *value) {
    const int64_t count = value_count(value)->constant;
    const char *field = c_identifier(&writer->identifiers, value->name ? value->name : "constant");
    text_printf(fields, "    _Alignas(%d) %s %s[%" PRId64 "];\n", ALIGNMENT,
                element_c_type(value->element), field, count > 0 ? count : 1);
    map_put_pointer(&writer->codes, value,
                    string_printf(writer->context, "%s->%s", pointer, field));
    return count > 0 ? (fixed_bytes(value) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT : ALIGNMENT;
}

void write_constant(Writer *writer, const Op *op) {
    const Value *value = op_result(op);
    Steps *steps = &writer->steps;
    if (writer->module->target == TARGET_BAREMETAL) {
        const char *array =
            c_identifier(&writer->identifiers, value->name ? value->name : "constant");
        map_put_pointer(&writer->codes, value,
                        string_printf(writer->context, "pdrt_weight_%s", array));
        PUSH(writer->context, &steps->tensors, (StoredTensor){value, 0, fixed_bytes(value)});
        return;
    }
    if (fixed_bytes(value) > 0) {
        PUSH(writer->context, &steps->tensors,
             (StoredTensor){value, steps->weight_bytes, fixed_bytes(value)});
    }
    steps->weight_bytes += add_field(writer, &writer->weight_fields,
                                     op_is_on_device(op) ? "device_weights" : "weights", value);
}

void write_variable(Writer *writer, const Op *op) {
    Steps *steps = &writer->steps;
    StoredVariable variable = {op_string(op, "name"), op_result(op), 0, -1};
    EACH(k, steps->tensors) {
        if (steps->tensors.items[k].value == op->operands.items[0]) {
            variable.initial = steps->tensors.items[k].offset;
        }
    }
    if (variable.value->uses > 0) {
        variable.offset = steps->state_bytes;
        steps->state_bytes += add_field(writer, &writer->state_fields, "state", variable.value);
    }
    PUSH(writer->context, &steps->variables, variable);
}

int writer_take_chunk(Writer *writer, const Dim *bytes) {
    PUSH(writer->context, &writer->steps.chunk_bytes, bytes);
    return writer->steps.chunk_bytes.count - 1;
}

/* The C for the address of each buffer of a segment. */
static Strings *addresses_of(Writer *writer, int64_t segment) {
    Strings *addresses = map_get_bytes(&writer->segments, &segment, sizeof segment);
    if (!addresses) {
        addresses = NEW(writer->context, Strings);
        map_put_bytes(&writer->segments, &segment, sizeof segment, addresses);
    }
    return addresses;
}

static const Dims *buffers_of(const Op *op) {
    const Attribute *buffers = op_find_attribute(op, "memory.buffers");
    return buffers ? &buffers->dims : NULL;
}

static void note_tenants(Writer *writer, const Block *block) {
    EACH(k, block->ops) {
        const Op *op = block->ops.items[k];
        for (int r = 0; buffers_of(op) && r < op->results.count; r++) {
            const Dim *key[] = {op_dim(op, "memory.segment"), buffers_of(op)->items[r]};
            map_put_bytes(&writer->tenants, key, sizeof key, op->results.items[r]);
        }
    }
}

/* The value that a buffer is for. The first question about a block answers all the others. */
static const Value *tenant_of(Writer *writer, const Op *segment, int buffer) {
    const Dim *key[] = {op_dim(segment, "number"), dim_constant(writer->module, buffer)};
    if (!map_get_bytes(&writer->tenants, key, sizeof key)) {
        note_tenants(writer, segment->block);
    }
    return map_get_bytes(&writer->tenants, key, sizeof key);
}

static void write_plan(Writer *writer, const Op *op, const char *memory, Strings *addresses) {
    Context *context = writer->context;
    const Dims plan = op_find_attribute(op, "plan")->dims;
    Integers size_indices = {0};
    for (int at = 0; at < plan.count; at += 2 + (int)plan.items[at + 1]->constant) {
        PUSH(context, &size_indices, plan.items[at]->constant);
    }
    const char *table = c_identifier(&writer->identifiers, "plan");
    const char *sizes = c_identifier(&writer->identifiers, "sizes");
    const char *offsets = c_identifier(&writer->identifiers, "offsets");
    Strings bytes = {0};
    EACH(k, size_indices) {
        if (size_indices.items[k] == bytes.count) {
            PUSH(context, &bytes, writer_bytes(writer, tenant_of(writer, op, k)));
        }
        PUSH(context, addresses, string_printf(context, "%s + %s[%d]", memory, offsets, k));
    }
    Listing *listing = &writer->listing;
    listing_add(listing, "static const int32_t %s[] = {%s};", table,
                writer_dims(writer, plan.items, plan.count));
    listing_add(listing, "const int64_t %s[] = {%s};", sizes, strings_join(context, bytes));
    listing_add(listing, "int64_t %s[%d];", offsets, size_indices.count);
    listing_add(listing, "PDRT_TRY(pdrt_%sreserve_plan(context, %d, %d, %s, %s, %s, &%s));",
                side_prefix(op_is_on_device(op)), writer_take_chunk(writer, NULL),
                size_indices.count, table, sizes, offsets, memory);
}

void write_segment(Writer *writer, const Op *op) {
    Strings *addresses = addresses_of(writer, op_integer(op, "number"));
    const char *memory = c_identifier(&writer->identifiers, "memory");
    listing_add(&writer->listing, "%s", "");
    listing_add(&writer->listing, "char *%s;", memory);
    const Attribute *offsets = op_find_attribute(op, "offsets");
    if (!offsets) {
        write_plan(writer, op, memory, addresses);
        return;
    }
    listing_add(&writer->listing, "PDRT_TRY(pdrt_%sreserve(context, %d, %" PRId64 ", &%s));",
                side_prefix(op_is_on_device(op)), writer_take_chunk(writer, op_dim(op, "bytes")),
                op_integer(op, "bytes"), memory);
    EACH(k, offsets->dims) {
        PUSH(writer->context, addresses,
             string_printf(writer->context, "%s + %" PRId64, memory,
                           offsets->dims.items[k]->constant));
    }
}

static const char *address_of(Writer *writer, const Op *op, int result) {
    if (!buffers_of(op)) {
        return writer_value(writer, op->operands.items[op_integer(op, "memory.operand") + result]);
    }
    const Strings *addresses = addresses_of(writer, op_integer(op, "memory.segment"));
    return string_printf(writer->context, "(%s)",
                         addresses->items[buffers_of(op)->items[result]->constant]);
}

void write_buffers(Writer *writer, const Op *op) {
    EACH(r, op->results) {
        const char *type = element_c_type(op->results.items[r]->element);
        const char *name = writer_name_value(writer, op->results.items[r]);
        listing_declare(&writer->listing, name, "%s *%s = (%s *)%s;", type, name, type,
                        address_of(writer, op, r));
    }
}
