/* Reads .npz files with the runtime's reader. */
#include "cli/arrays.h"

#include <inttypes.h>

#include "cli/process.h"
#include "cli/run.h"
#include "runtime/driver/convert.h"
#include "runtime/driver/npz.h"
#include "support/file.h"
#include "support/text.h"

static void close_archive(void *archive) {
    pdrt_npz_close(archive);
}

static void free_tensor(void *tensor) {
    pdrt_tensor_free(tensor);
}

static Array array_of_tensor(Context *context, const char *name, const pdrt_tensor *tensor) {
    const Element element = (Element)tensor->element; /* the two enums agree */
    Text type = {.context = context};
    text_printf(&type, "%s[", element_long_name(element));
    for (int axis = 0; axis < tensor->rank; axis++) {
        text_printf(&type, "%s%" PRId64, axis > 0 ? "," : "", tensor->shape[axis]);
    }
    text_append(&type, "]");
    return (Array){name,         element, text_string(&type), pdrt_tensor_elements(tensor),
                   tensor->data, tensor};
}

static Arrays with_index(Arrays arrays) {
    EACH(i, arrays) {
        map_put(&arrays.by_name, arrays.items[i].name, &arrays.items[i]);
    }
    return arrays;
}

Arrays arrays_read(Context *context, const char *path) {
    pdrt_error error = {0};
    pdrt_npz *archive = NULL;
    if (!pdrt_npz_open(path, &archive, &error)) {
        context_fail(context, "%s", error.message);
    }
    context_defer(context, close_archive, archive);
    Arrays arrays = {.by_name = {.context = context}};
    for (int i = 0; i < pdrt_npz_count(archive); i++) {
        pdrt_tensor *tensor = NEW(context, pdrt_tensor);
        context_defer(context, free_tensor, tensor);
        if (!pdrt_npz_read(archive, i, tensor, &error)) {
            context_fail(context, "%s", error.message);
        }
        PUSH(context, &arrays, array_of_tensor(context, pdrt_npz_name(archive, i), tensor));
    }
    return with_index(arrays);
}

Arrays arrays_of_outputs(Context *context, const pdrt_signature *signature,
                         const pdrt_tensor *outputs) {
    Arrays arrays = {.by_name = {.context = context}};
    for (int i = 0; i < signature->output_count; i++) {
        PUSH(context, &arrays, array_of_tensor(context, signature->outputs[i].name, &outputs[i]));
    }
    return with_index(arrays);
}

int arrays_from_run(Context *context, const Options *options, Arrays *outputs) {
    const char *path = path_join(context, process_scratch_directory(context), "outputs.npz");
    Strings arguments = {0};
    EACH(i, options->program_arguments) {
        PUSH(context, &arguments, options->program_arguments.items[i]);
    }
    PUSH(context, &arguments, "--output");
    PUSH(context, &arguments, path);
    const int status = run_model(context, options, arguments);
    if (status == EXIT_DONE) {
        *outputs = arrays_read(context, path);
    }
    return status;
}

const Array *arrays_find(Arrays arrays, const char *name) {
    return map_get(&arrays.by_name, name);
}

const Array *arrays_find_as(Arrays arrays, const char *name, Element element) {
    Array *array = map_get(&arrays.by_name, name);
    pdrt_error error = {0};
    if (array && pdrt_tensor_convert((pdrt_tensor *)array->tensor, (pdrt_element)element, &error)) {
        array->element = element;
        array->data = array->tensor->data;
    }
    return array;
}
