/* The generated files that surround the steps. The C ones are written as shipped files are, with
 * pdrt_ prefixes and includes from the project's root. */
#ifndef CODEGEN_C_INTERFACE_H
#define CODEGEN_C_INTERFACE_H

#include "codegen/c/steps.h"
#include "codegen/package.h"
#include "support/text.h"

/* The sizes that a port's dimension may have. */
typedef struct PortExtent {
    int64_t least;
    int64_t most;
    int64_t step;
} PortExtent;

PortExtent interface_extent(const Dim *dim);

/* Appends the comment that goes above a port's field. */
void interface_describe_port(Text *text, const Port *port, bool is_input, bool lod_is_optional);
/* Appends the scale and the zero point of each port that is quantised, as macros. */
void describe_levels(Text *text, const Module *module, const char *name);
/* Starts a CMakeLists.txt with a library of the files that the package has so far. */
void interface_start_library(Text *text, const Package *package);

/* What the API calls a run. */
static inline const char *interface_verb(const Steps *steps) {
    return steps->trains ? "train" : "run";
}

/* NAME.h: the typed API. */
const char *interface_header(const Module *module, const Steps *steps, const char *name);
/* NAME.c: the program's description, the typed wrapper, dispatch and embedded weights. */
const char *interface_source(const Module *module, const Steps *steps, const Package *package);
/* CMakeLists.txt, for the files that the package has so far. */
const char *interface_build_script(const Package *package);

#endif
