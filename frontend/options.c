/* Parses and checks the values of --feed, --fetch, --shape and --op. */
#include "frontend/options.h"

#include "support/text.h"

#include <string.h>

typedef struct ShapeParser {
    Context *context;
    const char *text;
    const char *next;
} ShapeParser;

static _Noreturn void fail_shape(const ShapeParser *parser, const char *problem) {
    context_fail(parser->context, "--shape %s: %s; write it like x=1,3,32..960/32,?", parser->text,
                 problem);
}

static bool accept(ShapeParser *parser, const char *token) {
    parser->next += strspn(parser->next, " ");
    if (!string_starts_with(parser->next, token)) {
        return false;
    }
    parser->next += strlen(token);
    return true;
}

static int64_t parse_size(ShapeParser *parser) {
    parser->next += strspn(parser->next, " ");
    const char *end = parser->next + strspn(parser->next, "0123456789");
    if (end == parser->next) {
        fail_shape(parser, "expected a size, a range or ?");
    }
    int64_t size = 0;
    for (; parser->next < end; parser->next++) {
        size = size * 10 + (*parser->next - '0');
        if (size > MAX_EXTENT) {
            fail_shape(parser, "a size is above 2147483647");
        }
    }
    return size;
}

static ExtentRange parse_extent(ShapeParser *parser) {
    if (accept(parser, "?") || accept(parser, "-1")) {
        return ANY_EXTENT;
    }
    ExtentRange range = {.least = parse_size(parser), .step = 1};
    if (!accept(parser, "..")) {
        range.most = range.least;
        return range;
    }
    range.most = parse_size(parser);
    if (accept(parser, "/")) {
        range.step = parse_size(parser);
    }
    if (range.most < range.least) {
        fail_shape(parser, "a range ends below its start");
    }
    if (range.step == 0) {
        fail_shape(parser, "a step is 0");
    }
    range.most -= (range.most - range.least) % range.step;
    return range;
}

ShapeOption option_parse_shape(Context *context, const char *text) {
    ShapeParser parser = {context, text, strrchr(text, '=')};
    if (!parser.next || parser.next == text) {
        fail_shape(&parser, "expected the name of a feed and =");
    }
    ShapeOption option = {.name = string_copy(context, text, (size_t)(parser.next - text))};
    if (*++parser.next == '\0') {
        return option;
    }
    do {
        if (option.rank == MAX_RANK) {
            fail_shape(&parser, string_printf(context, "it has more than %d dimensions", MAX_RANK));
        }
        option.extents[option.rank++] = parse_extent(&parser);
    } while (accept(&parser, ","));
    if (*parser.next != '\0') {
        fail_shape(&parser, "expected a comma after each dimension");
    }
    return option;
}

UserOpOption option_parse_user_op(Context *context, const char *text) {
    const char *equals = strchr(text, '=');
    if (!equals || equals == text || equals[1] == '\0') {
        context_fail(context, "--op %s: expected TYPE=FILE.c", text);
    }
    return (UserOpOption){string_copy(context, text, (size_t)(equals - text)), equals + 1};
}

static void check_name(Map *seen, const char *flag, const char *name) {
    if (name[0] == '\0') {
        context_fail(seen->context, "%s needs the name of a variable", flag);
    }
    const char *key = string_printf(seen->context, "%s %s", flag, name);
    if (map_get(seen, key)) {
        context_fail(seen->context, "%s is given twice", key);
    }
    map_put(seen, key, name);
}

void frontend_check_options(Context *context, const FrontendOptions *options) {
    Map seen = {.context = context};
    EACH(i, options->feeds) {
        check_name(&seen, "--feed", options->feeds.items[i]);
    }
    EACH(i, options->fetches) {
        check_name(&seen, "--fetch", options->fetches.items[i]);
    }
    EACH(i, options->shapes) {
        check_name(&seen, "--shape", option_parse_shape(context, options->shapes.items[i]).name);
    }
    EACH(i, options->user_ops) {
        check_name(&seen, "--op", option_parse_user_op(context, options->user_ops.items[i]).type);
    }
}
