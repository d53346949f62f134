/* pdcc pack: writes the weights alone, as a blob or for Paddle. */
#include "cli/model.h"
#include "cli/paddle_weights.h"
#include "support/text.h"

static int run(Context *context, const Options *options) {
    const Bytes weights = string_ends_with(options->output, ".pdiparams")
                              ? paddle_weights(context, options)
                              : model_compile(context, options, ISA_NONE, false)->weights;
    file_write(context, options->output, weights.data, weights.size);
    return EXIT_DONE;
}

const Command command_pack = {
    .name = "pack",
    .arguments = "MODEL -o FILE",
    .summary = "Writes the weights, for a build that had the same model options",
    .example = "pdcc pack my_model/ -o model.weights",
    .flag_groups =
        FLAGS_MODEL | FLAGS_TRAIN | FLAGS_LEVEL | FLAGS_INT8 | FLAGS_TARGET | FLAGS_OUTPUT,
    .check = options_require_output,
    .run = run,
};
