/* The parser of rows. It works on a copy of the line with spaces after it. So every token ends in
 * a space, and names and digits can be read eight bytes at a time without looking for the end. */
#include "runner/slots.h"

#include <inttypes.h>
#include <string.h>

#include "runner/numbers.h"
#include "support/text.h"

enum { MOST_BYTES_SHOWN = 60, PREFIX_WORDS = 2, MARGIN = 8 * PREFIX_WORDS };

/* How to know the tokens of one slot, which start with its name and a colon. */
struct SlotPrefix {
    uint64_t words[PREFIX_WORDS];
    uint64_t masks[PREFIX_WORDS];
    size_t length;
    int slot;
    bool is_dense;
    SlotPrefix *follower; /* the other slot that last came after it, as a guess at the next */
};

/* One whose prefix is too long for the words matches nothing, and is always looked up. */
static SlotPrefix make_prefix(const Slot *slot, int index) {
    const char *name = slot->name;
    SlotPrefix prefix = {.length = strlen(name) + 1, .slot = index, .is_dense = slot->is_dense};
    prefix.words[0] = prefix.length > MARGIN;
    for (size_t i = 0; prefix.length <= MARGIN && i < prefix.length; i++) {
        prefix.words[i / 8] |= (uint64_t)(unsigned char)(name[i] ? name[i] : ':') << i % 8 * 8;
        prefix.masks[i / 8] |= UINT64_C(0xFF) << i % 8 * 8;
    }
    return prefix;
}

/* A last prefix, which matches nothing, stands for the start of a line and for every stranger. */
SlotParser slots_parser(Context *context, Slots slots, int64_t padding) {
    SlotParser parser = {.context = context,
                         .slots = slots,
                         .padding = padding,
                         .prefixes = NEW_ARRAY(context, SlotPrefix, slots.count + 1),
                         .by_name = {.context = context},
                         .has_occurred = NEW_ARRAY(context, bool, slots.count),
                         .line = {.context = context}};
    SlotPrefix *none = &parser.prefixes[slots.count];
    *none = (SlotPrefix){.words = {1}, .slot = -1, .follower = none};
    EACH(i, slots) {
        parser.prefixes[i] = make_prefix(&slots.items[i], i);
        parser.prefixes[i].follower = none;
        map_put_bytes(&parser.by_name, slots.items[i].name, strlen(slots.items[i].name),
                      &parser.prefixes[i]);
    }
    return parser;
}

static void *enlarge(Context *context, const void *items, int64_t kept, int64_t capacity,
                     size_t size) {
    void *larger = context_allocate(context, (size_t)capacity, size);
    return kept > 0 ? memcpy(larger, items, (size_t)kept * size) : larger;
}

static void grow_column(Context *context, Column *column, bool is_dense) {
    column->capacity = 2 * column->count + 8;
    column->values = enlarge(context, column->values, column->count, column->capacity,
                             is_dense ? sizeof(float) : sizeof(int64_t));
}

static void reserve_row(const SlotParser *parser, Rows *rows) {
    if (rows->count < rows->capacity) {
        return;
    }
    if (!rows->columns) {
        rows->columns = NEW_ARRAY(parser->context, Column, parser->slots.count);
    }
    rows->capacity = rows->count > 0 ? 2 * rows->count : 8;
    EACH(i, parser->slots) {
        Column *column = &rows->columns[i];
        column->offsets =
            enlarge(parser->context, column->offsets, column->offsets ? rows->count + 1 : 0,
                    rows->capacity + 1, sizeof(int64_t));
    }
}

void rows_truncate(Rows *rows, int slot_count, int64_t count) {
    rows->count = count;
    for (int i = 0; rows->columns && i < slot_count; i++) {
        rows->columns[i].count = rows->columns[i].offsets[count];
    }
}

static bool is_space(char character) {
    return character == ' ' || character == '\t';
}

static const char *token_end(const char *at) {
    while (!is_space(*at)) {
        at++;
    }
    return at;
}

static const char *show(Context *context, const char *start, const char *end) {
    Text text = {.context = context};
    for (const char *at = start; at < end && at - start < MOST_BYTES_SHOWN; at++) {
        const unsigned char byte = (unsigned char)*at;
        text_printf(&text, byte < ' ' || byte > '~' ? "\\x%02x" : "%c", byte);
    }
    text_append(&text, end - start > MOST_BYTES_SHOWN ? "..." : "");
    return text_string(&text);
}

/* NULL if the token has no name. */
static SlotPrefix *look_up(SlotParser *parser, const char *token) {
    const char *colon = token;
    while (*colon != ':' && !is_space(*colon)) {
        colon++;
    }
    if (colon == token || *colon != ':') {
        return NULL;
    }
    SlotPrefix *found = map_get_bytes(&parser->by_name, token, (size_t)(colon - token));
    SlotPrefix *none = &parser->prefixes[parser->slots.count];
    if (!found && parser->strangers.count < MOST_STRANGERS) {
        const char *shown = show(parser->context, token, colon);
        PUSH(parser->context, &parser->strangers, shown);
        map_put_bytes(&parser->by_name, token, (size_t)(colon - token), none);
    }
    return found ? found : none;
}

static inline bool matches(const SlotPrefix *prefix, const char *token) {
    return (load_word(token) & prefix->masks[0]) == prefix->words[0] &&
           (load_word(token + 8) & prefix->masks[1]) == prefix->words[1];
}

static const char *describe_bad_value(const SlotParser *parser, int index, const char *value) {
    const Slot *slot = &parser->slots.items[index];
    return string_printf(parser->context, "the slot '%s' needs %s, not '%s'", slot->name,
                         slot->is_dense ? "a finite float32" : "an int64",
                         show(parser->context, value, token_end(value)));
}

static const char *parse_tokens(SlotParser *parser, const char *at, const char *end,
                                Column *columns) {
    for (SlotPrefix *prefix = &parser->prefixes[parser->slots.count]; at < end; at++) {
        if (matches(prefix->follower, at)) {
            prefix = prefix->follower;
        } else if (!matches(prefix, at)) {
            if (is_space(*at)) {
                continue;
            }
            SlotPrefix *found = look_up(parser, at);
            if (!found) {
                return string_printf(parser->context, "expected SLOT:VALUE, found '%s'",
                                     show(parser->context, at, token_end(at)));
            }
            if (found->slot < 0) {
                at = token_end(at);
                continue;
            }
            prefix = prefix->follower = found;
        }
        Column *column = &columns[prefix->slot];
        const int64_t count = column->count;
        if (count == column->capacity) {
            grow_column(parser->context, column, prefix->is_dense);
        }
        const char *value = at + prefix->length;
        at = prefix->is_dense ? parse_real(value, (float *)column->values + count)
                              : parse_integer(value, (int64_t *)column->values + count);
        if (!at || (*at != ' ' && !is_space(*at))) {
            return describe_bad_value(parser, prefix->slot, value);
        }
        column->count = count + 1;
    }
    return NULL;
}

static void pad(const SlotParser *parser, const Slot *slot, Column *column) {
    const int64_t end = column->count + (slot->width > 0 ? slot->width : 1);
    for (; column->count < end; column->count++) {
        if (column->count == column->capacity) {
            grow_column(parser->context, column, slot->is_dense);
        }
        if (slot->is_dense) {
            ((float *)column->values)[column->count] = (float)parser->padding;
        } else {
            ((int64_t *)column->values)[column->count] = parser->padding;
        }
    }
}

static const char *finish_row(const SlotParser *parser, Column *columns, int64_t row) {
    const Slots slots = parser->slots;
    bool *has_occurred = parser->has_occurred;
    bool has_any = false;
    EACH(i, slots) {
        const Slot *slot = &slots.items[i];
        Column *column = &columns[i];
        int64_t *offsets = column->offsets + row;
        const int64_t found = column->count - offsets[0];
        if (found == 0) {
            pad(parser, slot, column);
        } else if (slot->width > 0 && found != slot->width) {
            return string_printf(parser->context,
                                 "the slot '%s' has %" PRId64 " value%s, expected %" PRId64,
                                 slot->name, found, found == 1 ? "" : "s", slot->width);
        } else {
            has_any = has_occurred[i] = true;
        }
        offsets[1] = column->count;
    }
    return has_any ? NULL : "the line has none of the dataset's slots";
}

const char *slots_parse_line(SlotParser *parser, const char *line, size_t length, Rows *rows) {
    static const char spaces[MARGIN + 1] = "                ";
    while (length > 0 && (line[length - 1] == '\r' || is_space(line[length - 1]))) {
        length--;
    }
    if (length > 0 && memchr(line, '\r', length)) {
        return "a carriage return lies inside this line; each row must end with LF or CRLF";
    }
    reserve_row(parser, rows);
    parser->line.length = 0;
    text_append_bytes(&parser->line, line, length);
    text_append_bytes(&parser->line, spaces, MARGIN);
    const char *copy = parser->line.characters;
    const char *problem = parse_tokens(parser, copy, copy + length, rows->columns);
    problem = problem ? problem : finish_row(parser, rows->columns, rows->count);
    if (problem) {
        rows_truncate(rows, parser->slots.count, rows->count);
    } else {
        rows->count++;
    }
    return problem;
}
