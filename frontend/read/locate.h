/* Finding the program that a path means. */
#ifndef FRONTEND_READ_LOCATE_H
#define FRONTEND_READ_LOCATE_H

#include "support/context.h"

/* The one program file of a directory or a prefix; a file means itself. If there is none, or more
 * than one, it fails, and says what is there instead. */
const char *locate_program(Context *context, const char *path);

#endif
