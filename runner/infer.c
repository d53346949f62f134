/* A runner of the class `infer`. */
#include <stdlib.h>
#include <string.h>

#include "runner/job.h"
#include "runner/sweep.h"

/* Runs of digits compare as numbers, so that epoch 10 comes after epoch 9. */
static int compare_naturally(const void *left_item, const void *right_item) {
    const char *left = *(const char *const *)left_item;
    const char *right = *(const char *const *)right_item;
    for (;; left++, right++) {
        const size_t left_digits = strspn(left, "0123456789");
        const size_t right_digits = strspn(right, "0123456789");
        if (left_digits != right_digits) {
            return left_digits < right_digits ? -1 : 1;
        }
        if (*left != *right || !*left) {
            return (unsigned char)*left - (unsigned char)*right;
        }
    }
}

/* Variables whose names have slashes make folders inside a model. */
static bool is_one_model(Context *context, const char *path) {
    return !path_is_directory(path) || path_is_file(path_join(context, path, "__checkpoint__")) ||
           path_is_file(path_join(context, path, "__model__"));
}

Strings job_list_evaluated(Context *context, const Runner *runner) {
    const char *path = runner->init_model_path;
    const Strings names =
        path && !is_one_model(context, path) ? directory_list(context, path) : (Strings){0};
    Strings folders = {0};
    EACH(i, names) {
        const char *folder = path_join(context, path, names.items[i]);
        if (names.items[i][0] != '.' && path_is_directory(folder)) {
            PUSH(context, &folders, folder);
        }
    }
    if (folders.count == 0) {
        PUSH(context, &folders, path);
    }
    qsort((void *)folders.items, (size_t)folders.count, sizeof *folders.items, compare_naturally);
    return folders;
}

void job_infer(Context *context, Job *job, const Runner *runner, Network *network,
               const char *folder) {
    Sweep sweep = {.job = job, .runner = runner, .network = network};
    sweep.evaluated = !folder                                          ? network->phase->model
                      : string_equals(folder, runner->init_model_path) ? folder
                                                                       : path_name(folder);
    if (folder) {
        journal_print(&job->journal, "load persistables from %s", folder);
    }
    sweep_run(context, &sweep);
}
