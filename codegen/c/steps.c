/* Writes pdrt_execute: its inputs, a few lines for each op in turn, and its outputs. */
#include "codegen/c/writer.h"
#include "ir/rewrite.h"

#include <inttypes.h>

enum { MOST_OPTIMISED_STEPS = 3000 };
#include <string.h>

static void write_view(Writer *writer, const Op *op) {
    const Value *operand = op->operands.items[0];
    if (op->definition != &op_subview) {
        map_put_pointer(&writer->codes, op_result(op), writer_value(writer, operand));
        return;
    }
    const char *start = writer_offset(writer, operand, op_dim(op, "offset"));
    const char *name = writer_name_value(writer, op_result(op));
    listing_declare(&writer->listing, name, "%s%s = %s;", writer_pointer_type(writer, operand),
                    name, start);
}

static void write_bind(Writer *writer, const Op *op) {
    Context *context = writer->context;
    const Atom *symbol = dim_as_atom(op->symbols.items[0]);
    const char *name = writer_name_symbol(writer, symbol);
    const char *element =
        string_printf(context, "%s[%" PRId64 "]", writer_value(writer, op->operands.items[0]),
                      op_integer(op, "index"));
    listing_declare(&writer->listing, name,
                    "const int64_t %s = pdrt_min(pdrt_max(%s, %" PRId64 "), %" PRId64 ");", name,
                    element, symbol->least, symbol->most);
}

/* The body of an `if` that has just been opened. */
static void write_failure(Writer *writer, const Op *op, const char *message, const char *values) {
    writer_enter_step(writer, op);
    listing_add(&writer->listing,
                "return pdrt_fail(context, PDRT_BAD_INPUT, %s, (const int64_t[]){%s});",
                c_string(writer->context, message), values);
    listing_add(&writer->listing, "}");
}

static void write_require(Writer *writer, const Op *op) {
    const Dim *const *sides = op_dim_list(op, "sides", 2);
    const char *left = writer_large_dim(writer, sides[0]).text;
    const char *right = writer_large_dim(writer, sides[1]).text;
    listing_add(&writer->listing, "if (%s %s %s) {", left,
                string_equals(op_string(op, "relation"), "==") ? "!=" : ">", right);
    write_failure(writer, op, op_string(op, "message"),
                  string_printf(writer->context, "%s, %s", left, right));
}

/* In a message, "{}" would stand for a number. */
static const char *name_in_message(Context *context, const char *name) {
    enum { LONGEST = 200 };
    char *shown = string_printf(context, "%.*s", LONGEST, string_printable(context, name));
    for (char *letter = shown; *letter; letter++) {
        if (letter[0] == '{' && letter[1] == '}') {
            letter[0] = letter[1] = '?';
        }
    }
    return shown;
}

static void write_check_range(Writer *writer, const Op *op) {
    const Value *integers = op->operands.items[0];
    const Dim *const *bounds = op_dim_list(op, "bounds", 2);
    const char *low = writer_dim(writer, bounds[0]).text;
    const char *high = writer_dim(writer, bounds[1]).text;
    const char *count = writer_dim(writer, value_count(integers)).text;
    listing_add(&writer->listing, "for (int64_t i = 0; i < %s; i++) {", count);
    listing_add(&writer->listing, "const int64_t item = %s[i];", writer_value(writer, integers));
    listing_add(&writer->listing, "if (item < %s || item >= %s) {", low, high);
    const char *message = op_string(op, "message");
    const char *values = string_printf(writer->context, "item, %s, %s", low, high);
    const Attribute *input = op_find_attribute(op, "input");
    if (input && input->string) {
        message = string_printf(writer->context, "%s; it is at position {} of input '%s'", message,
                                name_in_message(writer->context, input->string));
        values = string_printf(writer->context, "%s, i", values);
    }
    write_failure(writer, op, message, values);
    listing_add(&writer->listing, "}");
}

static void write_op(Writer *writer, const Op *op) {
    static const struct {
        const OpDefinition *definition;
        void (*write)(Writer *writer, const Op *op);
    } table[] = {{&op_constant, write_constant},
                 {&op_reshape, write_view},
                 {&op_assume, write_view},
                 {&op_subview, write_view},
                 {&op_bind, write_bind},
                 {&op_require, write_require},
                 {&op_check_range, write_check_range},
                 {&op_segment, write_segment},
                 {&op_loop, write_loop},
                 {&op_call, write_call},
                 {&op_if, write_if},
                 {&op_while, write_while},
                 {&op_array_create, write_array_op},
                 {&op_array_write, write_array_op},
                 {&op_array_truncate, write_array_op},
                 {&op_array_read, write_array_op},
                 {&op_array_take, write_array_op},
                 {&op_array_length, write_array_op},
                 {&op_array_join, write_array_op},
                 {&op_variable, write_variable},
                 {&op_exchange, write_exchange},
                 {&op_check_finite, write_check_finite},
                 {&op_commit, write_commit},
                 {&op_store, write_store}};
    if (writer->write_for_target && writer->write_for_target(writer, op)) {
        return;
    }
    for (size_t k = 0; k < COUNT_OF(table); k++) {
        if (table[k].definition == op->definition) {
            table[k].write(writer, op);
            write_watches(writer, op);
            return;
        }
    }
    module_fail(writer->module, "the op '%s' has not been lowered", op->definition->name);
}

void write_block(Writer *writer, const Block *block) {
    EACH(k, block->ops) {
        const Op *op = block->ops.items[k];
        if (op->definition->traits & OP_IS_VIEW && op_result(op)->name) {
            map_put_pointer(&writer->view_names, value_storage(op_result(op)), op_result(op)->name);
        }
    }
    EACH(k, block->ops) {
        write_op(writer, block->ops.items[k]);
    }
}

/* Defines the symbol of an input's extent, which the runtime has checked. */
static void write_input_extent(Writer *writer, const Dim *dim, const char *extent) {
    Context *context = writer->context;
    if (dim_is_constant(dim)) {
        return;
    }
    const int64_t step = dim->terms[0].coefficient;
    if (dim->constant != 0) {
        extent = string_printf(context, step == 1 ? "%s %c %jd" : "(%s %c %jd)", extent,
                               dim->constant < 0 ? '+' : '-', imaxabs(dim->constant));
    }
    if (step != 1) {
        extent = string_printf(context, "%s / %" PRId64, extent, step);
    }
    const char *name = writer_name_symbol(writer, dim->terms[0].factors[0]);
    listing_declare(&writer->listing, name, "const int64_t %s = %s;", name, extent);
}

static void write_input(Writer *writer, const Port *port, const char *tensor) {
    Context *context = writer->context;
    const char *name = writer_name_value(writer, port->value);
    listing_declare(&writer->listing, name, "%s%s = %s.data;",
                    writer_pointer_type(writer, port->value), name, tensor);
    for (int axis = 0; axis < port->value->shape.rank; axis++) {
        write_input_extent(writer, port->value->shape.dims[axis],
                           string_printf(context, "%s.shape[%d]", tensor, axis));
    }
    for (int level = 0; level < port->lod_levels; level++) {
        const char *offsets = string_printf(context, "%s.lod[%d]", tensor, level);
        name = writer_name_value(writer, port->lod[level]);
        listing_declare(&writer->listing, name, "const int64_t *%s = %s.values;", name, offsets);
        write_input_extent(writer, port->lod[level]->shape.dims[0],
                           string_printf(context, "%s.count", offsets));
    }
}

static void write_output(Writer *writer, const Port *port, const char *tensor) {
    Listing *listing = &writer->listing;
    listing_add(listing, "%s.data = %s;", tensor, writer_value(writer, port->value));
    for (int axis = 0; axis < port->value->shape.rank; axis++) {
        const char *extent = writer_dim(writer, port->value->shape.dims[axis]).text;
        listing_add(listing, "%s.shape[%d] = %s;", tensor, axis, extent);
    }
    for (int level = 0; level < port->lod_levels; level++) {
        const char *count = writer_dim(writer, port->lod[level]->shape.dims[0]).text;
        listing_add(listing, "%s.lod[%d] = (pdrt_offsets){%s, %s};", tensor, level,
                    writer_value(writer, port->lod[level]), count);
    }
}

static void note_symbol(const Atom *symbol, void *used) {
    map_put_pointer(used, symbol, symbol);
}

static void note_needs(const Block *block, Map *used) {
    EACH(k, block->ops) {
        const Op *op = block->ops.items[k];
        op_visit_symbols(op, note_symbol, used);
        EACH(i, op->operands) {
            map_put_pointer(used, op->operands.items[i], op);
        }
        EACH(b, op->blocks) {
            note_needs(op->blocks.items[b], used);
        }
    }
    EACH(k, block->results) {
        map_put_pointer(used, block->results.items[k], block);
    }
}

/* An input's LoD is optional if it does no more than pass through to outputs. */
static bool *find_optional_lods(const Module *module) {
    Map used = {.context = module->context};
    note_needs(module->body, &used);
    EACH(k, module->outputs) {
        map_put_pointer(&used, module->outputs.items[k].value, module);
    }
    bool *is_optional = NEW_ARRAY(module->context, bool, module->inputs.count);
    EACH(k, module->inputs) {
        const Port *port = &module->inputs.items[k];
        is_optional[k] = port->lod_levels > 0;
        for (int level = 0; level < port->lod_levels; level++) {
            const Dim *count = port->lod[level]->shape.dims[0];
            is_optional[k] &= !map_get_pointer(&used, port->lod[level]) && count->count > 0 &&
                              !map_get_pointer(&used, count->terms[0].factors[0]);
        }
    }
    return is_optional;
}

/* A gradient's kernel for the device is declared with the layer's. */
static const char *header_of(Context *context, const char *kernel) {
    if (!string_starts_with(kernel, side_prefix(true))) {
        return string_printf(context, "kernels/cpu/%s.h", kernel);
    }
    const size_t length =
        strlen(kernel) - (string_ends_with(kernel, "_grad") ? strlen("_grad") : 0);
    return string_printf(context, "kernels/cuda/%.*s.h", (int)length, kernel);
}

const char *writer_assemble(const Writer *writer, const char *includes, const char *head) {
    Text text = {.context = writer->context};
    text_append(&text, "/* The model's steps, and the loops that no kernel covers. */\n"
                       "#include \"kernels/cpu/loops.h\"\n");
    EACH(k, writer->headers) {
        text_printf(&text, "#include \"%s\"\n",
                    header_of(writer->context, writer->headers.items[k]));
    }
    if (writer->steps.array_count > 0) {
        text_append(&text, "#include \"runtime/core/array.h\"\n");
    }
    text_append(&text, "#include \"runtime/core/memory.h\"\n"
                       "#include \"runtime/core/program.h\"\n"
                       "#include \"runtime/core/step.h\"\n");
    if (writer->steps.trains) {
        text_append(&text, "#include \"runtime/train/state.h\"\n");
    }
    text_append(&text, includes);
    text_append(&text, "\npdrt_execute_function PDRT_ISA_NAME(pdrt_execute);\n\n");
    const bool has_weights = writer->weight_fields.length > 0;
    if (has_weights) {
        text_printf(&text, "/* The weight blob, after its header. */\nstruct weights {\n%s};\n\n",
                    text_string(&writer->weight_fields));
    }
    if (writer->state_fields.length > 0) {
        text_printf(&text, "/* The variables that a step changes. */\nstruct state {\n%s};\n\n",
                    text_string(&writer->state_fields));
    }
    text_printf(&text,
                "PDRT_ISA_BEGIN\n\n%s"
                "%s(pdrt_context *context, const void *blob,\n"
                "        const pdrt_tensor *inputs, pdrt_tensor *outputs) {\n",
                text_string(&writer->functions.definitions), head);
    const char *parameters[] = {"context", "blob", "inputs", "outputs"};
    listing_write(&writer->listing, (Strings){parameters, COUNT_OF(parameters), 0}, &text);
    text_append(&text, "}\n\nPDRT_ISA_END\n");
    return text_string(&text);
}

Writer *writer_create(Module *module) {
    Context *context = module->context;
    Writer *writer = NEW(context, Writer);
    *writer = (Writer){
        .module = module,
        .context = context,
        .steps = {.lineage = module->lineage, .lod_is_optional = find_optional_lods(module)},
        .listing = {.context = context, .depth = 1},
        .functions = {{.context = context}, {.context = context}, &writer->identifiers},
        .weight_fields = {.context = context},
        .state_fields = {.context = context},
        .identifiers = {.context = context},
        .codes = {.context = context},
        .segments = {.context = context},
        .tenants = {.context = context},
        .view_names = {.context = context}};
    module_count_uses(module);
    writer->steps.trains = writer->watches = module_commit_position(module) >= 0;
    return writer;
}

void write_module(Writer *writer, Strings inputs, Strings outputs) {
    const Module *module = writer->module;
    EACH(k, inputs) {
        write_input(writer, &module->inputs.items[k], inputs.items[k]);
    }
    write_block(writer, module->body);
    listing_add(&writer->listing, "%s", "");
    EACH(k, outputs) {
        write_output(writer, &module->outputs.items[k], outputs.items[k]);
    }
    listing_add(&writer->listing, "return PDRT_OK;");
}

static Strings elements_of(Context *context, const char *array, int count) {
    Strings elements = {0};
    for (int k = 0; k < count; k++) {
        PUSH(context, &elements, string_printf(context, "%s[%d]", array, k));
    }
    return elements;
}

void write_hosted_module(Writer *writer, const char *state_function) {
    const Module *module = writer->module;
    listing_declare(&writer->listing, "weights", "const struct weights *weights = blob;");
    listing_declare(&writer->listing, "state", "struct state *state = %s(context);",
                    state_function);
    write_module(writer, elements_of(writer->context, "inputs", module->inputs.count),
                 elements_of(writer->context, "outputs", module->outputs.count));
}

Steps steps_generate(Module *module) {
    Writer *writer = writer_create(module);
    write_hosted_module(writer, "pdrt_variable_memory");
    const char *head = string_printf(
        module->context, "%spdrt_status PDRT_ISA_NAME(pdrt_execute)",
        writer->steps.labels.count > MOST_OPTIMISED_STEPS ? "PDRT_UNOPTIMISED\n" : "");
    writer->steps.source = writer_assemble(writer, "", head);
    return writer->steps;
}
