/* What firmware takes on a device, as a compiler and a linker find it. */
#ifndef CLI_FOOTPRINT_H
#define CLI_FOOTPRINT_H

#include "codegen/package.h"

typedef struct Footprint {
    const char *compiler; /* and the flags that choose the CPU */
    int64_t flash;        /* of all that NAME_run reaches, library routines included */
    int64_t library_ram;  /* the variables of those routines, such as errno */
    int64_t stack;        /* a bound */
} Footprint;

/* Uses $CC with $CFLAGS and $LDFLAGS; or else GCC for a Cortex-M4; or else this machine's. */
Footprint footprint_measure(const Package *package);

#endif
