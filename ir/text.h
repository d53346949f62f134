/* The text form of a module. Printing what was parsed gives the same text. */
#ifndef IR_TEXT_H
#define IR_TEXT_H

#include "ir/ir.h"

const char *module_print(const Module *module);
/* The same with the elements of large constants too, so that the text can be compiled. */
const char *module_print_whole(const Module *module);
/* The same without the elements of weights, so that retraining leaves the text as it is. */
const char *module_print_graph(Context *context, const Module *module);

/* The text with its parts. Here a value that has no name is called after the next that has one,
 * so that a change in one place renumbers nothing elsewhere. */
typedef struct Printout {
    const char *text;
    Map statements; /* by op: its text and that of its nests, without its blocks */
    Map names;      /* by value, without the % */
} Printout;

Printout module_print_stable(const Module *module);

/* Whether `text` starts as the text form does. */
bool module_is_text(const char *text);
/* Builds exactly the ops that are written, folding none, and verifies them. A failure names
 * `path`, the line and the column. */
Module *module_parse(Context *context, const char *path, const char *text);

#endif
