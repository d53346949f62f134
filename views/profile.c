/* The table lists the steps that ran, in order, and ends with their total. */
#include "views/profile.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/file.h"
#include "support/text.h"

enum { TIME, SHARE, GIGAFLOPS, BYTES, BANDWIDTH, CALLS, COLUMN_COUNT };

/* Returns the row's label, or NULL if the line is no row. */
static const char *parse_row(const char *line, ProfileRow *row) {
    double numbers[COLUMN_COUNT];
    for (int column = 0; column < COLUMN_COUNT; column++) {
        char *end = NULL;
        numbers[column] = strtod(line, &end);
        if (end == line || !isfinite(numbers[column]) || (*end == '%') != (column == SHARE)) {
            return NULL;
        }
        line = end + (column == SHARE);
    }
    *row = (ProfileRow){numbers[TIME], numbers[GIGAFLOPS], numbers[BYTES], numbers[CALLS]};
    return string_starts_with(line, "  ") ? line + 2 : NULL;
}

ProfileTable profile_read_table(Context *context, const char *path) {
    const Strings lines = string_lines(context, (const char *)file_read(context, path).data);
    ProfileTable table = {0};
    EACH(i, lines) {
        ProfileRow row;
        const char *label = parse_row(lines.items[i], &row);
        if (label && string_equals(label, "total")) {
            return table;
        }
        if (label) {
            PUSH(context, &table, (ProfileEntry){label, i + 1, row});
        }
    }
    context_fail(context,
                 "'%s' holds no whole profile; make one with 'pdcc run MODEL --input IN.npz "
                 "--profile > FILE'",
                 path);
}

const ProfileRow *profile_read(Context *context, const char *path, Strings labels) {
    const ProfileTable table = profile_read_table(context, path);
    ProfileRow *rows = NEW_ARRAY(context, ProfileRow, labels.count);
    int step = 0;
    EACH(i, table) {
        const ProfileEntry *entry = &table.items[i];
        while (step < labels.count &&
               !string_equals(entry->label, string_printable(context, labels.items[step]))) {
            step++;
        }
        if (step == labels.count) {
            context_fail(context,
                         "%s:%d: this build has no step '%s' there; give 'pdcc ir' the model and "
                         "the options that the profile was made with",
                         path, entry->line, entry->label);
        }
        rows[step++] = entry->row;
    }
    return rows;
}
