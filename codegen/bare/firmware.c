/* Writes the steps of firmware, lays out its arena, and gathers its packages. */
#include "codegen/bare/parts.h"

#include <inttypes.h>

#include "codegen/c/names.h"
#include "codegen/c/writer.h"
#include "codegen/gatherer.h"
#include "runtime/bare/api.h"

static int64_t round_up(int64_t bytes) {
    return (bytes + PDRT_ARENA_ALIGNMENT - 1) / PDRT_ARENA_ALIGNMENT * PDRT_ARENA_ALIGNMENT;
}

static Strings members_of(Context *context, const char *pointer, Strings fields) {
    Strings members = {0};
    EACH(k, fields) {
        PUSH(context, &members, string_printf(context, "%s->%s", pointer, fields.items[k]));
    }
    return members;
}

/* Puts each call of a kernel in a block with those of its descriptors that are not static. They
 * then share their stack, which would otherwise grow with every layer. */
static Listing scope_descriptors(const Listing *listing) {
    Context *context = listing->context;
    Listing scoped = {.context = context};
    Strings waiting = {0};
    EACH(k, listing->lines) {
        const Line line = listing->lines.items[k];
        if (string_starts_with(line.text, "const pdrt_")) {
            PUSH(context, &waiting, line.text);
        } else if (waiting.count > 0 && string_starts_with(line.text, "PDRT_TRY(")) {
            PUSH(context, &waiting, line.text);
            scoped.depth = line.depth;
            listing_add(&scoped, "{");
            EACH(w, waiting) {
                listing_add(&scoped, "%s", waiting.items[w]);
            }
            listing_add(&scoped, "}");
            waiting.count = 0;
        } else {
            PUSH(context, &scoped.lines, line);
        }
    }
    return scoped;
}

static const char *assemble(const Firmware *firmware, const Writer *writer) {
    Text text = {.context = firmware->context};
    text_printf(&text,
                "/* The model's steps, and the loops that no kernel covers. */\n"
                "#include \"%s.h\"\n\n#include \"kernels/bare/isa.h\"\n"
                "#include \"kernels/cpu/loops.h\"\n",
                firmware->name);
    EACH(k, writer->headers) {
        text_printf(&text, "#include \"kernels/cpu/%s.h\"\n", writer->headers.items[k]);
    }
    text_printf(&text,
                "#include \"runtime/bare/step.h\"\n#include \"" WEIGHTS_HEADER "\"\n\n"
                "pdrt_status pdrt_execute(pdrt_context *context, const pdrt_inputs *inputs,\n"
                "        pdrt_outputs *outputs);\n\n%s"
                "pdrt_status pdrt_execute(pdrt_context *context, const pdrt_inputs *inputs,\n"
                "        pdrt_outputs *outputs) {\n",
                text_string(&writer->functions.definitions));
    const char *parameters[] = {"context", "inputs", "outputs"};
    const Listing listing = scope_descriptors(&writer->listing);
    listing_write(&listing, (Strings){parameters, COUNT_OF(parameters), 0}, &text);
    text_append(&text, "}\n");
    return text_string(&text);
}

static void lay_out(Firmware *firmware, int64_t workspace) {
    Context *context = firmware->context;
    int64_t end = 0;
    EACH(k, firmware->steps.chunk_bytes) {
        PUSH(context, &firmware->chunks, end);
        end += round_up(firmware->steps.chunk_bytes.items[k]->most);
    }
    PUSH(context, &firmware->chunks, end);
    firmware->arena_bytes = round_up(end + workspace > 0 ? end + workspace : 1);
    PUSH(context, &firmware->chunks, firmware->arena_bytes);
    end = 0;
    EACH(k, firmware->module->inputs) {
        PUSH(context, &firmware->input_offsets, end);
        end += round_up(value_bytes(firmware->module->inputs.items[k].value)->most);
    }
    PUSH(context, &firmware->input_offsets, end > 0 ? end : PDRT_ARENA_ALIGNMENT);
    if (firmware->arena_bytes > INT32_MAX || end > INT32_MAX) {
        context_fail(context,
                     "firmware cannot have an arena or inputs of 2 GiB; the largest tensors:%s",
                     firmware_largest_tensors(firmware, false));
    }
}

Firmware *firmware_create(Module *module, const char *name) {
    Context *context = module->context;
    const int64_t workspace = limits_check(module);
    Firmware *firmware = NEW(context, Firmware);
    *firmware = (Firmware){.context = context,
                           .module = module,
                           .name = name,
                           .input_fields = name_fields(context, module->inputs, name),
                           .output_fields = name_fields(context, module->outputs, name)};
    Writer *writer = writer_create(module);
    write_module(writer, members_of(context, "inputs", firmware->input_fields),
                 members_of(context, "outputs", firmware->output_fields));
    firmware->steps = writer->steps;
    firmware->steps.source = assemble(firmware, writer);
    EACH(k, firmware->steps.tensors) {
        firmware->weight_bytes += firmware->steps.tensors.items[k].bytes;
        PUSH(context, &firmware->weight_symbols,
             writer_value(writer, firmware->steps.tensors.items[k].value));
    }
    lay_out(firmware, workspace);
    return firmware;
}

static void add_generated(Gatherer *gatherer, const char *path, FileRole role, const char *text) {
    gatherer_add(gatherer, path, package_file_name(gatherer->package, path), role, text);
}

static Gatherer gather(const Firmware *firmware, bool has_self_test) {
    Context *context = firmware->context;
    Gatherer gatherer =
        gatherer_start(firmware->module, (PackageOptions){.name = firmware->name, .isa = ISA_NONE});
    PUSH(context, &gatherer.substitutes, "kernels/bare");
    PUSH(context, &gatherer.substitutes, "runtime/bare");
    const char *header = string_printf(context, "%s.h", firmware->name);
    const char *source = string_printf(context, "%s.c", firmware->name);
    gatherer_add(&gatherer, header, header, FILE_PROGRAM, firmware_header(firmware, has_self_test));
    gatherer_add(&gatherer, source, source, FILE_RUNTIME, firmware_source(firmware));
    add_generated(&gatherer, WEIGHTS_HEADER, FILE_STEPS, weights_header(firmware));
    add_generated(&gatherer, "generated/weights.c", FILE_STEPS, weights_source(firmware));
    add_generated(&gatherer, "generated/steps.c", FILE_STEPS, firmware->steps.source);
    return gatherer;
}

Package *firmware_recorder(const Firmware *firmware) {
    Gatherer gatherer = gather(firmware, false);
    add_generated(&gatherer, "generated/recorder.c", FILE_RUNTIME, self_test_recorder(firmware));
    return gatherer.package;
}

Package *firmware_package(const Firmware *firmware, const Bytes *recording) {
    Gatherer gatherer = gather(firmware, recording != NULL);
    if (recording) {
        add_generated(&gatherer, "generated/self_test.c", FILE_PROGRAM,
                      self_test_source(firmware, *recording));
    }
    gatherer_add_build_script(&gatherer, firmware_build_script(gatherer.package));
    return gatherer.package;
}

Package *firmware_hosted(const Firmware *firmware, PackageOptions options) {
    const Steps steps = hosted_steps(firmware);
    options.isa = ISA_NONE;
    return package_create_around(firmware->module, &steps, gather(firmware, false).package,
                                 options);
}
