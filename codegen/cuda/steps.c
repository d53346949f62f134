/* Writes the steps that launch, copy and wait. All others are left to the C writer. */
#include "codegen/cuda/steps.h"

#include "codegen/c/names.h"
#include "codegen/c/writer.h"
#include "codegen/cuda/kernels.h"

#include <inttypes.h>

typedef struct DeviceWriter {
    DeviceKernels kernels;
    int64_t weight_bytes;
    int graph_count;
    bool checks;
} DeviceWriter;

static void write_launch(Writer *writer, const Op *op, const FlatNest *flat, bool is_epilogue) {
    DeviceWriter *device = writer->target_state;
    const DeviceKernel kernel =
        device_kernel(&device->kernels, flat, is_epilogue, function_hint(op));
    const char *sizes = writer_large_dim(writer, kernel.points).text;
    if (kernel.terms) {
        sizes = string_printf(writer->context, "%s, %s", sizes,
                              writer_large_dim(writer, kernel.terms).text);
    }
    Strings arguments = writer_arguments(writer, kernel.body);
    PUSH(writer->context, &arguments, writer_offset(writer, op_result(op), flat->result_offset));
    listing_add(&writer->listing, "PDRT_TRY(%s(context, %s, %s));", kernel.launcher, sizes,
                strings_join(writer->context, arguments));
}

static bool is_sorted(const Op *loop, const Nest *nest) {
    const Attribute *sorted = op_find_attribute(loop, "sorted");
    for (int k = 0; sorted && k < sorted->dims.count; k++) {
        if (dim_is(sorted->dims.items[k], nest - loop->nests.items)) {
            return true;
        }
    }
    return false;
}

static void write_device_nest(Writer *writer, const Op *op, const Nest *nest) {
    FlatNest flat = flat_nest_create(nest, op_result(op)->shape);
    if (is_sorted(op, nest)) {
        flat.independent_axes = (1U << flat.nest.extents.rank) - 1;
    }
    write_launch(writer, op, &flat, false);
}

static void write_device_loop(Writer *writer, const Op *op) {
    write_loop_by(writer, op, write_device_nest);
}

/* What a kernel cannot do in registers is a launch of its own. */
static void write_device_call(Writer *writer, const Op *op) {
    Context *context = writer->context;
    Strings arguments = writer_start_call(writer, op);
    const Epilogue epilogue =
        op->nests.count > 0 ? epilogue_split(&op->nests.items[0]) : (Epilogue){0};
    if (op->nests.count > 0) {
        const char *fields = writer_epilogue_fields(writer, &epilogue);
        const char *name = c_identifier(&writer->identifiers, "epilogue");
        listing_add(&writer->listing, "const pdrt_cuda_epilogue %s = {%s};", name, fields);
        PUSH(context, &arguments, string_printf(context, "&%s", name));
    }
    listing_add(&writer->listing, "PDRT_TRY(pdrt_%s(context, %s));", op_string(op, "kernel"),
                strings_join(context, arguments));
    if (epilogue.rest) {
        FlatNest rest = *epilogue.rest;
        rest.independent_axes = 3;
        write_launch(writer, op, &rest, true);
    }
}

static void write_transfer(Writer *writer, const Op *op) {
    Listing *listing = &writer->listing;
    const Value *result = op_result(op);
    writer_start_step(writer, op);
    write_buffers(writer, op);
    const char *arguments =
        string_printf(writer->context, "context, %s, %s, %s", writer_value(writer, result),
                      writer_value(writer, op->operands.items[0]), writer_bytes(writer, result));
    if (op_find_attribute(op, "output")) {
        const char *name = writer_name_value(writer, result);
        listing_add(listing, "const void *%s;", name);
        listing_add(listing, "PDRT_TRY(pdrt_cuda_download_output(%s, &%s));", arguments, name);
    } else {
        listing_add(listing, "PDRT_TRY(pdrt_cuda_%s%s(%s));", op->definition->name,
                    op_find_attribute(op, "input") ? "_input" : "", arguments);
    }
}

static void write_synchronize(Writer *writer, const Op *op) {
    listing_add(&writer->listing, "%s", "");
    writer_enter_step(writer, op);
    listing_add(&writer->listing, "PDRT_TRY(pdrt_cuda_synchronize(context));");
}

static void write_graph_begin(Writer *writer, const Op *op) {
    DeviceWriter *device = writer->target_state;
    const Attribute *sizes = op_find_attribute(op, "key");
    Strings key = {0};
    for (int k = 0; sizes && k < sizes->dims.count; k++) {
        PUSH(writer->context, &key, writer_dim(writer, sizes->dims.items[k]).text);
    }
    EACH(k, op->operands) {
        PUSH(writer->context, &key,
             string_printf(writer->context, "(intptr_t)%s",
                           writer_value(writer, op->operands.items[k])));
    }
    listing_add(&writer->listing, "%s", "");
    writer_enter_step(writer, op);
    listing_add(&writer->listing,
                "PDRT_TRY(pdrt_cuda_graph_begin(context, %d, %d, (const int64_t[]){%s}));",
                device->graph_count, key.count,
                key.count > 0 ? strings_join(writer->context, key) : "0");
}

static void write_graph_end(Writer *writer, const Op *op) {
    DeviceWriter *device = writer->target_state;
    listing_add(&writer->listing, "%s", "");
    writer_enter_step(writer, op);
    listing_add(&writer->listing, "PDRT_TRY(pdrt_cuda_graph_end(context, %d));",
                device->graph_count++);
}

/* The arguments that describe a tensor's elements to the runtime. */
static const char *elements_code(Writer *writer, const Value *value) {
    const char *count = writer_dim(writer, value_count(value)).text;
    return string_printf(writer->context, "%s, %s, PDRT_%s", writer_value(writer, value), count,
                         name_in_capitals(writer->context, element_long_name(value->element)));
}

static void write_check(Writer *writer, const Op *op) {
    DeviceWriter *device = writer->target_state;
    const bool has_bounds = op->definition == &op_check_range;
    const char *elements = elements_code(writer, op->operands.items[0]);
    const char *bounds = has_bounds ? writer_dims(writer, op_dim_list(op, "bounds", 2), 2) : "";
    device->checks = true;
    writer_enter_step(writer, op);
    listing_add(&writer->listing, "PDRT_TRY(pdrt_cuda_%s(context, %s, %s%s%s));",
                op->definition->name, elements, bounds, has_bounds ? ", " : "",
                c_string(writer->context, op_string(op, has_bounds ? "message" : "what")));
}

static void write_device_constant(Writer *writer, const Op *op) {
    DeviceWriter *device = writer->target_state;
    write_constant(writer, op);
    device->weight_bytes = writer->steps.weight_bytes;
}

static void write_device_store(Writer *writer, const Op *op) {
    if (store_must_copy(op)) {
        const char *bytes = writer_bytes(writer, op->operands.items[0]);
        writer_enter_step(writer, op);
        listing_add(&writer->listing, "PDRT_TRY(pdrt_cuda_copy(context, %s, %s, %s));",
                    writer_value(writer, op->operands.items[0]),
                    writer_value(writer, op->operands.items[1]), bytes);
    }
}

static bool write_device_op(Writer *writer, const Op *op) {
    static const struct {
        const OpDefinition *definition;
        bool is_for_both_sides;
        void (*write)(Writer *writer, const Op *op);
    } table[] = {
        {&op_upload, false, write_transfer},         {&op_download, false, write_transfer},
        {&op_synchronize, false, write_synchronize}, {&op_graph_begin, false, write_graph_begin},
        {&op_graph_end, false, write_graph_end},     {&op_constant, true, write_device_constant},
        {&op_loop, true, write_device_loop},         {&op_call, true, write_device_call},
        {&op_check_range, true, write_check},        {&op_check_finite, true, write_check},
        {&op_store, true, write_device_store}};
    for (size_t k = 0; k < COUNT_OF(table); k++) {
        if (table[k].definition != op->definition ||
            (table[k].is_for_both_sides && !op_is_on_device(op))) {
            continue;
        }
        table[k].write(writer, op);
        for (int r = 0; writer_watches(writer, op) && r < op->results.count; r++) {
            const char *reals = elements_code(writer, op->results.items[r]);
            listing_add(&writer->listing, "PDRT_TRY(pdrt_cuda_watch(context, %s));", reals);
        }
        return true;
    }
    return false;
}

static void note_host_reads(Map *read, const Block *block) {
    EACH(n, block->ops) {
        const Op *op = block->ops.items[n];
        const bool reads = op->definition != &op_upload && !(op->definition->traits & OP_IS_VIEW);
        for (int k = 0; reads && k < op->operands.count; k++) {
            map_put_pointer(read, value_storage(op->operands.items[k]), op);
        }
        EACH(b, op->blocks) {
            note_host_reads(read, op->blocks.items[b]);
        }
    }
    EACH(k, block->results) {
        map_put_pointer(read, value_storage(block->results.items[k]), block);
    }
}

static const char *host_input_flags(const Module *module) {
    Map read = {.context = module->context};
    note_host_reads(&read, module->body);
    EACH(k, module->outputs) {
        const Port *port = &module->outputs.items[k];
        for (int level = -1; level < port->lod_levels; level++) {
            map_put_pointer(&read, value_storage(level < 0 ? port->value : port->lod[level]), port);
        }
    }
    Text flags = {.context = module->context};
    EACH(k, module->inputs) {
        text_printf(&flags, "%s%d",
                    k == 0   ? ""
                    : k % 16 ? ", "
                             : ",\n        ",
                    map_get_pointer(&read, module->inputs.items[k].value) != NULL);
    }
    return flags.length > 0 ? text_string(&flags) : "0";
}

static const char *assemble(const Writer *writer) {
    const DeviceWriter *device = writer->target_state;
    Text includes = {.context = writer->context};
    text_append(&includes, "#include \"" DEVICE_LOOPS_HEADER "\"\n");
    text_append(&includes, device->checks ? "#include \"kernels/cuda/cuda_checks.h\"\n" : "");
    if (writer->steps.array_count > 0) {
        text_append(&includes, "#include \"runtime/cuda/device_array.h\"\n");
    }
    text_append(&includes, "#include \"runtime/cuda/device_program.h\"\n");
    if (writer->steps.trains) {
        text_append(&includes, "#include \"kernels/cuda/cuda_blend.h\"\n"
                               "#include \"runtime/cuda/device_exchange.h\"\n"
                               "#include \"runtime/cuda/device_watch.h\"\n");
    }
    return string_printf(
        writer->context,
        "%s\n"
        "const pdrt_cuda_program pdrt_the_cuda_program = {\n"
        "    .steps = run_steps,\n"
        "    .weight_bytes = %" PRId64 ",\n"
        "    .input_is_on_host = (const uint8_t[]){%s},\n"
        "    .graph_count = %d,\n"
        "%s};\n\n"
        "pdrt_status PDRT_ISA_NAME(pdrt_execute)(pdrt_context *context, const void *blob,\n"
        "        const pdrt_tensor *inputs, pdrt_tensor *outputs) {\n"
        "    return pdrt_cuda_execute(context, blob, inputs, outputs);\n"
        "}\n",
        writer_assemble(writer, text_string(&includes), "static pdrt_status run_steps"),
        device->weight_bytes, host_input_flags(writer->module), device->graph_count,
        writer->steps.trains ? "    .blend = pdrt_cuda_blend,\n" : "");
}

Steps device_steps_generate(Module *module) {
    Context *context = module->context;
    Writer *writer = writer_create(module);
    DeviceWriter device = {
        .kernels = {{{.context = context}, {.context = context}, &writer->identifiers},
                    {.context = context}}};
    writer->target_state = &device;
    writer->write_for_target = write_device_op;
    listing_declare(&writer->listing, "device_weights",
                    "const struct weights *device_weights = pdrt_cuda_weights(context);");
    write_hosted_module(writer, "pdrt_cuda_variables");
    writer->steps.source = assemble(writer);
    writer->steps.device_header = device_kernels_header(&device.kernels);
    writer->steps.device_source = device_kernels_source(&device.kernels);
    return writer->steps;
}
