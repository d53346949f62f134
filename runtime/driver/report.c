/* What a built program prints about its runs.
 *
 * SPDX-License-Identifier: 0BSD */
#include "runtime/driver/report.h"

#include "runtime/core/describe.h"
#include "runtime/driver/npy.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { VALUES_SHOWN = 8 };

static bool is_floating(const pdrt_tensor *tensor) {
    return tensor->element == PDRT_FLOAT32 || tensor->element == PDRT_FLOAT64;
}

static int64_t integer_at(const pdrt_tensor *tensor, int64_t index) {
    switch (tensor->element) {
    case PDRT_INT8:
        return ((const int8_t *)tensor->data)[index];
    case PDRT_INT16:
        return ((const int16_t *)tensor->data)[index];
    case PDRT_INT32:
        return ((const int32_t *)tensor->data)[index];
    case PDRT_INT64:
        return ((const int64_t *)tensor->data)[index];
    default:
        return ((const uint8_t *)tensor->data)[index];
    }
}

static double number_at(const pdrt_tensor *tensor, int64_t index) {
    switch (tensor->element) {
    case PDRT_FLOAT32:
        return ((const float *)tensor->data)[index];
    case PDRT_FLOAT64:
        return ((const double *)tensor->data)[index];
    default:
        return (double)integer_at(tensor, index);
    }
}

static bool is_less(const pdrt_tensor *tensor, int64_t left, int64_t right) {
    return is_floating(tensor) ? number_at(tensor, left) < number_at(tensor, right)
                               : integer_at(tensor, left) < integer_at(tensor, right);
}

static void print_value(const char *before, const pdrt_tensor *tensor, int64_t index) {
    if (is_floating(tensor)) {
        printf("%s%.6g", before, number_at(tensor, index));
    } else {
        printf("%s%" PRId64, before, integer_at(tensor, index));
    }
}

static void print_values(const pdrt_tensor *tensor) {
    const int64_t count = pdrt_tensor_elements(tensor);
    for (int64_t index = 0; index < count && index < VALUES_SHOWN; index++) {
        print_value(" ", tensor, index);
    }
    printf("%s\n", count > VALUES_SHOWN ? " ..." : "");
}

static void print_statistics(const pdrt_tensor *tensor, int64_t count) {
    int64_t least = -1;
    int64_t greatest = -1;
    int64_t numbers = 0;
    double sum = 0;
    for (int64_t index = 0; index < count; index++) {
        const double value = number_at(tensor, index);
        if (!isnan(value)) {
            least = least < 0 || is_less(tensor, index, least) ? index : least;
            greatest = greatest < 0 || is_less(tensor, greatest, index) ? index : greatest;
            sum += value;
            numbers++;
        }
    }
    if (numbers > 0) {
        print_value(", min ", tensor, least);
        print_value(", max ", tensor, greatest);
        printf(" at %" PRId64 ", mean %.6g", greatest, sum / (double)numbers);
    }
    if (numbers < count) {
        printf(", %" PRId64 " NaN", count - numbers);
    }
}

void pdrt_report_name(const char *name) {
    for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
        printf(*at < ' ' || *at == 0x7f ? "\\x%02x" : "%c", *at);
    }
}

void pdrt_report_tensor(const char *name, const pdrt_tensor *tensor) {
    const int64_t count = pdrt_tensor_elements(tensor);
    pdrt_report_name(name);
    printf(": %s[", pdrt_element_name(tensor->element));
    for (int axis = 0; axis < tensor->rank; axis++) {
        printf("%s%" PRId64, axis > 0 ? "," : "", tensor->shape[axis]);
    }
    printf("]");
    if (count > 1) {
        print_statistics(tensor, count);
    }
    printf("\n");
    if (count > 0) {
        printf("  values:");
        print_values(tensor);
    }
    for (int level = 0; level < tensor->lod_levels; level++) {
        const pdrt_offsets offsets = tensor->lod[level];
        printf("  lod%d:", level);
        print_values(&(pdrt_tensor){
            .data = offsets.values, .element = PDRT_INT64, .rank = 1, .shape = {offsets.count}});
    }
}

static void write_json_string(FILE *stream, const char *text) {
    fputc('"', stream);
    for (; *text; text++) {
        const bool is_special = (unsigned char)*text < ' ' || *text == '"' || *text == '\\';
        fprintf(stream, is_special ? "\\u%04x" : "%c", (unsigned char)*text);
    }
    fputc('"', stream);
}

static void write_json_number(FILE *stream, const pdrt_tensor *tensor, int64_t index) {
    if (!is_floating(tensor)) {
        fprintf(stream, "%" PRId64, integer_at(tensor, index));
    } else if (isfinite(number_at(tensor, index))) {
        fprintf(stream, "%.*g", tensor->element == PDRT_FLOAT32 ? 9 : 17, number_at(tensor, index));
    } else {
        fputs("null", stream);
    }
}

void pdrt_report_step(FILE *stream, int64_t step, const pdrt_signature *signature,
                      const pdrt_tensor *outputs) {
    fprintf(stream, "{\"step\": %" PRId64, step);
    for (int output = 0; output < signature->output_count; output++) {
        const int64_t count = pdrt_tensor_elements(&outputs[output]);
        fputs(", ", stream);
        write_json_string(stream, signature->outputs[output].name);
        fputs(count == 1 ? ": " : ": [", stream);
        for (int64_t index = 0; index < count; index++) {
            fputs(index > 0 ? ", " : "", stream);
            write_json_number(stream, &outputs[output], index);
        }
        fputs(count == 1 ? "" : "]", stream);
    }
    fputs("}\n", stream);
}

/* Sums over runs, as doubles, since the counts of many steps may add up past an integer. */
typedef struct profile_row {
    double calls;
    double nanoseconds;
    double operations;
    double bytes;
} profile_row;

static void print_row(const char *label, profile_row row, double total_nanoseconds, int runs) {
    const double nanoseconds = row.nanoseconds > 0 ? row.nanoseconds : INFINITY;
    printf("%11.4f %5.1f%% %8.1f %12.0f %7.1f %7.6g  ", row.nanoseconds / runs / 1e6,
           total_nanoseconds > 0 ? 100 * row.nanoseconds / total_nanoseconds : 0,
           row.operations / nanoseconds, row.bytes / runs, row.bytes / nanoseconds,
           row.calls / runs);
    pdrt_report_name(label);
    printf("\n");
}

static void accumulate(profile_row *row, const pdrt_step_profile *step) {
    row->calls += (double)step->calls;
    row->nanoseconds += (double)step->nanoseconds;
    row->operations += (double)step->operations;
    row->bytes += (double)step->bytes;
}

void pdrt_report_profile(const pdrt_step_profile *steps, int count, int runs) {
    profile_row total = {0};
    for (int index = 0; index < count; index++) {
        accumulate(&total, &steps[index]);
    }
    printf("%11s %6s %8s %12s %7s %7s  %s\n", "time (ms)", "share", "GFLOP/s", "bytes", "GB/s",
           "calls", "step");
    for (int index = 0; index < count; index++) {
        profile_row row = {0};
        accumulate(&row, &steps[index]);
        if (row.calls > 0) {
            print_row(steps[index].label, row, total.nanoseconds, runs);
        }
    }
    print_row("total", total, total.nanoseconds, runs);
}

static int compare_times(const void *left, const void *right) {
    const int64_t first = *(const int64_t *)left;
    const int64_t second = *(const int64_t *)right;
    return (first > second) - (first < second);
}

void pdrt_report_times(int64_t *nanoseconds, int runs, int threads) {
    const int64_t first = nanoseconds[0];
    qsort(nanoseconds, (size_t)runs, sizeof *nanoseconds, compare_times);
    const int64_t middle_pair = nanoseconds[(runs - 1) / 2] + nanoseconds[runs / 2];
    printf("{\"median_ms\": %.6f, \"min_ms\": %.6f, \"first_ms\": %.6f, \"runs\": %d, "
           "\"threads\": %d}\n",
           (double)middle_pair / 2e6, (double)nanoseconds[0] / 1e6, (double)first / 1e6, runs,
           threads);
}
