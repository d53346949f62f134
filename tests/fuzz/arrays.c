/* NumPy's files. */
#include "tests/fuzz/fuzz.h"

#include "runtime/driver/npz.h"
#include "support/element.h"

static void check(bool is_read, pdrt_tensor *tensor, const pdrt_error *error) {
    if (!is_read) {
        PROMISE(error->message[0]);
        return;
    }
    PROMISE(tensor->rank >= 0 && tensor->rank <= PDRT_MAX_RANK);
    fuzz_touch(tensor->data,
               (size_t)pdrt_tensor_elements(tensor) * element_size((Element)tensor->element));
    pdrt_tensor_free(tensor);
}

static void test_npy(Context *context, Bytes input) {
    pdrt_tensor tensor = {0};
    pdrt_error error = {0};
    check(pdrt_npy_read(fuzz_file(context, "array.npy", input), &tensor, &error), &tensor, &error);
}

static void test_npz(Context *context, Bytes input) {
    pdrt_npz *archive = NULL;
    pdrt_error error = {0};
    if (!pdrt_npz_open(fuzz_file(context, "arrays.npz", input), &archive, &error)) {
        context_fail(context, "%s", error.message);
    }
    for (int i = 0; i < pdrt_npz_count(archive); i++) {
        pdrt_tensor tensor = {0};
        PROMISE(pdrt_npz_find(archive, pdrt_npz_name(archive, i)) >= i);
        check(pdrt_npz_read(archive, i, &tensor, &error), &tensor, &error);
    }
    pdrt_npz_close(archive);
}

const FuzzTarget target_npy = {"npy", test_npy, NULL, NULL};
const FuzzTarget target_npz = {"npz", test_npz, NULL, NULL};
