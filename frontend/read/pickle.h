/* Python's pickles, read as plain data. Nothing that one names is looked up or run: a call is kept
 * as a record of what would have been called, and with what. */
#ifndef FRONTEND_READ_PICKLE_H
#define FRONTEND_READ_PICKLE_H

#include "support/file.h"

typedef enum PickledKind {
    PICKLED_OTHER, /* None, a real or an integer beyond 64 bits */
    PICKLED_INTEGER,
    PICKLED_BYTES,
    PICKLED_TEXT,     /* in UTF-8 */
    PICKLED_SEQUENCE, /* a tuple, a list or a set */
    PICKLED_DICT,
    PICKLED_NAME, /* of a class or a function, without its module */
    PICKLED_CALL
} PickledKind;

/* Objects may contain themselves, so a walk must bound its depth. */
typedef struct Pickled {
    PickledKind kind;
    int64_t integer;
    Bytes bytes;
    VECTOR(struct Pickled *) items; /* keys and values in turn, for a dict or what a call made */
    struct Pickled *callee;
    struct Pickled *arguments;
    struct Pickled *state; /* or NULL */
} Pickled;

/* Protocols 0 to 5. The result points into `contents`. */
Pickled *pickle_read(Context *context, Bytes contents);

/* Each takes NULL, and anything of another kind, for a mismatch. */

bool pickled_equals(const Pickled *object, const char *text);
/* Item `index` of a sequence, or NULL. */
const Pickled *pickled_item(const Pickled *sequence, int index);
/* The value under a key, or NULL. */
const Pickled *pickled_find(const Pickled *dict, const char *key);
bool pickled_calls(const Pickled *object, const char *callee);

#endif
