/* The steps that compute: calls of kernels, and of the functions that loops become. */
#include "codegen/c/writer.h"
#include "codegen/work.h"

#include <inttypes.h>
#include <string.h>

static const char *operand_code(Writer *writer, const FlatOperand *operand) {
    return writer_offset(writer, operand->value, operand->offset);
}

Strings writer_arguments(Writer *writer, const Body *body) {
    Strings arguments = {0};
    EACH(k, body->parameters) {
        const Parameter *parameter = &body->parameters.items[k];
        PUSH(writer->context, &arguments,
             parameter->atom ? writer_dim(writer, parameter->atom->dim).text
                             : operand_code(writer, parameter->operand));
    }
    return arguments;
}

const char *function_hint(const Op *op) {
    const char *origin = op->origin ? op->origin : "loop";
    return strrchr(origin, ' ') ? strrchr(origin, ' ') + 1 : origin;
}

static const char *item_cycles(Writer *writer, const LoopFunction *function) {
    const Dim *additions = dim_times(function->inner_points, function->grain * function->cost);
    return dim_is_constant(additions)
               ? string_printf(writer->context, "%" PRId64,
                               additions->constant / ADDITIONS_PER_CYCLE + 1)
               : string_printf(writer->context, "%s / %d + 1",
                               code_operand(writer->context, writer_large_dim(writer, additions)),
                               ADDITIONS_PER_CYCLE);
}

static void write_nest(Writer *writer, const Op *op, const Nest *nest) {
    Context *context = writer->context;
    FlatNest flat = flat_nest_create(nest, op_result(op)->shape);
    flat_nest_tile(&flat);
    const LoopFunction function = loop_function(&writer->functions, &flat, function_hint(op));
    Strings arguments = writer_arguments(writer, function.body);
    PUSH(context, &arguments, writer_offset(writer, op_result(op), flat.result_offset));
    if (!function.shared_points) {
        listing_add(&writer->listing, "%s(%s);", function.name, strings_join(context, arguments));
        return;
    }
    const char *items = writer_dim(writer, function.shared_points).text;
    if (function.grain > 1) {
        items = string_printf(context, "(%s + %" PRId64 ") / %" PRId64, items, function.grain - 1,
                              function.grain);
    }
    const char *cycles = item_cycles(writer, &function);
    listing_add(&writer->listing, "pdrt_parallel(context, %s, %s, %s, &(struct %s){%s});", items,
                cycles, function.name, function.name, strings_join(context, arguments));
}

/* Whether the first nest would only copy an operand onto itself. */
static bool starts_with_itself(const Op *op) {
    return op_find_attribute(op, "memory.operand") && op->nests.items[0].value->kind == EXPR_LOAD &&
           !expr_predicate(op->nests.items[0].value) &&
           op->nests.items[0].value->value == op->operands.items[op_integer(op, "memory.operand")];
}

static void write_account(Writer *writer, const Op *op) {
    const Work work = loop_work(op);
    const Code operations = writer_large_dim(writer, work.operations);
    const char *bytes = NULL;
    EACH(k, work.bytes) {
        const char *part = writer_large_dim(writer, work.bytes.items[k]).text;
        bytes = bytes ? string_printf(writer->context, "pdrt_add(%s, %s)", bytes, part) : part;
    }
    listing_add(&writer->listing, "pdrt_account(context, %s, %s);", operations.text, bytes);
}

void write_loop_by(Writer *writer, const Op *op, NestWriter *write) {
    writer_start_step(writer, op);
    write_buffers(writer, op);
    for (int k = starts_with_itself(op); k < op->nests.count; k++) {
        if (!dim_is(shape_count(writer->module, op->nests.items[k].extents), 0)) {
            write(writer, op, &op->nests.items[k]);
        }
    }
    if (writer->module->target != TARGET_BAREMETAL) {
        write_account(writer, op);
    }
}

void write_loop(Writer *writer, const Op *op) {
    write_loop_by(writer, op, write_nest);
}

static const char *bound_code(const Writer *writer, const Expr *bound, const char *none) {
    return bound ? c_constant(writer->context, ELEMENT_F32, bound->constant).text : none;
}

const char *writer_epilogue_fields(Writer *writer, const Epilogue *epilogue) {
    Text fields = {.context = writer->context};
    if (epilogue->bias) {
        text_printf(&fields, ".bias = %s, ", operand_code(writer, epilogue->bias));
    }
    if (epilogue->residual) {
        text_printf(&fields, ".residual = %s, ", operand_code(writer, epilogue->residual));
    }
    text_printf(&fields, ".low = %s, .high = %s", bound_code(writer, epilogue->low, "-INFINITY"),
                bound_code(writer, epilogue->high, "INFINITY"));
    if (epilogue->hard_swish) {
        text_printf(&fields, ", .hard_swish = true");
    }
    return text_string(&fields);
}

/* Declares a pdrt_epilogue, and returns its address. */
static const char *write_epilogue(Writer *writer, const Op *op, const Nest *nest) {
    Context *context = writer->context;
    const Epilogue epilogue = epilogue_split(nest);
    Text fields = {.context = context};
    text_append(&fields, writer_epilogue_fields(writer, &epilogue));
    if (epilogue.rest) {
        const LoopFunction function =
            tile_function(&writer->functions, epilogue.rest, function_hint(op));
        const Strings arguments = writer_arguments(writer, function.body);
        text_printf(&fields, ", .function = %s", function.name);
        if (arguments.count > 0) {
            text_printf(&fields, ", .arguments = &(struct %s){%s}", function.name,
                        strings_join(context, arguments));
        }
    }
    const char *name = c_identifier(&writer->identifiers, "epilogue");
    listing_add(&writer->listing, "const pdrt_epilogue %s = {%s};", name, text_string(&fields));
    return string_printf(context, "&%s", name);
}

static const char *attribute_code(Writer *writer, const Attribute *attribute) {
    Context *context = writer->context;
    if (attribute->kind == ATTRIBUTE_STRING) {
        return c_string(context, attribute->string);
    }
    Strings reals = {0};
    EACH(k, attribute->reals) {
        PUSH(context, &reals,
             c_constant(context, ELEMENT_F64, (Scalar){.real = attribute->reals.items[k]}).text);
    }
    const char *items = attribute->kind == ATTRIBUTE_REALS
                            ? strings_join(context, reals)
                            : writer_dims(writer, attribute->dims.items, attribute->dims.count);
    return attribute->is_list ? string_printf(context, "{%s}", *items ? items : "0") : items;
}

/* Declares the kernel's shape struct, and returns its address. */
static const char *write_shape(Writer *writer, const Op *op, const char *kernel) {
    Context *context = writer->context;
    Strings fields = {0};
    bool is_fixed = true;
    EACH(k, op->attributes) {
        const Attribute *attribute = &op->attributes.items[k];
        if (string_equals(attribute->name, "kernel") || string_equals(attribute->name, "updates") ||
            string_equals(attribute->name, "device") ||
            string_starts_with(attribute->name, "memory.")) {
            continue;
        }
        EACH(d, attribute->dims) {
            is_fixed &= dim_is_constant(attribute->dims.items[d]);
        }
        PUSH(
            context, &fields,
            string_printf(context, ".%s = %s", attribute->name, attribute_code(writer, attribute)));
    }
    const char *name = c_identifier(&writer->identifiers, "shape");
    listing_add(&writer->listing, "%sconst pdrt_%s_shape %s = {%s};", is_fixed ? "static " : "",
                kernel, name, fields.count > 0 ? strings_join(context, fields) : "0");
    return string_printf(context, "&%s", name);
}

static void include_kernel(Writer *writer, const char *kernel) {
    EACH(k, writer->headers) {
        if (string_equals(writer->headers.items[k], kernel)) {
            return;
        }
    }
    PUSH(writer->context, &writer->headers, kernel);
}

Strings writer_start_call(Writer *writer, const Op *op) {
    Context *context = writer->context;
    const char *kernel = op_string(op, "kernel");
    include_kernel(writer, kernel);
    writer_start_step(writer, op);
    write_buffers(writer, op);
    Strings arguments = {0};
    PUSH(context, &arguments, write_shape(writer, op, kernel));
    for (int k = 0; k < op->argument_count; k++) {
        PUSH(context, &arguments, writer_value(writer, op->operands.items[k]));
    }
    EACH(k, op->results) {
        PUSH(context, &arguments, writer_value(writer, op->results.items[k]));
    }
    return arguments;
}

void write_call(Writer *writer, const Op *op) {
    Context *context = writer->context;
    Strings arguments = writer_start_call(writer, op);
    EACH(k, op->nests) {
        PUSH(context, &arguments, write_epilogue(writer, op, &op->nests.items[k]));
    }
    listing_add(&writer->listing, "PDRT_TRY(pdrt_%s(context, %s));", op_string(op, "kernel"),
                strings_join(context, arguments));
}
