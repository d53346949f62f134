/* Passes over plain and gzipped files: their order, their shuffles, and going on from a cursor. */
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "runner/lines.h"
#include "support/file.h"
#include "support/text.h"
#include "tests/runtime/assertions.h"

enum { FILES = 3, FILE_LINES = 40, LINES = FILES * FILE_LINES, LONG_LINE = 700000 };

typedef struct Fixture {
    Context *context;
    DataFiles data;
} Fixture;

/* Each line starts with its number, and follows a blank one. The last has no newline. */
static int set_up(void **state) {
    Context *context = context_create();
    const char *folder = directory_create_temporary(context, ".");
    for (int file = 0; file < FILES; file++) {
        Text text = {.context = context};
        text_append(&text, file == 0 ? "\xEF\xBB\xBF" : "");
        for (int line = file * FILE_LINES; line < (file + 1) * FILE_LINES; line++) {
            text_printf(&text, "%s \r\n%-*d", line % FILE_LINES ? "\n" : "",
                        line == 50 ? LONG_LINE : line % 9, line);
        }
        const char *path = path_join(context, folder, string_printf(context, "part-%d", file));
        gzFile stream = gzopen(path, file == 1 ? "w" : "wT");
        gzwrite(stream, text.characters, (unsigned)text.length);
        gzclose(stream);
    }
    file_write(context, path_join(context, folder, "part-1-empty"), "", 0);
    file_write(context, path_join(context, folder, ".hidden"), "9", 1);
    *state =
        COPY_ARRAY(context, Fixture, (&(Fixture){context, data_files_list(context, folder)}), 1);
    return 0;
}

static int tear_down(void **state) {
    context_destroy(((Fixture *)*state)->context);
    return 0;
}

/* Returns how many lines there were. `cursors` gets the place after each. */
static int read_pass(const Fixture *fixture, Order order, Cursor start, int numbers[LINES],
                     Cursor cursors[LINES]) {
    Context *context = context_create();
    Lines *lines = lines_open(context, &fixture->data, order, start);
    int count = 0;
    for (Line line; lines_next(lines, &line); count++) {
        assert_in_range(count, 0, LINES - 1);
        const char *start_of_line =
            string_copy(context, line.text, line.length < 9 ? line.length : 9);
        numbers[count] = (int)strtol(start_of_line, NULL, 10);
        cursors[count] = lines_cursor(lines);
        assert_int_equal(line.origin.line, 2 * (numbers[count] % FILE_LINES + 1));
        assert_int_equal(line.origin.path[strlen(line.origin.path) - 1],
                         '0' + numbers[count] / FILE_LINES);
        assert_true(numbers[count] != 50 || line.length == LONG_LINE);
    }
    assert_true(lines_fraction(lines) == 1);
    context_destroy(context);
    return count;
}

/* Returns the farthest that a line has moved. */
static int check_order(const Fixture *fixture, Order order, int numbers[LINES]) {
    Cursor cursors[LINES] = {0};
    bool is_seen[LINES] = {0};
    int farthest = 0;
    assert_int_equal(read_pass(fixture, order, (Cursor){0}, numbers, cursors), LINES);
    for (int i = 0; i < LINES; i++) {
        assert_false(is_seen[numbers[i]]);
        is_seen[numbers[i]] = true;
        farthest = abs(numbers[i] - i) > farthest ? abs(numbers[i] - i) : farthest;
    }
    for (int i = LINES - 1; i >= 0; i -= 4) {
        int rest[LINES];
        Cursor later[LINES];
        assert_int_equal(read_pass(fixture, order, cursors[i], rest, later), LINES - 1 - i);
        assert_memory_equal(rest, numbers + i + 1, (size_t)(LINES - 1 - i) * sizeof(int));
        assert_memory_equal(later, cursors + i + 1, (size_t)(LINES - 1 - i) * sizeof(Cursor));
    }
    return farthest;
}

static void test_lines_keep_their_order(void **state) {
    int numbers[LINES] = {0};
    assert_int_equal(check_order(*state, (Order){0}, numbers), 0);
    assert_int_equal(check_order(*state, (Order){.shuffle_bytes = 1}, numbers), 0);
}

static void test_a_shuffle_stays_within_its_buffer(void **state) {
    int numbers[LINES] = {0};
    assert_in_range(check_order(*state, (Order){.shuffle_bytes = 300}, numbers), 5, 12);
    assert_in_range(check_order(*state, (Order){.shuffle_bytes = 1 << 20}, numbers), 80, LINES);
}

static void test_seeds_and_epochs_give_other_orders(void **state) {
    int numbers[3][LINES] = {0};
    check_order(*state, (Order){true, 300, 0, 0}, numbers[0]);
    check_order(*state, (Order){true, 300, 1, 0}, numbers[1]);
    check_order(*state, (Order){true, 300, 0, 1}, numbers[2]);
    assert_memory_not_equal(numbers[0], numbers[1], sizeof numbers[0]);
    assert_memory_not_equal(numbers[0], numbers[2], sizeof numbers[0]);
    bool has_led[FILES] = {0};
    for (int epoch = 0; epoch < 20; epoch++) {
        Cursor cursors[LINES];
        read_pass(*state, (Order){true, 0, 0, epoch}, (Cursor){0}, numbers[0], cursors);
        has_led[numbers[0][0] / FILE_LINES] = true;
    }
    assert_true(has_led[0] && has_led[1] && has_led[2]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_lines_keep_their_order),
        cmocka_unit_test(test_a_shuffle_stays_within_its_buffer),
        cmocka_unit_test(test_seeds_and_epochs_give_other_orders),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
