/* The stand-in context and the test data of the kernel tests. */
#define _DEFAULT_SOURCE /* NOLINT(bugprone-reserved-identifier): for MAP_ANONYMOUS */
#include "tests/kernels/harness.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct pdrt_context {
    int workers;
};

static struct {
    int64_t seed;
    uint64_t random;
    pdrt_context context;
    struct {
        char *start;
        size_t bytes;
    } mappings[64];
    int mapping_count;
} trial;

int64_t between(int64_t least, int64_t most) {
    trial.random = trial.random * 6364136223846793005u + 1442695040888963407u;
    return least + (int64_t)(trial.random >> 33) % (most - least + 1);
}

pdrt_context *start_trial(int64_t seed) {
    while (trial.mapping_count > 0) {
        trial.mapping_count--;
        munmap(trial.mappings[trial.mapping_count].start,
               trial.mappings[trial.mapping_count].bytes);
    }
    trial.seed = seed;
    trial.random = (uint64_t)seed * 0x9e3779b97f4a7c15u;
    trial.context.workers = (int)ONE_OF(1, 1, 2, 2, 3, 5);
    return &trial.context;
}

float *blank_floats(int64_t count) {
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    const size_t bytes = (size_t)count * sizeof(float);
    const size_t usable = (bytes + page - 1) / page * page;
    char *start = mmap(NULL, usable + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(start != MAP_FAILED && trial.mapping_count < COUNT(trial.mappings));
    trial.mappings[trial.mapping_count].start = start;
    trial.mappings[trial.mapping_count++].bytes = usable + 2 * page;
    assert_true(usable == 0 || mprotect(start + page, usable, PROT_READ | PROT_WRITE) == 0);
    memset(start + page, 0xff, usable);
    return (float *)(void *)(start + page + (between(0, 3) == 0 ? 0 : usable - bytes));
}

float *random_floats(int64_t count) {
    float *values = blank_floats(count);
    for (int64_t i = 0; i < count; i++) {
        values[i] = (float)between(-1000000, 1000000) * 1e-6f;
    }
    return values;
}

int pdrt_workers(const pdrt_context *context) {
    return context->workers;
}

pdrt_status pdrt_fail(pdrt_context *context, pdrt_status status, const char *message,
                      const int64_t *values) {
    (void)context, (void)message, (void)values;
    return status;
}

void pdrt_account(pdrt_context *context, int64_t operations, int64_t bytes) {
    (void)context;
    assert_true(operations >= 0 && bytes >= 0);
}

void pdrt_parallel(pdrt_context *context, int64_t count, int64_t cost,
                   pdrt_range_function *function, const void *arguments) {
    assert_true(cost >= 0);
    for (int64_t end = count; end > 0;) {
        const int64_t begin =
            context->workers == 1 ? 0 : between(end / 2, end - 1) * (between(0, 4) > 0);
        function(arguments, begin, end, (int)between(0, context->workers - 1));
        end = begin;
    }
}

pdrt_status pdrt_workspace(pdrt_context *context, int64_t bytes, void **memory) {
    (void)context;
    if (bytes > INT32_MAX) {
        return PDRT_OUT_OF_MEMORY;
    }
    *memory = blank_floats((bytes + 63) / 64 * 16);
    return PDRT_OK;
}

float *pack_panels(const float *matrices, int64_t groups, int64_t rows, int64_t columns) {
    float *panels = blank_floats(groups * rows * ((columns + 15) / 16 * 16));
    float *next = panels;
    for (int64_t group = 0; group < groups; group++) {
        for (int64_t first = 0; first < columns; first += 16) {
            for (int64_t row = 0; row < rows; row++) {
                for (int64_t i = first; i < first + 16; i++) {
                    *next++ = i < columns ? matrices[(group * rows + row) * columns + i] : 0.0f;
                }
            }
        }
    }
    return panels;
}

static void mark_tile(const void *arguments, float *tile, int64_t stride, int64_t row, int64_t rows,
                      int64_t column, int64_t columns) {
    assert_ptr_equal(arguments, &trial);
    for (int64_t r = 0; r < rows; r++) {
        for (int64_t c = 0; c < columns; c++) {
            float *element = &tile[r * stride + c];
            *element = (float)(((row + r) * 3 + column + c) % 11) * 0.1f - *element;
        }
    }
}

pdrt_epilogue random_epilogue(int64_t rows, int64_t columns) {
    pdrt_epilogue epilogue = {.arguments = &trial};
    epilogue.bias = between(0, 1) ? random_floats(columns) : NULL;
    epilogue.residual = between(0, 1) ? random_floats(rows * columns) : NULL;
    epilogue.low = between(0, 2) ? -INFINITY : -1.0f;
    epilogue.high = between(0, 2) ? INFINITY : 1.5f;
    epilogue.hard_swish = between(0, 3) == 0;
    epilogue.function = between(0, 1) ? mark_tile : NULL;
    return epilogue;
}

void apply_epilogue(const pdrt_epilogue *epilogue, float *matrix, int64_t rows, int64_t columns) {
    for (int64_t i = 0; i < rows * columns; i++) {
        float value = matrix[i];
        value += epilogue->bias ? epilogue->bias[i % columns] : 0.0f;
        value += epilogue->residual ? epilogue->residual[i] : 0.0f;
        value = value < epilogue->low ? epilogue->low : value;
        value = value > epilogue->high ? epilogue->high : value;
        matrix[i] = epilogue->hard_swish ? value * fminf(fmaxf(value + 3, 0), 6) / 6 : value;
    }
    if (epilogue->function) {
        epilogue->function(epilogue->arguments, matrix, columns, 0, rows, 0, columns);
    }
}

void complete_window(pdrt_window *window) {
    for (int axis = 0; axis < 2; axis++) {
        const int64_t after = ONE_OF(window->padding[axis], window->padding[axis], 0, 1, 4);
        const int64_t room = window->padding[axis] + window->input[axis] + after -
                             (window->kernel[axis] - 1) * window->dilation[axis] - 1;
        window->output[axis] = room < 0 ? 0 : room / window->stride[axis] + 1;
    }
}

pdrt_window random_window(void) {
    pdrt_window window;
    for (int axis = 0; axis < 2; axis++) {
        window.input[axis] = between(0, axis == 0 ? 12 : 24);
        window.kernel[axis] = ONE_OF(1, 2, 3, 3, 3, 5, 5, 7);
        window.stride[axis] = ONE_OF(1, 1, 1, 2, 2, 3);
        window.dilation[axis] = ONE_OF(1, 1, 1, 1, 2, 3);
        window.padding[axis] = ONE_OF(window.kernel[axis] / 2, window.kernel[axis] / 2, 0, 0, 1, 6);
    }
    complete_window(&window);
    return window;
}

void expect_close(const float *actual, const float *expected, int64_t count, double tolerance) {
    for (int64_t i = 0; i < count; i++) {
        const bool same = actual[i] == expected[i] || (isnan(actual[i]) && isnan(expected[i]));
        if (!same && !(fabs((double)actual[i] - expected[i]) <= tolerance)) {
            fail_msg("trial %lld: element %lld of %lld is %.9g, not %.9g", (long long)trial.seed,
                     (long long)i, (long long)count, actual[i], expected[i]);
        }
    }
}

double sum_tolerance(int64_t terms) {
    return 1e-7 * (double)(terms + 20);
}
