/* pdcc run: builds into the cache, then runs. */
#include "cli/run.h"

#include "cli/model.h"
#include "cli/process.h"
#include "cli/toolchain.h"

int run_model(Context *context, const Options *options, Strings arguments) {
    const Toolchain toolchain = toolchain_find(context, options);
    const Package *package = model_compile(context, options, toolchain.isa, true);
    const char *weights = options->weights;
    if (!weights) {
        weights = path_join(context, toolchain.scratch, package->weights_name);
        file_write(context, weights, package->weights.data, package->weights.size);
    }
    Strings command = environment_command(context, "PDCC_RUNNER");
    PUSH(context, &command, toolchain_build_cached(&toolchain, package));
    PUSH(context, &command, "--weights");
    PUSH(context, &command, weights);
    EACH(i, arguments) {
        PUSH(context, &command, arguments.items[i]);
    }
    return process_run(context, command);
}

static int run(Context *context, const Options *options) {
    return run_model(context, options, options->program_arguments);
}

const Command command_run = {
    .name = "run",
    .arguments = "MODEL --input IN.npz",
    .summary = "Builds the model into a cache, and runs it",
    .example = "pdcc run my_model/ --input in.npz --output out.npz --threads 2",
    .flag_groups = FLAGS_MODEL | FLAGS_LEVEL | FLAGS_TARGET | FLAGS_INPUT | FLAGS_RUN,
    .run = run,
};
