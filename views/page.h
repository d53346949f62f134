/* One HTML page that shows a model at each stage of its compilation, and needs no other file. */
#ifndef VIEWS_PAGE_H
#define VIEWS_PAGE_H

#include "views/graph.h"

typedef struct Page Page;

Page *page_create(Context *context, const char *title);
/* A figure for the page's head, such as "Parameters" and "25.6 M". */
void page_add_fact(Page *page, const char *name, const char *value, const char *note);
/* Says why the model does not compile. */
void page_add_problem(Page *page, const char *message);
/* Each is compared with the one before, unless that is "saved". */
void page_add_stage(Page *page, const char *name, Graph graph);
/* Adds the emitted C and the memory plan of `module`, whose graph is that of the last stage.
 * `prefix` is the model's name, and `profile` the path of one, or NULL. */
void page_add_schedule(Page *page, Module *module, const char *prefix, const char *profile);
const char *page_print(const Page *page);

#endif
