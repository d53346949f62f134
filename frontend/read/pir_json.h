/* The leaves of a PIR file: checked access to its JSON, its types and its attributes. Whatever is
 * missing or of the wrong kind fails, so callers use the results as they are. */
#ifndef FRONTEND_READ_PIR_JSON_H
#define FRONTEND_READ_PIR_JSON_H

#include <jansson.h>

#include "frontend/source.h"
#include "support/file.h"

/* The items of a JSON array. */
typedef struct PirList {
    const json_t *array;
    int count;
} PirList;

/* The parsed file, which lives as long as the context. */
const json_t *pir_parse(Context *context, Bytes contents);

/* Members of an object. An absent list is an empty one. */
PirList pir_list(Context *context, const json_t *object, const char *key);
const char *pir_string(Context *context, const json_t *object, const char *key);
int64_t pir_integer(Context *context, const json_t *object, const char *key);

static inline const json_t *pir_item(PirList list, int index) {
    return json_array_get(list.array, (size_t)index);
}

/* Sets the kind, the element type and the shape of a variable from a type. */
void pir_read_type(Context *context, const json_t *type, SourceVariable *variable);
/* One entry of an op's "A" or "OA" list. A dtype becomes its VarType code, or -1 if undefined. */
SourceAttribute pir_read_attribute(Context *context, const json_t *entry);

#endif
