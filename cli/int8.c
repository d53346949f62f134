/* Quantises a module as the flags ask. The passes that settle layouts and biases run here at every
 * -O level, so that the integers are the same at all of them. */
#include "cli/int8.h"

#include <fnmatch.h>
#include <stdio.h>

#include "cli/calibrate.h"
#include "passes/pipeline.h"

/* Of the passes before `integers`, runs those that every target has. Returns that pass. */
static const Pass *run_until_integers(Module *module) {
    const Pass *pass = pipeline;
    for (; pass->run != form_integer_layers; pass++) {
        if (pass->targets >> TARGET_BAREMETAL & 1U) {
            pass_run(pass, module);
        }
    }
    return pass;
}

/* A layer goes by the name of any tensor that it gives or that continues it. */
static void keep_floats(Module *module, Strings patterns) {
    Ops kept = {0};
    module_count_uses(module);
    EACH(p, patterns) {
        const int before = kept.count;
        EACH(k, module->body->ops) {
            const Op *op = module->body->ops.items[k];
            const char *name = op_role(op) != ROLE_NONE ? op_result(op)->name : NULL;
            if (name && fnmatch(patterns.items[p], name, 0) == 0 && layer_before(op_result(op))) {
                PUSH(module->context, &kept, layer_before(op_result(op)));
            }
        }
        if (kept.count == before) {
            module_fail(module,
                        "--keep-float '%s' matches no convolution or dense layer; the "
                        "report of --calibrate has their names",
                        patterns.items[p]);
        }
    }
    EACH(k, kept) {
        op_set_integer(kept.items[k], KEPT_IN_FLOATS, 1);
    }
}

static bool is_output(const Module *module, const Value *value) {
    EACH(k, module->outputs) {
        if (module->outputs.items[k].value == value) {
            return true;
        }
    }
    return false;
}

/* With no samples, only the outputs that are probabilities have a known range. */
static Pairs choose_pairs(Module *module, const Options *options) {
    const Pairs candidates = pairs_choose(module, options->has_int8_ports);
    Pairs pairs = {0};
    EACH(k, candidates) {
        Pair pair = candidates.items[k];
        const bool is_known =
            options->has_int8_ports && is_output(module, pair.value) && pair_assume_range(&pair);
        if (is_known || options->calibration) {
            PUSH(module->context, &pairs, pair);
        }
    }
    return pairs;
}

static void warn_of_floats(Ports ports, const char *kind, const Options *options) {
    const char *reason =
        options->calibration ? "no one scale would suit it" : "--calibrate may give it a scale";
    EACH(k, ports) {
        if (ports.items[k].value->element == ELEMENT_F32) {
            fprintf(stderr, "pdcc: warning: the %s '%s' stays float32; %s\n", kind,
                    ports.items[k].name, reason);
        }
    }
}

static void prepare(Module *module, const Options *options) {
    if (module_commit_position(module) >= 0) {
        module_fail(module, "--int8 is for inference, and this is a training step");
    }
    if (!options->calibration && !block_has_op(module->body, &op_dequantize)) {
        module_fail(module, "--int8 needs --calibrate SAMPLES.npz, as the model does not quantise "
                            "its activations to 8 bits or fewer");
    }
    const Samples samples =
        options->calibration ? samples_read(module, options->calibration) : (Samples){0};
    const Pass *integers = run_until_integers(module);
    keep_floats(module, options->float_layers);
    const Pairs pairs = choose_pairs(module, options);
    if (options->calibration && pairs.count > 0) {
        calibrate_ranges(module, &samples, pairs);
        calibrate_report(module, &samples, pairs);
    } else if (!block_has_op(module->body, &op_dequantize)) {
        fputs("pdcc: warning: the model has no layer that --int8 can quantise\n", stderr);
    }
    const Block *floats = module->body;
    module->body = module->block = block_create(module);
    const Cloner cloner = pairs_insert(module, floats, pairs);
    module->outputs = cloned_ports(&cloner, module->outputs);
    run_until_integers(module);
    const bool makes_program =
        options->command->flag_groups & (FLAGS_BUILD | FLAGS_INPUT) && !options->is_shared;
    if (options->has_int8_ports && !makes_program) {
        pass_run(integers, module);
        expose_levels(module);
        remove_dead_code(module);
        warn_of_floats(module->inputs, "input", options);
        warn_of_floats(module->outputs, "output", options);
    }
}

void int8_prepare(Module *module, const Options *options) {
    const char *place = context_set_place(module->context, options->model);
    prepare(module, options);
    context_set_place(module->context, place);
}
