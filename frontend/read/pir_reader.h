/* What the files of the PIR reader share. */
#ifndef FRONTEND_READ_PIR_READER_H
#define FRONTEND_READ_PIR_READER_H

#include "frontend/read/assemble.h"
#include "frontend/read/pir_json.h"

/* An SSA value: one variable, or one for each item of a list. */
typedef struct Value {
    Strings variables;
    bool is_absent; /* an optional operand or result that the op does without */
    bool is_persistable;
} Value;

typedef struct Reader {
    Context *context;
    SourceProgram *program;
    Map table;
    Map values; /* by id */
    Map splits; /* the builtin.split op that unpacks a list, by the list's id */
    Ports feeds;
    Ports fetches;
    /* A list can be mentioned often in few bytes. This bounds the names copied into slots. */
    size_t names_left;
} Reader;

/* One op, as the file has it and as it will be. */
typedef struct Operation {
    const json_t *json;
    SourceBlock *block;
    VECTOR(const Value *) operands;
    PirList results;
    SourceOp *op;
} Operation;

Value pir_single_value(Context *context, const char *name);
/* Gives an id its value, without declaring any variable. */
void pir_bind(Reader *reader, int64_t id, Value value);
/* Binds the id to a value of one variable, which "%ID" then names too. */
void pir_alias(Reader *reader, SourceBlock *block, int64_t id, Value value);
/* Id 0 is an absent value. */
const Value *pir_find_value(const Reader *reader, int64_t id);
/* Declares the variables of a result or of a block's argument, and binds its id to them. */
const Value *pir_define(Reader *reader, SourceBlock *block, int64_t id, const json_t *type);
const Value *pir_define_result(Reader *reader, const Operation *operation, int index);
/* Looks ahead in a block, so that the items of its lists get the ids that unpack them. */
void pir_note_splits(Reader *reader, PirList ops);

int64_t pir_result_id(const Reader *reader, const Operation *operation, int index);
const json_t *pir_result_type(const Operation *operation, int index);

void pir_append_names(Reader *reader, Strings *list, Strings names);
/* Adds a value to the last slot if that has the given name, and to a new one if not. */
void pir_add_to_slot(Reader *reader, SourceSlots *slots, const char *name, const Value *value);

/* Appends the op to its block as the table spells it. Returns false if the table lacks it. */
bool pir_map_op(Reader *reader, Operation *operation);

#endif
