/* pdcc pack: writes the weight blob alone. */
#include "cli/model.h"

static int run(Context *context, const Options *options) {
    const Bytes weights = model_compile(context, options, ISA_NONE, false)->weights;
    file_write(context, options->output, weights.data, weights.size);
    return EXIT_DONE;
}

const Command command_pack = {
    .name = "pack",
    .arguments = "MODEL -o FILE",
    .summary = "Writes the weights, for a build that had the same model options",
    .example = "pdcc pack my_model/ -o model.weights",
    .flag_groups = FLAGS_MODEL | FLAGS_TRAIN | FLAGS_LEVEL | FLAGS_TARGET | FLAGS_OUTPUT,
    .check = options_require_output,
    .run = run,
};
