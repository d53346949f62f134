/* The shape rule of a user's op, applied to one use of that op. */
#ifndef FRONTEND_USER_RULE_H
#define FRONTEND_USER_RULE_H

#include "frontend/import.h"

/* A tensor of a slot of the op being imported. */
typedef struct SlotPlace {
    const char *slot;
    int index;
} SlotPlace;

typedef struct UserResult {
    Value *value;
    SlotPlace place; /* without a slot for a count */
    const Dim *most; /* the bound of a count */
    int counted_by;  /* the result that tells how many of its rows are filled, or -1 */
} UserResult;

typedef struct UserCall {
    Op *call; /* unfinished. Its attributes after the first are the fields of the shape struct. */
    SlotPlace first_input;
    VECTOR(UserResult) results;
} UserCall;

/* `text` has a statement on each line that is not blank. Failures name `path` and the position. */
UserCall user_rule_apply(Import *import, const char *kernel, const char *path, const char *text);

#endif
