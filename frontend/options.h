/* The values of the model flags, parsed. */
#ifndef FRONTEND_OPTIONS_H
#define FRONTEND_OPTIONS_H

#include "frontend/frontend.h"

/* The sizes least, least + step, ... up to most. */
typedef struct ExtentRange {
    int64_t least;
    int64_t most;
    int64_t step;
} ExtentRange;

#define ANY_EXTENT ((ExtentRange){0, MAX_EXTENT, 1})

typedef struct ShapeOption {
    const char *name;
    int rank;
    ExtentRange extents[MAX_RANK];
} ShapeOption;

typedef struct UserOpOption {
    const char *type;
    const char *path;
} UserOpOption;

ShapeOption option_parse_shape(Context *context, const char *text);
UserOpOption option_parse_user_op(Context *context, const char *text);

#endif
