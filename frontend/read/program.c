/* Holds a program file to the limits, and hands it to the reader of its format. */
#include "frontend/source.h"

#include <string.h>
#include <sys/stat.h>

#include "frontend/read/census.h"
#include "frontend/read/content.h"
#include "frontend/read/locate.h"
#include "frontend/read/pir.h"
#include "frontend/read/program_desc.h"
#include "support/text.h"

enum { MOST_PROGRAM_MIB = 512, MOST_OPS = 500000 };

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
    if (stat(path, &status) == 0 && status.st_size > (intmax_t)MOST_PROGRAM_MIB << 20) {
        context_fail(context,
                     "'%s' is too large to be a program: it has %jd bytes, and the limit is %d "
                     "MiB; save the model again, with its weights in their own file",
                     path, (intmax_t)status.st_size, MOST_PROGRAM_MIB);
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
    program->path = locate_program(context, string_copy(context, path, strlen(path)));
    check_is_program(context, program->path);
    const Bytes contents = content_without_mark(file_read(context, program->path));
    const char *outer_place = context_set_place(context, program->path);
    const bool is_pir = !program_desc_is_recognized(contents);
    const size_t ops = (is_pir ? census_of_pir : census_of_program_desc)(contents);
    if (ops > MOST_OPS) {
        context_fail(context,
                     "the program has %zu ops, and the limit is %d; export it in parts, or with "
                     "its loops not unrolled",
                     ops, MOST_OPS);
    }
    (is_pir ? pir_read : program_desc_read)(context, contents, program);
    EACH(i, program->blocks) {
        note_first_lengths(program->blocks.items[i]);
    }
    context_set_place(context, outer_place);
    return program;
}
