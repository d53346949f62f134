/* The page of `pdcc ir --format html`. */
#ifndef CLI_IR_PAGE_H
#define CLI_IR_PAGE_H

#include "cli/model.h"

typedef VECTOR(const Pass *) Passes;

/* If the model can be read but not compiled, it warns, and the page goes as far as pdcc got. */
const char *ir_page(Context *context, const Options *options, Passes passes);

#endif
