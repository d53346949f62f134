/* What `pdcc train` reads: a config, and a file of slot data. */
#include "tests/fuzz/fuzz.h"

#include <errno.h>
#include <string.h>

#include "runner/config.h"
#include "runner/lines.h"
#include "runner/section.h"

static void test_config(Context *context, Bytes input) {
    const Config *config = config_parse(context, "config.yaml", input);
    PROMISE(config->runners.count > 0);
    EACH(r, config->runners) {
        const Runner *runner = &config->runners.items[r];
        PROMISE(runner->name && runner->phases.count > 0 && runner->print_interval > 0);
        EACH(p, runner->phases) {
            const Phase *phase = &runner->phases.items[p];
            PROMISE(phase->model && phase->threads > 0 && phase->dataset.path);
            PROMISE(phase->dataset.batch_size > 0 && phase->dataset.slots.count > 0);
        }
    }
}

enum { PADDING = -7 };

static Slot slots[] = {{"dense", true, 2},
                       {"real", true, 0},
                       {"click", false, 1},
                       {"1", false, 0},
                       {"a_name_of_over_sixteen_bytes", false, 0}};

/* Holds the slot's values in the newest row to those that the C library finds in the line. */
static void check_slot(const Slot *slot, const Column *column, int64_t row, Strings tokens) {
    const size_t length = strlen(slot->name);
    int64_t at = column->offsets[row];
    EACH(i, tokens) {
        if (!string_starts_with(tokens.items[i], slot->name) || tokens.items[i][length] != ':') {
            continue;
        }
        const char *value = tokens.items[i] + length + 1;
        char *end = NULL;
        errno = 0;
        PROMISE(at < column->offsets[row + 1]);
        if (slot->is_dense) {
            PROMISE(((const float *)column->values)[at++] == (float)strtod(value, &end));
        } else {
            PROMISE(((const int64_t *)column->values)[at++] == strtoll(value, &end, 10) && !errno);
        }
        PROMISE(end > value && !*end);
    }
    const int64_t padded = at > column->offsets[row] ? 0 : slot->width > 0 ? slot->width : 1;
    PROMISE(at + padded == column->offsets[row + 1]);
}

static void parse(SlotParser *parser, const Line *line, Rows *rows) {
    Context *context = parser->context;
    const char *problem = slots_parse_line(parser, line->text, line->length, rows);
    if (problem) {
        context_fail(context, "%s", problem);
    }
    char *text =
        context_copy(context, string_copy(context, line->text, line->length), line->length + 1, 1);
    for (size_t i = 0; i < line->length; i++) {
        text[i] = (char)(text[i] ? text[i] : '?');
    }
    const Strings tokens = split_words(context, text, " \t\r");
    for (size_t i = 0; i < COUNT_OF(slots); i++) {
        check_slot(&slots[i], &rows->columns[i], rows->count - 1, tokens);
    }
}

/* The first byte is the size of a shuffle's buffer, and the rest a file, which may be gzipped. */
static void test_slots(Context *context, Bytes input) {
    if (input.size == 0) {
        context_fail(context, "the input is empty");
    }
    const Order order = {.shuffle_bytes = input.data[0]};
    const char *path = fuzz_file(context, "rows", (Bytes){input.data + 1, input.size - 1});
    const DataFiles data = data_files_list(context, path);
    SlotParser parser =
        slots_parser(context, (Slots){.items = slots, .count = (int)COUNT_OF(slots)}, PADDING);
    Lines *lines = lines_open(context, &data, order, (Cursor){0});
    Lines *resumed = NULL; /* from after the second line, as a checkpoint would have it */
    Rows rows = {0};
    Line line;
    Line again;
    while (lines_next(lines, &line)) {
        parse(&parser, &line, &rows);
        if (resumed) {
            PROMISE(lines_next(resumed, &again) && again.origin.line == line.origin.line);
            PROMISE(again.length == line.length && memcmp(again.text, line.text, line.length) == 0);
        } else if (rows.count == 2) {
            resumed = lines_open(context, &data, order, lines_cursor(lines));
        }
    }
    PROMISE(!resumed || !lines_next(resumed, &again));
}

const FuzzTarget target_config = {"config", test_config, mutate_text, NULL};
const FuzzTarget target_slots = {"slots", test_slots, NULL, NULL};
