/* The parser of slot-format lines, on good and bad ones, and its reals against strtod. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runner/slots.h"
#include "support/text.h"
#include "tests/runtime/assertions.h"

enum { REALS, CLICK, ITEMS, PADDING = 7 };

typedef struct Fixture {
    SlotParser parser;
    Rows rows;
} Fixture;

static int set_up(void **state) {
    static Slot slots[] = {{"a_long_name", true, 2}, {"click", false, 0}, {"1", false, 0}};
    Context *context = context_create();
    Fixture *fixture = NEW(context, Fixture);
    fixture->parser = slots_parser(context, (Slots){slots, 3, 3}, PADDING);
    *state = fixture;
    return 0;
}

static int tear_down(void **state) {
    context_destroy(((Fixture *)*state)->parser.context);
    return 0;
}

/* The copy has no terminator, so that a sanitizer sees any reading past the end. */
static const char *parse(Fixture *fixture, const char *line) {
    const size_t length = strlen(line);
    char *copy = malloc(length);
    memcpy(copy, line, length); /* NOLINT(bugprone-not-null-terminated-result) */
    const char *problem = slots_parse_line(&fixture->parser, copy, length, &fixture->rows);
    free(copy);
    return problem;
}

static void test_rows_append_and_are_padded(void **state) {
    Fixture *fixture = *state;
    assert_null(parse(fixture, "1:5 a_long_name:.5\tclick:+1  1:-9223372036854775808 11:x "
                               "a_long_name:-2e1 1:00000000000000000000003\r"));
    assert_null(parse(fixture, " click:0 a_long_nam:1 11:"));
    const Column *columns = fixture->rows.columns;
    assert_int_equal(fixture->rows.count, 2);
    assert_memory_equal(columns[REALS].values, ((float[]){0.5F, -20, PADDING, PADDING}), 16);
    assert_memory_equal(columns[CLICK].values, ((int64_t[]){1, 0}), 16);
    assert_memory_equal(columns[ITEMS].values, ((int64_t[]){5, INT64_MIN, 3, PADDING}), 32);
    assert_memory_equal(columns[ITEMS].offsets, ((int64_t[]){0, 3, 4}), 24);
    assert_int_equal(fixture->parser.strangers.count, 2);
    assert_string_equal(fixture->parser.strangers.items[1], "a_long_nam");
}

static void test_bad_lines_append_nothing(void **state) {
    static const char *const cases[][2] = {
        {"click:1 word", "expected SLOT:VALUE, found 'word'"},
        {"click:1\rclick:0\r",
         "a carriage return lies inside this line; each row must end with LF or CRLF"},
        {":1", "expected SLOT:VALUE, found ':1'"},
        {"\x1b[2J", "expected SLOT:VALUE, found '\\x1b[2J'"},
        {"click:", "the slot 'click' needs an int64, not ''"},
        {"click:1.0", "the slot 'click' needs an int64, not '1.0'"},
        {"click:1:2", "the slot 'click' needs an int64, not '1:2'"},
        {"1:9223372036854775808", "the slot '1' needs an int64, not '9223372036854775808'"},
        {"1:18446744073709551617", "the slot '1' needs an int64, not '18446744073709551617'"},
        {"a_long_name:nan", "the slot 'a_long_name' needs a finite float32, not 'nan'"},
        {"a_long_name:1e39", "the slot 'a_long_name' needs a finite float32, not '1e39'"},
        {"a_long_name:1e", "the slot 'a_long_name' needs a finite float32, not '1e'"},
        {"a_long_name:-.", "the slot 'a_long_name' needs a finite float32, not '-.'"},
        {"1:1 a_long_name:1", "the slot 'a_long_name' has 1 value, expected 2"},
    };
    Fixture *fixture = *state;
    assert_null(parse(fixture, "click:1"));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_string_equal(parse(fixture, cases[i][0]), cases[i][1]);
        assert_int_equal(fixture->rows.count, 1);
        assert_int_equal(fixture->rows.columns[CLICK].count, 1);
    }
}

static void test_names_of_any_length_are_told_apart(void **state) {
    static const char letters[] = "abcdefghijklmnopqrstuvwxyz";
    Fixture *fixture = *state;
    Context *context = fixture->parser.context;
    for (int length = 1; length < (int)sizeof letters; length++) {
        const char *name = string_copy(context, letters, (size_t)length);
        fixture->parser = slots_parser(context, (Slots){&(Slot){name, false, 0}, 1, 1}, PADDING);
        fixture->rows = (Rows){0};
        assert_null(parse(
            fixture, string_printf(context, "%sx:1 %.*s_:2 %s:3", name, length - 1, name, name)));
        assert_int_equal(fixture->rows.columns[0].count, 1);
        assert_int_equal(*(int64_t *)fixture->rows.columns[0].values, 3);
        assert_non_null(parse(fixture, name));
    }
}

static void check_real(Fixture *fixture, const char *text) {
    char line[256];
    snprintf(line, sizeof line, "a_long_name:0 a_long_name:%s", text);
    rows_truncate(&fixture->rows, 3, 0);
    assert_null(parse(fixture, line));
    const float expected = (float)strtod(text, NULL);
    assert_memory_equal((float *)fixture->rows.columns[REALS].values + 1, &expected, 4);
}

/* Values halfway between two floats are the hard ones. */
static void test_reals_round_as_in_python(void **state) {
    static const char *const edges[] = {"-0.0",
                                        "1.",
                                        "1e-46",
                                        "1e-40",
                                        "3.4028234e38",
                                        "0e999",
                                        "0.000000000000000000000000000001234567"};
    for (size_t i = 0; i < COUNT_OF(edges); i++) {
        check_real(*state, edges[i]);
    }
    uint32_t random = 1;
    for (int i = 0; i < 30000; i++) {
        random = random * 1664525U + 1013904223U;
        const float below = ldexpf((float)(random >> 8), i % 61 - 55);
        const double tie = ((double)below + nextafterf(below, INFINITY)) / 2;
        char text[64];
        snprintf(text, sizeof text, i % 2 ? "%.*g" : "%.*f", 5 + i % 17, tie);
        check_real(*state, text);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(test_rows_append_and_are_padded, set_up, tear_down),
        cmocka_unit_test_setup_teardown(test_bad_lines_append_nothing, set_up, tear_down),
        cmocka_unit_test_setup_teardown(test_names_of_any_length_are_told_apart, set_up, tear_down),
        cmocka_unit_test_setup_teardown(test_reals_round_as_in_python, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
