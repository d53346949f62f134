/* Slot-format text: a line is a row, made of SLOT:VALUE tokens. */
#ifndef RUNNER_SLOTS_H
#define RUNNER_SLOTS_H

#include "support/map.h"
#include "support/text.h"
#include "support/vector.h"

enum { MOST_STRANGERS = 16 };

typedef struct Slot {
    const char *name;
    bool is_dense; /* its values are floats rather than int64 ids */
    int64_t width; /* the values that each row has, or 0 for any number */
} Slot;

typedef VECTOR(Slot) Slots;

/* The values of one slot. Those of row r lie from offsets[r] to offsets[r + 1]. */
typedef struct Column {
    void *values;
    int64_t count;
    int64_t capacity;
    int64_t *offsets;
} Column;

/* Parsed rows. A zeroed one is empty. */
typedef struct Rows {
    Column *columns; /* for each slot, once there has been a row */
    int64_t count;
    int64_t capacity;
} Rows;

typedef struct SlotPrefix SlotPrefix;

typedef struct SlotParser {
    Context *context;
    Slots slots;
    int64_t padding;
    SlotPrefix *prefixes;
    Map by_name;
    bool *has_occurred; /* for each slot */
    Strings strangers;  /* the first few names in the data that are no slot's */
    Text line;
} SlotParser;

SlotParser slots_parser(Context *context, Slots slots, int64_t padding);

/* Appends the row in `length` bytes, which need no terminator. A slot that it lacks gets the
 * padding. If the line is bad, this returns what is wrong and appends nothing; otherwise NULL. */
const char *slots_parse_line(SlotParser *parser, const char *line, size_t length, Rows *rows);

/* Keeps the first `count` rows, and the memory of all. */
void rows_truncate(Rows *rows, int slot_count, int64_t count);

#endif
