/* How PIR's ops, with their positional operands, are spelled in the source form.
 *
 * Each field of a row is a list of words:
 *
 *   names       add>elementwise_add   PIR's name and the legacy one; one name if they agree
 *   operands    X                     an input slot; a name given twice collects both operands
 *               @shape                a mutable attribute, under its legacy name
 *               -                     an operand that the legacy op does not take
 *   results     Out                   an output slot
 *               Out=2                 the same, but the in-place variant overwrites operand 2; in
 *                                     a row without such a mark, result 0 overwrites operand 0
 *               Out==0                overwrites operand 0 even if the name has no underscore
 *   attributes  keepdim>keep_dim      a renaming; other attributes keep their names
 *               axis=-1               an integer, unless the op has the attribute
 *               dtype=$               the VarType code of the first result
 *               shape=#values         the length of another attribute
 *
 * A gradient's row has the names of the forward ops, and takes its attributes from their rows. */
#ifndef FRONTEND_READ_PIR_TABLE_H
#define FRONTEND_READ_PIR_TABLE_H

#include "support/map.h"
#include "support/vector.h"

/* A row's fields for one op, split into words. */
typedef struct PirMapping {
    const char *type;
    Strings operands;
    Strings results;
    Strings attributes;
} PirMapping;

/* A PirMapping under the name of each op, without its dialect or its in-place underscore. */
Map pir_table_index(Context *context);

#endif
