/* Finds the program that a path means, and hands it to the reader of its format. */
#include "frontend/source.h"

#include <string.h>
#include <sys/stat.h>

#include "frontend/read/content.h"
#include "frontend/read/pir.h"
#include "frontend/read/program_desc.h"
#include "support/text.h"

static bool holds_program(Context *context, const char *path) {
    const Bytes head = content_head(context, path);
    return program_desc_is_recognized(head) ||
           (content_is_json(head) && (strstr((const char *)head.data, "\"base_code\"") ||
                                      strstr((const char *)head.data, "\"regions\"")));
}

/* A name that Paddle gives to programs counts even if the file is damaged, so that the damage is
 * what gets reported. Models often come with other JSON files. */
static bool is_named_as_program(Context *context, const char *path) {
    const char *name = path_name(path);
    if (string_ends_with(name, ".json")) {
        const char *prefix = string_copy(context, path, strlen(path) - strlen(".json"));
        return string_equals(name, "__model__.json") || holds_program(context, path) ||
               (path_is_file(string_printf(context, "%s.pdiparams", prefix)) &&
                !path_is_file(string_printf(context, "%s.pdmodel", prefix)));
    }
    return string_equals(name, "__model__") || string_equals(name, "model") ||
           string_ends_with(name, ".pdmodel");
}

static Strings select_files(Context *context, Strings paths,
                            bool (*is_wanted)(Context *, const char *)) {
    Strings selected = {0};
    EACH(index, paths) {
        if (path_is_file(paths.items[index]) && is_wanted(context, paths.items[index])) {
            PUSH(context, &selected, paths.items[index]);
        }
    }
    return selected;
}

static Strings list_paths(Context *context, const char *directory) {
    const Strings names = directory_list(context, directory);
    Strings paths = {0};
    EACH(index, names) {
        /* macOS leaves a hidden "._NAME" beside each file in the archives that it makes. */
        if (!string_starts_with(names.items[index], "._")) {
            PUSH(context, &paths, path_join(context, directory, names.items[index]));
        }
    }
    return paths;
}

static _Noreturn void fail_without_program(Context *context, const char *path) {
    if (!path_is_directory(path)) {
        context_fail(context,
                     "no model at '%s': expected a directory, a program file, or the prefix of a "
                     ".pdmodel or .json file; check the path",
                     path);
    }
    const char *advice = "give the directory that the model was exported to";
    const Strings paths = list_paths(context, path);
    EACH(index, paths) {
        if (string_ends_with(paths.items[index], ".pdparams")) {
            advice = "a .pdparams checkpoint has weights only, so " EXPORT_ADVICE;
        }
    }
    context_fail(context,
                 "no program in '%s': expected __model__, NAME.pdmodel or NAME.json there; %s",
                 path, advice);
}

static _Noreturn void fail_as_ambiguous(Context *context, const char *path, Strings programs) {
    Text names = {.context = context};
    EACH(index, programs) {
        text_printf(&names, "%s'%s'", index ? ", " : "", programs.items[index]);
    }
    context_fail(context, "'%s' could mean any of %d programs: %s; give the path of the one to use",
                 path, programs.count, text_string(&names));
}

static const char *find_program(Context *context, const char *path) {
    if (path_is_file(path)) {
        return path;
    }
    Strings paths = path_is_directory(path) ? list_paths(context, path) : (Strings){0};
    if (!string_ends_with(path, "/")) {
        PUSH(context, &paths, string_printf(context, "%s.json", path));
        PUSH(context, &paths, string_printf(context, "%s.pdmodel", path));
    }
    Strings programs = select_files(context, paths, is_named_as_program);
    if (programs.count == 0) {
        programs = select_files(context, paths, holds_program);
    }
    if (programs.count == 0) {
        fail_without_program(context, path);
    }
    if (programs.count > 1) {
        fail_as_ambiguous(context, path, programs);
    }
    return programs.items[0];
}

static void check_is_program(Context *context, const char *path) {
    const Bytes head = content_head(context, path);
    if (!program_desc_is_recognized(head) && !content_is_json(head)) {
        const char *mistake = content_is_tensor(head)
                                  ? "a weights file; give the program beside it, or its directory"
                                  : content_mistake(head);
        context_fail(context, "'%s' is not a Paddle program: it is %s", path,
                     mistake ? mistake
                             : "neither a ProgramDesc nor PIR JSON; give the __model__, .pdmodel "
                               "or .json file that Paddle exported, unencrypted");
    }
    struct stat status;
    if (stat(path, &status) == 0 && status.st_size > INT32_MAX) {
        context_fail(context,
                     "'%s' is too large to be a program: it has %jd bytes, and the limit is 2 GiB; "
                     "save the model again, with its weights in their own file",
                     path, (intmax_t)status.st_size);
    }
}

/* layers.auc leaves room for a count of steps, which an op without a window then drops. */
static void note_first_lengths(const SourceBlock *block) {
    static const char *const slots[] = {"StatPos", "StatNeg"};
    EACH(i, block->ops) {
        const SourceOp *op = block->ops.items[i];
        for (size_t k = 0; string_equals(op->type, "auc") && k < COUNT_OF(slots); k++) {
            const Strings names = source_slot(&op->inputs, slots[k]);
            SourceVariable *counts =
                names.count == 1 ? source_find_variable(block, names.items[0]) : NULL;
            if (counts && counts->shape.count == 2 && counts->shape.items[0] == 1 &&
                counts->shape.items[1] > 0 && counts->shape.items[1] < INT64_MAX) {
                counts->first_length = counts->shape.items[1] + 1;
            }
        }
    }
}

SourceProgram *source_read(Context *context, const char *path) {
    SourceProgram *program = NEW(context, SourceProgram);
    program->path = find_program(context, string_copy(context, path, strlen(path)));
    check_is_program(context, program->path);
    const Bytes contents = file_read(context, program->path);
    const char *outer_place = context_set_place(context, program->path);
    if (program_desc_is_recognized(contents)) {
        program_desc_read(context, contents, program);
    } else {
        pir_read(context, contents, program);
    }
    EACH(i, program->blocks) {
        note_first_lengths(program->blocks.items[i]);
    }
    context_set_place(context, outer_place);
    return program;
}
