/* The public face of a shared library: its headers, and the functions that they declare. */
#ifndef CLI_EXPORTS_H
#define CLI_EXPORTS_H

#include "codegen/package.h"

/* NAME.h and all that it includes. */
PackageFiles exports_headers(const Package *package);

/* A linker's version script that hides every symbol but those functions. */
const char *exports_script(const Package *package);

#endif
