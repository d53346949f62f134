/* Weight blobs, from a file and from memory. */
#include "tests/fuzz/fuzz.h"

#include "tests/fuzz/library.h"

static pdrt_status check_and_close(const Library *library, pdrt_status status, pdrt_model **model) {
    PROMISE((status == PDRT_OK) == (*model != NULL));
    status = status == PDRT_OK ? CALL(library, model_check)(*model, NULL) : status;
    CALL(library, model_close)(*model);
    return status;
}

static void test(Context *context, Bytes input) {
    const Library *library = library_take(context, &input);
    pdrt_model *model = NULL;
    pdrt_error error;
    const char *path = fuzz_file(context, "model.weights", input);
    const pdrt_status from_file =
        check_and_close(library, CALL(library, model_open)(path, &model, &error), &model);
    const void *copy = context_copy(context, input.data, input.size, 1);
    const pdrt_status from_memory = check_and_close(
        library, CALL(library, model_open_memory)(copy, input.size, &model, &error), &model);
    PROMISE((from_file == PDRT_OK) == (from_memory == PDRT_OK));
}

const FuzzTarget target_blob = {"blob", test, NULL, libraries_load};
