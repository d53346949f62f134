/* Calls the model of LOOKUP in cuda_test.py with a stream and device memory of its own. It prints
 * each expectation that fails. */
#include "model.h"

#include <cuda_runtime.h>
#include <stdio.h>
#include <string.h>

#define EXPECT(condition)                                                                          \
    ((condition) ? (void)0 : (void)(failures++, printf("line %d: %s\n", __LINE__, #condition)))

enum { WIDTH = 4, MOST_ROWS = 5000 };

static int failures;
static model_context *context;
static model_outputs outputs;
static model_error error;
static float on_host[MOST_ROWS * WIDTH];

static model_status run(const void *x, int64_t rows) {
    model_inputs inputs = {};
    inputs.x = {x, MODEL_FLOAT32, 2, {rows, WIDTH}, 0, {}};
    return model_run(context, &inputs, &outputs, &error);
}

static const float *filled(float value) {
    for (float &element : on_host) {
        element = value;
    }
    return on_host;
}

static bool is_on_device(const model_tensor &tensor) {
    cudaPointerAttributes attributes;
    return cudaPointerGetAttributes(&attributes, tensor.data) == cudaSuccess &&
           attributes.type == cudaMemoryTypeDevice;
}

static bool y_is(float value, int64_t rows) {
    const float *y = (const float *)outputs.y.data;
    if (is_on_device(outputs.y)) {
        EXPECT(cudaMemcpy(on_host, y, rows * WIDTH * sizeof *y, cudaMemcpyDeviceToHost) == 0);
        y = on_host;
    }
    bool is_right = outputs.y.shape[0] == rows;
    for (int64_t index = 0; is_right && index < rows * WIDTH; index++) {
        is_right = y[index] == value;
    }
    return is_right;
}

/* Graphs must follow new values, new sizes and an arena that has moved. */
static void change_sizes(void) {
    const int sizes[] = {3, 3, 3, 3, 0, 0, 3, MOST_ROWS, MOST_ROWS, MOST_ROWS, 3, 3, 3};
    int turn = 0;
    for (const int rows : sizes) {
        const float value = (float)(turn++ % 4);
        EXPECT(run(filled(value), rows) == MODEL_OK && y_is(value + 1, rows));
    }
}

static void fail_and_go_on(void) {
    for (int turn = 0; turn < 3; turn++) {
        EXPECT(run(filled(1e6F), 3) == MODEL_BAD_INPUT);
        EXPECT(strstr(error.message, "the id 1000000 is not in [0, 10)"));
        EXPECT(run(filled(2), 3) == MODEL_OK && y_is(3, 3));
    }
}

static void stay_on_device(void) {
    cudaStream_t stream = NULL;
    void *x = NULL;
    EXPECT(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
    EXPECT(cudaMalloc(&x, sizeof on_host) == cudaSuccess);
    model_cuda_options options = {stream, 1, 0};
    EXPECT(model_cuda_configure(context, &options, &error) == MODEL_OK);

    /* The run must wait for this copy, which is only queued. */
    EXPECT(cudaMemcpyAsync(x, filled(1), sizeof on_host, cudaMemcpyHostToDevice, stream) == 0);
    EXPECT(run(x, 100) == MODEL_OK && is_on_device(outputs.y) && y_is(2, 100));
    for (int value = 3; value < 8; value++) {
        EXPECT(run(outputs.y.data, 100) == MODEL_OK && y_is((float)value, 100));
    }

    options = {NULL, 0, 1};
    EXPECT(model_cuda_configure(context, &options, &error) == MODEL_OK);
    EXPECT(cudaStreamDestroy(stream) == cudaSuccess);
    EXPECT(run(x, 100) == MODEL_OK && !is_on_device(outputs.y) && y_is(2, 100));
    EXPECT(cudaFree(x) == cudaSuccess);
}

int main(void) {
    model_model *model = NULL;
    if (model_model_open_embedded(&model, &error) != MODEL_OK ||
        model_context_create(model, NULL, &context, &error) != MODEL_OK) {
        puts(error.message);
        return 1;
    }
    change_sizes();
    fail_and_go_on();
    stay_on_device();
    model_context_destroy(context);
    model_model_close(model);
    return failures > 0;
}
