/* NumPy's default style has up to 8 decimals, columns that line up, lines of 75 characters, and
 * only the corners of an array of over 1000 elements. */
#include "runner/tensor_text.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/element.h"

enum { DECIMALS = 8, LINE_WIDTH = 75, MOST_ELEMENTS = 1000, CORNER = 3, WORD_BYTES = 64 };

typedef struct Style {
    Text *text;
    const pdrt_tensor *tensor;
    bool is_abridged;
    double largest; /* of the sizes that are finite and not zero */
    double smallest;
    bool has_exponent;
    int whole_width; /* all of an integer's */
    int decimals;
    int exponent_digits;
    int special_width; /* of "nan" or "-inf" */
} Style;

typedef void Visitor(Style *style, int64_t index);

/* The two enums agree. */
static Element element_of(const pdrt_tensor *tensor) {
    return (Element)tensor->element;
}

static int64_t count_from(const pdrt_tensor *tensor, int first_axis) {
    int64_t count = 1;
    for (int axis = first_axis; axis < tensor->rank; axis++) {
        count *= tensor->shape[axis];
    }
    return count;
}

int64_t tensor_count(const pdrt_tensor *tensor) {
    return count_from(tensor, 0);
}

double tensor_real(const pdrt_tensor *tensor, int64_t index) {
    const Scalar value = element_read(element_of(tensor), tensor->data, index);
    return element_is_float(element_of(tensor)) ? value.real : (double)value.integer;
}

static int larger(int left, int right) {
    return left > right ? left : right;
}

static bool is_left_out(const Style *style, int axis, int64_t position) {
    return style->is_abridged && position == CORNER && style->tensor->shape[axis] > 2L * CORNER;
}

static void visit_shown(Style *style, int axis, int64_t start, Visitor *visit) {
    const pdrt_tensor *tensor = style->tensor;
    if (axis == tensor->rank) {
        visit(style, start);
        return;
    }
    for (int64_t i = 0; i < tensor->shape[axis]; i++) {
        i = is_left_out(style, axis, i) ? tensor->shape[axis] - CORNER : i;
        visit_shown(style, axis + 1, start + i * count_from(tensor, axis + 1), visit);
    }
}

static void measure_size(Style *style, int64_t index) {
    const double size = fabs(tensor_real(style->tensor, index));
    if (isfinite(size) && size > 0) {
        style->largest = fmax(style->largest, size);
        style->smallest = fmin(style->smallest, size);
    }
}

/* With as few decimals as tell the real from its neighbours, and no more than DECIMALS. */
static int print_real(const Style *style, double real, char word[WORD_BYTES]) {
    const bool is_single = style->tensor->element == PDRT_FLOAT32;
    const char *format = style->has_exponent ? "%#.*e" : "%#.*f";
    int decimals = 0;
    for (;; decimals++) {
        snprintf(word, WORD_BYTES, format, decimals, real);
        if (decimals == DECIMALS || (is_single ? strtof(word, NULL) : strtod(word, NULL)) == real) {
            break;
        }
    }
    for (const char *point = strchr(word, '.'); decimals > 0 && point[decimals] == '0';) {
        decimals--;
    }
    snprintf(word, WORD_BYTES, format, decimals, real);
    return decimals;
}

static const char *special_name(double real) {
    return isnan(real) ? "nan" : real < 0 ? "-inf" : "inf";
}

static void measure_width(Style *style, int64_t index) {
    const Element element = element_of(style->tensor);
    const Scalar value = element_read(element, style->tensor->data, index);
    char word[WORD_BYTES];
    if (!element_is_float(element)) {
        const int width = snprintf(word, sizeof word, "%" PRId64, value.integer);
        style->whole_width = larger(style->whole_width, width);
    } else if (!isfinite(value.real)) {
        style->special_width = larger(style->special_width, (int)strlen(special_name(value.real)));
    } else {
        style->decimals = larger(style->decimals, print_real(style, value.real, word));
        style->whole_width = larger(style->whole_width, (int)strcspn(word, "."));
        const char *exponent = strchr(word, 'e');
        style->exponent_digits =
            larger(style->exponent_digits, exponent ? (int)strlen(exponent) - 2 : 0);
    }
}

static int width_after_whole(const Style *style) {
    return 1 + style->decimals + (style->has_exponent ? 2 + style->exponent_digits : 0);
}

static void print_element(const Style *style, int64_t index, char word[WORD_BYTES]) {
    const Element element = element_of(style->tensor);
    const Scalar value = element_read(element, style->tensor->data, index);
    char digits[WORD_BYTES];
    if (element == ELEMENT_BOOL) {
        snprintf(word, WORD_BYTES, "%s", value.integer ? " True" : "False");
    } else if (!element_is_float(element)) {
        snprintf(word, WORD_BYTES, "%*" PRId64, style->whole_width, value.integer);
    } else if (!isfinite(value.real)) {
        snprintf(word, WORD_BYTES, "%*s", style->whole_width + width_after_whole(style),
                 special_name(value.real));
    } else if (style->has_exponent) {
        snprintf(digits, sizeof digits, "%#.*e", style->decimals, value.real);
        char *exponent = strchr(digits, 'e');
        *exponent = '\0';
        snprintf(word, WORD_BYTES, "%*.20se%+0*ld", style->whole_width + 1 + style->decimals,
                 digits, style->exponent_digits + 1, strtol(exponent + 1, NULL, 10));
    } else {
        const int decimals = print_real(style, value.real, digits);
        snprintf(word, WORD_BYTES, "%*.20s%*s", style->whole_width + 1 + decimals, digits,
                 style->decimals - decimals, "");
    }
}

/* `column` is how much of the line is used. */
static void append_word(const Style *style, const char *word, int *column) {
    const int indent = style->tensor->rank;
    Text *text = style->text;
    if (*column > indent && *column + 1 + (int)strlen(word) > LINE_WIDTH - indent) {
        while (text->characters[text->length - 1] == ' ') {
            text->length--;
        }
        text_printf(text, "\n%*s", indent, "");
        *column = indent;
    }
    text_printf(text, "%s%s", *column > indent ? " " : "", word);
    *column += (*column > indent) + (int)strlen(word);
}

static void append_gap(const Style *style, int axis) {
    for (int inner = axis + 1; inner < style->tensor->rank; inner++) {
        text_append(style->text, "\n");
    }
    text_printf(style->text, "%*s", axis + 1, "");
}

static void append_axis(const Style *style, int axis, int64_t start) {
    const pdrt_tensor *tensor = style->tensor;
    const bool is_last = axis == tensor->rank - 1;
    int column = tensor->rank;
    text_append(style->text, "[");
    for (int64_t i = 0; i < tensor->shape[axis]; i++) {
        if (is_left_out(style, axis, i) && is_last) {
            append_word(style, "...", &column);
        } else if (is_left_out(style, axis, i)) {
            append_gap(style, axis);
            text_append(style->text, "...");
        }
        i = is_left_out(style, axis, i) ? tensor->shape[axis] - CORNER : i;
        if (is_last) {
            char word[WORD_BYTES];
            print_element(style, start + i, word);
            append_word(style, word, &column);
            continue;
        }
        if (i > 0) {
            append_gap(style, axis);
        }
        append_axis(style, axis + 1, start + i * count_from(tensor, axis + 1));
    }
    text_append(style->text, "]");
}

void text_append_numpy(Text *text, const pdrt_tensor *tensor) {
    pdrt_tensor array = *tensor;
    if (array.rank == 0) { /* Paddle 1.8 has no scalars, and parsers of its logs expect brackets */
        array.shape[array.rank++] = 1;
    }
    if (tensor_count(&array) == 0) {
        text_append(text, "[]");
        return;
    }
    Style style = {text, &array, tensor_count(&array) > MOST_ELEMENTS, .smallest = INFINITY};
    visit_shown(&style, 0, 0, measure_size);
    style.has_exponent =
        style.largest >= 1e8 || style.smallest < 1e-4 || style.largest / style.smallest > 1000;
    visit_shown(&style, 0, 0, measure_width);
    style.whole_width = larger(style.whole_width, style.special_width - width_after_whole(&style));
    append_axis(&style, 0, 0);
}

static void append_json(Text *text, const pdrt_tensor *tensor, int axis, int64_t start) {
    if (axis < tensor->rank) {
        text_append(text, "[");
        for (int64_t i = 0; i < tensor->shape[axis]; i++) {
            text_append(text, i > 0 ? ", " : "");
            append_json(text, tensor, axis + 1, start + i * count_from(tensor, axis + 1));
        }
        text_append(text, "]");
        return;
    }
    const Scalar value = element_read(element_of(tensor), tensor->data, start);
    if (!element_is_float(element_of(tensor))) {
        text_printf(text, "%" PRId64, value.integer);
    } else if (isfinite(value.real)) {
        text_printf(text, "%.*g", tensor->element == PDRT_FLOAT32 ? 9 : 17, value.real);
    } else {
        text_append(text, "null");
    }
}

void text_append_nested(Text *text, const pdrt_tensor *tensor) {
    append_json(text, tensor, 0, 0);
}
