/* pdcc build: makes an executable with the weights in it. */
#include "cli/model.h"
#include "cli/toolchain.h"

static int run(Context *context, const Options *options) {
    if (path_is_directory(options->output)) {
        context_fail(context, "cannot write '%s': it is a directory", options->output);
    }
    const Toolchain toolchain = toolchain_find(context, options);
    const Package *package = model_compile(context, options, toolchain.isa, true);
    const Bytes program = file_read(context, toolchain_build(&toolchain, package));
    directory_create(context, path_parent(context, options->output));
    file_write_executable(context, options->output, program.data, program.size);
    return EXIT_DONE;
}

const Command command_build = {
    .name = "build",
    .arguments = "MODEL -o EXE",
    .summary = "Compiles a program that runs the model, with its weights embedded",
    .flag_groups = FLAGS_MODEL | FLAGS_TRAIN | FLAGS_LEVEL | FLAGS_TARGET | FLAGS_OUTPUT,
    .check = options_require_output,
    .run = run,
};
