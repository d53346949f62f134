/* Cuts a file of samples into the batches that a model takes, and runs a program on each. */
#include "cli/samples.h"

#include <inttypes.h>
#include <string.h>

#include "cli/arrays.h"
#include "cli/model.h"
#include "cli/process.h"
#include "cli/toolchain.h"
#include "runtime/driver/npz_writer.h"
#include "support/text.h"

static bool allows(const Dim *dim, int64_t extent) {
    return extent >= dim->least && extent <= dim->most;
}

/* An array with one more axis than its input holds a whole input in each row. */
static bool is_stack_of_inputs(const pdrt_tensor *array, const Port *port) {
    return array->rank == port->value->shape.rank + 1;
}

static pdrt_tensor find_array(const Module *module, const char *path, Arrays arrays,
                              const Port *port) {
    const Array *array = arrays_find_as(arrays, port->name, port->value->element);
    if (!array) {
        module_fail(module, "'%s' has no samples for the input '%s'", path, port->name);
    }
    pdrt_tensor *tensor = COPY_ARRAY(module->context, pdrt_tensor, array->tensor, 1);
    if (tensor->rank == 0) { /* one sample of a scalar */
        tensor->shape[tensor->rank++] = 1;
    }
    const Shape shape = port->value->shape;
    const int added = is_stack_of_inputs(tensor, port);
    bool fits = array->element == port->value->element && tensor->rank == shape.rank + added;
    for (int axis = 1; fits && axis < tensor->rank; axis++) {
        fits = allows(shape.dims[axis - added], tensor->shape[axis]);
    }
    if (!fits) {
        module_fail(module, "'%s' gives '%s' as %s; expected samples of %s%s, stacked along axis 0",
                    path, port->name, array->type, element_long_name(port->value->element),
                    shape_string((Module *)module, shape));
    }
    if (tensor->shape[0] == 0) {
        module_fail(module, "'%s' has no samples for the input '%s'", path, port->name);
    }
    return *tensor;
}

Samples samples_read(const Module *module, const char *path) {
    Context *context = module->context;
    const Ports inputs = module->inputs;
    const Arrays arrays = arrays_read(context, path);
    Samples samples = {.path = path, .count = 1, .runs = 1};
    bool has_sequences = false;
    EACH(k, inputs) {
        has_sequences |=
            inputs.items[k].lod_levels > 0 &&
            arrays_find(arrays, string_printf(context, "%s.lod0", inputs.items[k].name));
    }
    if (has_sequences || inputs.count == 0) {
        return samples;
    }
    samples.arrays = NEW_ARRAY(context, pdrt_tensor, inputs.count);
    samples.rows = NEW_ARRAY(context, int64_t, inputs.count);
    int64_t batch = 1;
    EACH(k, inputs) {
        const pdrt_tensor *array = &samples.arrays[k];
        samples.arrays[k] = find_array(module, path, arrays, &inputs.items[k]);
        samples.count = array->shape[0] > samples.count ? array->shape[0] : samples.count;
        const Shape shape = inputs.items[k].value->shape;
        if (!is_stack_of_inputs(array, &inputs.items[k]) && shape.dims[0]->least > batch) {
            batch = shape.dims[0]->least;
        }
    }
    EACH(k, inputs) {
        const pdrt_tensor *array = &samples.arrays[k];
        const Dim *first = inputs.items[k].value->shape.dims[0];
        samples.rows[k] = is_stack_of_inputs(array, &inputs.items[k])       ? 1
                          : allows(first, batch) && !dim_is_constant(first) ? batch
                          : first->least > 0                                ? first->least
                                                                            : 1;
        const int64_t runs = (array->shape[0] + samples.rows[k] - 1) / samples.rows[k];
        samples.runs = runs > samples.runs ? runs : samples.runs;
    }
    return samples;
}

/* A batch that the samples do not fill goes on with the first of them. */
static pdrt_tensor cut_batch(Context *context, pdrt_tensor array, const Port *port, int64_t rows,
                             int64_t run) {
    size_t row_bytes = element_size(port->value->element);
    for (int axis = 1; axis < array.rank; axis++) {
        row_bytes *= (size_t)array.shape[axis];
    }
    char *data = context_allocate(context, (size_t)rows, row_bytes);
    for (int64_t row = 0; row < rows && row_bytes > 0; row++) {
        const size_t place = (size_t)((run * rows + row) % array.shape[0]);
        memcpy(data + (size_t)row * row_bytes, (const char *)array.data + place * row_bytes,
               row_bytes);
    }
    array.data = data;
    array.shape[0] = rows;
    if (is_stack_of_inputs(&array, port)) {
        array.rank--;
        memmove(array.shape, array.shape + 1, (size_t)array.rank * sizeof *array.shape);
    }
    return array;
}

/* An input that takes sequences, and has no offsets in the file, gets one for each row. */
static void add_offsets(Context *context, pdrt_tensor *tensor, const Port *port) {
    int64_t *offsets = NEW_ARRAY(context, int64_t, tensor->shape[0] + 1);
    for (int64_t row = 0; row <= tensor->shape[0]; row++) {
        offsets[row] = row;
    }
    tensor->lod_levels = port->lod_levels;
    for (int level = 0; level < port->lod_levels; level++) {
        tensor->lod[level] = (pdrt_offsets){offsets, tensor->shape[0] + 1};
    }
}

static void write_batch(const Samples *samples, const Module *module, int64_t run,
                        const char *path) {
    Context *context = module->context;
    const Ports inputs = module->inputs;
    pdrt_port *ports = NEW_ARRAY(context, pdrt_port, inputs.count);
    pdrt_tensor *tensors = NEW_ARRAY(context, pdrt_tensor, inputs.count);
    EACH(k, inputs) {
        ports[k].name = inputs.items[k].name;
        tensors[k] =
            cut_batch(context, samples->arrays[k], &inputs.items[k], samples->rows[k], run);
        if (inputs.items[k].lod_levels > 0) {
            add_offsets(context, &tensors[k], &inputs.items[k]);
        }
    }
    pdrt_error error = {0};
    if (!pdrt_npz_write(path, inputs.count, ports, tensors, &error)) {
        context_fail(context, "%s", error.message);
    }
}

static Strings build_program(const Toolchain *toolchain, Module *module) {
    Context *context = module->context;
    const Options options = {.level = 2, .name = "model"};
    const Package *package = model_finish(module, &options, toolchain->isa, true);
    const char *weights = path_join(context, toolchain->scratch, package->weights_name);
    file_write(context, weights, package->weights.data, package->weights.size);
    Strings command = {0};
    PUSH(context, &command, toolchain_build_cached(toolchain, package));
    PUSH(context, &command, "--weights");
    PUSH(context, &command, weights);
    return command;
}

void samples_run(const Samples *samples, Module *module, int64_t most_runs, SampleVisitor *visit,
                 void *state) {
    Context *context = module->context;
    const Toolchain toolchain = toolchain_for_host(context);
    const char *input =
        samples->arrays ? path_join(context, toolchain.scratch, "batch.npz") : samples->path;
    const char *output = path_join(context, toolchain.scratch, "measures.npz");
    Strings command = build_program(&toolchain, module);
    PUSH(context, &command, "--input");
    PUSH(context, &command, input);
    PUSH(context, &command, "--output");
    PUSH(context, &command, output);
    int64_t elements = 0;
    EACH(k, module->outputs) {
        elements += value_count(module->outputs.items[k].value)->constant;
    }
    double *outputs = NEW_ARRAY(context, double, elements);
    const int64_t runs = samples->runs < most_runs ? samples->runs : most_runs;
    for (int64_t turn = 0; turn < runs; turn++) {
        const int64_t run = turn * samples->runs / runs;
        if (samples->arrays) {
            write_batch(samples, module, run, input);
        }
        if (process_run(context, command) != EXIT_DONE) {
            context_fail(context, "the model failed on batch %" PRId64 " of the samples in '%s'",
                         run, samples->path);
        }
        const Arrays arrays = arrays_read(context, output);
        double *next = outputs;
        EACH(k, arrays) {
            for (int64_t i = 0; i < value_count(module->outputs.items[k].value)->constant; i++) {
                *next++ = element_read(arrays.items[k].element, arrays.items[k].data, i).real;
            }
        }
        visit(outputs, state);
    }
}
