/* Tells programs by name and by content, and explains a directory that has none. */
#include "frontend/read/locate.h"

#include <string.h>
#include <unistd.h>

#include "frontend/read/content.h"
#include "frontend/read/program_desc.h"
#include "support/text.h"

enum { MOST_SEARCHED_DIRECTORIES = 200, MOST_SHOWN = 20 };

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

static const char *list_quoted(Context *context, Strings paths) {
    Text text = {.context = context};
    for (int index = 0; index < paths.count && index < MOST_SHOWN; index++) {
        text_printf(&text, "%s'%s'", index ? ", " : "", paths.items[index]);
    }
    text_append(&text, paths.count > MOST_SHOWN ? ", ..." : "");
    return text_string(&text);
}

static _Noreturn void fail_as_ambiguous(Context *context, const char *path, Strings programs) {
    context_fail(context, "'%s' could mean any of %d programs: %s; give the path of the one to use",
                 path, programs.count, list_quoted(context, programs));
}

/* Breadth first, so that the nearest are found even in a large tree. */
static Strings find_nested(Context *context, const char *root) {
    Strings directories = {0};
    Strings programs = {0};
    PUSH(context, &directories, root);
    for (int next = 0; next < directories.count && next < MOST_SEARCHED_DIRECTORIES; next++) {
        const Strings paths = list_paths(context, directories.items[next]);
        EACH(index, paths) {
            const char *path = paths.items[index];
            if (path_name(path)[0] == '.' || access(path, R_OK) != 0) {
                continue;
            }
            if (path_is_directory(path)) {
                PUSH(context, &directories, path);
            } else if (path_is_file(path) && is_named_as_program(context, path)) {
                PUSH(context, &programs, path);
            }
        }
    }
    return programs;
}

/* What the files of a directory without a program suggest. */
static const char *advise(Context *context, Strings paths) {
    const char *advice = NULL;
    EACH(index, paths) {
        const char *path = paths.items[index];
        if (string_ends_with(path, ".pdparams")) {
            return "a .pdparams checkpoint has weights only, so " EXPORT_ADVICE;
        }
        if (string_ends_with(path, ".pdiparams")) {
            return string_printf(context, "'%s' has weights only, so copy the program too", path);
        }
        const Bytes head = !advice && path_is_file(path) ? content_head(context, path) : (Bytes){0};
        const char *mistake = head.size > 0 ? content_mistake(head) : NULL;
        advice = mistake ? string_printf(context, "'%s' is %s", path, mistake) : advice;
    }
    return advice ? advice : "give the directory that the model was exported to";
}

static _Noreturn void fail_without_program(Context *context, const char *path) {
    if (!path_is_directory(path)) {
        context_fail(context,
                     "no model at '%s': expected a directory, a program file, or the prefix of a "
                     ".pdmodel or .json file; check the path",
                     path);
    }
    const Strings nested = find_nested(context, path);
    if (nested.count > 0) {
        context_fail(context, "no program in '%s' itself, but below it: %s; give %s", path,
                     list_quoted(context, nested),
                     nested.count > 1 ? "the path of the one to use" : "that path");
    }
    context_fail(context,
                 "no program in '%s': expected __model__, NAME.pdmodel or NAME.json there; %s",
                 path, advise(context, list_paths(context, path)));
}

const char *locate_program(Context *context, const char *path) {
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
