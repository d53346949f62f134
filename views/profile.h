/* The table that a built program prints under --profile. */
#ifndef VIEWS_PROFILE_H
#define VIEWS_PROFILE_H

#include "support/vector.h"

/* For one run. All are 0 for a step that did not run. */
typedef struct ProfileRow {
    double milliseconds;
    double gigaflops; /* a second */
    double bytes;
    double calls;
} ProfileRow;

typedef struct ProfileEntry {
    const char *label;
    int line;
    ProfileRow row;
} ProfileEntry;

typedef VECTOR(ProfileEntry) ProfileTable;

/* The steps that ran. The file may hold other output too. Fails if it has no whole table. */
ProfileTable profile_read_table(Context *context, const char *path);

/* A row for each label. Fails if the table is one of other steps. */
const ProfileRow *profile_read(Context *context, const char *path, Strings labels);

#endif
