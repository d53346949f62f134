/* Drives the frontend, the passes and the code generator. */
#include "cli/model.h"

#include <stdio.h>
#include <string.h>

#include "cli/cuda_toolkit.h"
#include "cli/int8.h"
#include "cli/progress.h"
#include "cli/startup.h"
#include "codegen/bare/firmware.h"
#include "ir/ops.h"
#include "ir/text.h"
#include "ir/verify.h"
#include "support/hash.h"
#include "support/text.h"

/* The comments before the version line must fit in this, so that no large program is read twice. */
enum { SNIFFED_BYTES = 65536 };

bool model_is_text(Context *context, const Options *options) {
    char *start = NEW_ARRAY(context, char, SNIFFED_BYTES + 1);
    FILE *file = path_is_file(options->model) ? fopen(options->model, "rb") : NULL;
    if (!file) {
        return false;
    }
    const size_t length = fread(start, 1, SNIFFED_BYTES, file);
    fclose(file);
    return length > 0 && module_is_text(start);
}

static Module *load_text(Context *context, const Options *options) {
    const FrontendOptions *cuts = &options->frontend;
    if (options->params || options->startup || cuts->trains || cuts->max_size > 0 ||
        cuts->feeds.count + cuts->fetches.count + cuts->shapes.count + cuts->user_ops.count > 0) {
        context_fail(context,
                     "%s is IR text, to which --params, --startup, --train, --feed, --fetch, "
                     "--shape, --max-size and --op do not apply",
                     options->model);
    }
    const Bytes text = file_read(context, options->model);
    if (strlen((const char *)text.data) != text.size) {
        context_fail(context, "%s: IR text cannot hold a zero byte", options->model);
    }
    return module_parse(context, options->model, (const char *)text.data);
}

static Module *load_saved(Context *context, const Options *options) {
    SourceProgram *program = source_read(context, options->model);
    if (options->startup) {
        startup_initialise(context, options, program);
    }
    if (!options->startup || options->params) {
        source_read_weights(context, program, options->params);
    }
    if (options->tuning.loss) {
        const Strings warnings = tuning_extend(context, program, &options->tuning);
        EACH(i, warnings) {
            fprintf(stderr, "pdcc: warning: %s\n", warnings.items[i]);
        }
    }
    Module *module = frontend_import(context, program, &options->frontend);
    const char *place = context_set_place(context, options->model);
    module_verify(module);
    context_set_place(context, place);
    return module;
}

Module *model_load(Context *context, const Options *options) {
    Module *module = (model_is_text(context, options) ? load_text : load_saved)(context, options);
    if (options->frontend.uses_int8) {
        int8_prepare(module, options);
    }
    module->target = options_target(options);
    return module;
}

static void require_elements(const Module *module, const Block *block) {
    EACH(i, block->ops) {
        const Op *op = block->ops.items[i];
        if (op->definition == &op_constant && !op->data && !dim_is(value_count(op_result(op)), 0)) {
            module_fail(module,
                        "the elements of a constant of type %s were left out of this text; "
                        "compile the saved program instead",
                        value_type_string(op_result(op)));
        }
        EACH(j, op->blocks) {
            require_elements(module, op->blocks.items[j]);
        }
    }
}

bool model_needs_pass(const Options *options, const Pass *pass) {
    EACH(i, options->skipped_passes) {
        if (string_equals(options->skipped_passes.items[i], pass->name)) {
            return false;
        }
    }
    return (pass->targets >> options_target(options) & 1U) &&
           (pass->level == LEVEL_BLAS ? options->uses_blas : pass->level <= options->level);
}

static uint64_t lineage(const Module *module, const Options *options) {
    Context *scratch = context_borrow(module->context);
    Digest digest = {0};
    digest_add_string(&digest, module_print_graph(scratch, module));
    context_give_back(scratch);
    const int64_t choices[] = {module->target, options->level, options->uses_blas};
    digest_add(&digest, choices, sizeof choices);
    EACH(i, options->skipped_passes) {
        digest_add_string(&digest, options->skipped_passes.items[i]);
    }
    return digest_number(digest);
}

void model_run_passes(Module *module, const Options *options) {
    Context *context = module->context;
    const char *place = context_set_place(context, options->model);
    require_elements(module, module->body);
    if (module->target == TARGET_BAREMETAL) {
        firmware_check_inputs(module);
    }
    module->lineage = lineage(module, options);
    for (int i = 0; i < pipeline_length; i++) {
        if (model_needs_pass(options, &pipeline[i])) {
            progress_show("pass %d of %d: %s", i + 1, pipeline_length, pipeline[i].name);
            pass_run(&pipeline[i], module);
        }
    }
    context_set_place(context, place);
}

static Package *generate(Module *module, PackageOptions options) {
    if (module->target == TARGET_BAREMETAL) {
        const char *name = string_printf(module->context, "%s_firmware", options.name);
        return firmware_hosted(firmware_create(module, name), options);
    }
    return package_create(module, options);
}

Package *model_finish(Module *module, const Options *options, Isa isa, bool with_driver) {
    Context *context = module->context;
    model_run_passes(module, options);
    const char *place = context_set_place(context, options->model);
    progress_show("writing C");
    PackageOptions chosen = {.name = options->name, .isa = isa, .with_driver = with_driver};
    if (module->target == TARGET_CUDA) {
        chosen.architectures = cuda_architectures(context, options->architectures);
    }
    Package *package = generate(module, chosen);
    progress_clear();
    context_set_place(context, place);
    return package;
}

Package *model_compile(Context *context, const Options *options, Isa isa, bool with_driver) {
    progress_show("reading the model");
    return model_finish(model_load(context, options), options, isa, with_driver);
}
