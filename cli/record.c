/* pdcc record: hands a model to record.py, which runs it in real Paddle. */
#include <stdio.h>
#include <string.h>

#include "cli/options.h"
#include "cli/process.h"
#include "codegen/embedded_text.h"
#include "support/file.h"
#include "support/text.h"

static void check(Context *context, const Options *options) {
    if (options->prints_script) {
        if (options->model || options->output) {
            context_fail(context, "--script takes no MODEL, and prints to standard output");
        }
        return;
    }
    if (!options->recorded_input) {
        context_fail(context, "--input is missing: pdcc record %s", command_record.arguments);
    }
    options_require_output(context, options);
}

static int run(Context *context, const Options *options) {
    const char *script = embedded_text("cli/record.py");
    if (options->prints_script) {
        fputs(script, stdout);
        return EXIT_DONE;
    }
    const SourceProgram *program = source_read(context, options->model);
    const char *name = options->python ? options->python : "python3";
    const char *python = process_find_program(context, name);
    if (!python) {
        context_fail(context, "cannot find '%s'; give --python one that has Paddle", name);
    }
    const char *path = path_join(context, process_scratch_directory(context), "record.py");
    file_write(context, path, script, strlen(script));
    Strings command = {0};
    PUSH(context, &command, python);
    PUSH(context, &command, path);
    PUSH(context, &command, string_printf(context, "--input=%s", options->recorded_input));
    PUSH(context, &command, string_printf(context, "--output=%s", options->output));
    if (options->params) {
        PUSH(context, &command, string_printf(context, "--params=%s", options->params));
    }
    PUSH(context, &command, "--");
    PUSH(context, &command, program->path);
    return process_run(context, command) == 0 ? EXIT_DONE : EXIT_FAULT;
}

const Command command_record = {
    .name = "record",
    .arguments = "MODEL --input IN.npz -o ALL.npz",
    .summary = "Runs the model in real Paddle, and keeps every intermediate for verify",
    .example = "pdcc record my_model/ --input in.npz -o all.npz --python paddle-env/bin/python",
    .flag_groups = FLAGS_RECORD | FLAGS_OUTPUT,
    .check = check,
    .run = run,
};
