/* Reads .npz files with the runtime's reader. */
#include "cli/arrays.h"

#include <inttypes.h>

#include "runtime/driver/npz.h"
#include "support/text.h"

static void close_archive(void *archive) {
    pdrt_npz_close(archive);
}

static void free_tensor(void *tensor) {
    pdrt_tensor_free(tensor);
}

Arrays arrays_read(Context *context, const char *path) {
    pdrt_error error = {0};
    pdrt_npz *archive = NULL;
    if (!pdrt_npz_open(path, &archive, &error)) {
        context_fail(context, "%s", error.message);
    }
    context_defer(context, close_archive, archive);
    Arrays arrays = {0};
    for (int i = 0; i < pdrt_npz_count(archive); i++) {
        pdrt_tensor *tensor = NEW(context, pdrt_tensor);
        context_defer(context, free_tensor, tensor);
        if (!pdrt_npz_read(archive, i, tensor, &error)) {
            context_fail(context, "%s", error.message);
        }
        const Element element = (Element)tensor->element; /* the two enums agree */
        Text type = {.context = context};
        text_printf(&type, "%s[", element_long_name(element));
        for (int axis = 0; axis < tensor->rank; axis++) {
            text_printf(&type, "%s%" PRId64, axis > 0 ? "," : "", tensor->shape[axis]);
        }
        text_append(&type, "]");
        PUSH(context, &arrays,
             (Array){pdrt_npz_name(archive, i), element, text_string(&type),
                     pdrt_tensor_elements(tensor), tensor->data, tensor});
    }
    return arrays;
}

const Array *arrays_find(Arrays arrays, const char *name) {
    EACH(i, arrays) {
        if (string_equals(arrays.items[i].name, name)) {
            return &arrays.items[i];
        }
    }
    return NULL;
}
