/* A status line for long builds. It appears only on a terminal, and only after the first second. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include "support/context.h"

/* Says what is being done from now on. */
void progress_show(const char *format, ...) PRINTF_LIKE(1);

/* Erases the line, so that something else may be printed. */
void progress_clear(void);

#endif
