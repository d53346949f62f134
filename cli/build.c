/* pdcc build: makes an executable or a shared library, with the weights in it. */
#include <string.h>

#include "cli/exports.h"
#include "cli/model.h"
#include "cli/toolchain.h"

/* The user named only the library, so a header of theirs that lies beside it must survive. */
static void check_is_replaceable(Context *context, const char *path, const PackageFile *header) {
    if (path_is_file(path) && strncmp((const char *)file_read(context, path).data, header->text,
                                      strcspn(header->text, "\n")) != 0) {
        context_fail(context,
                     "the library's header would replace '%s', which pdcc did not write; choose "
                     "another --name or directory",
                     path);
    }
}

static int run(Context *context, const Options *options) {
    if (path_is_directory(options->output)) {
        context_fail(context, "cannot write '%s': it is a directory", options->output);
    }
    const Toolchain toolchain = toolchain_find(context, options);
    const Package *package = model_compile(context, options, toolchain.isa, !options->is_shared);
    const char *directory = path_parent(context, options->output);
    const PackageFiles headers = options->is_shared ? exports_headers(package) : (PackageFiles){0};
    EACH(i, headers) {
        const PackageFile *header = headers.items[i];
        check_is_replaceable(context, path_join(context, directory, header->name), header);
    }
    const char *built =
        options->is_shared ? toolchain_build_shared(&toolchain, package, path_name(options->output))
                           : toolchain_build(&toolchain, package);
    const Bytes binary = file_read(context, built);
    directory_create(context, directory);
    EACH(i, headers) {
        const PackageFile *header = headers.items[i];
        file_write(context, path_join(context, directory, header->name), header->text,
                   strlen(header->text));
    }
    file_write_executable(context, options->output, binary.data, binary.size);
    return EXIT_DONE;
}

const Command command_build = {
    .name = "build",
    .arguments = "MODEL -o EXE",
    .summary = "Compiles the model and its weights into a program or a shared library",
    .example = "pdcc build my_model/ -o classify --shape image=1,1,8,8",
    .flag_groups = FLAGS_MODEL | FLAGS_TRAIN | FLAGS_LEVEL | FLAGS_INT8 | FLAGS_TARGET |
                   FLAGS_OUTPUT | FLAGS_BUILD,
    .check = options_require_output,
    .run = run,
};
