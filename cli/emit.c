/* pdcc emit: writes the sources. */
#include "cli/firmware.h"
#include "cli/model.h"

static int run(Context *context, const Options *options) {
    if (options_target(options) == TARGET_BAREMETAL) {
        firmware_emit(context, options);
        return EXIT_DONE;
    }
    const Isa isa = options_isa(options, "portable");
    package_write(model_compile(context, options, isa, false), options->output);
    return EXIT_DONE;
}

const Command command_emit = {
    .name = "emit",
    .arguments = "MODEL -o DIR",
    .summary = "Writes self-contained C sources, the weights and a CMakeLists.txt",
    .example = "pdcc emit my_model/ --name net -o net/",
    .flag_groups = FLAGS_MODEL | FLAGS_TRAIN | FLAGS_LEVEL | FLAGS_INT8 | FLAGS_TARGET |
                   FLAGS_OUTPUT | FLAGS_BUDGET,
    .check = options_require_output,
    .run = run,
};
