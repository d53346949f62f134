/* Telling whether the C compiler builds for another architecture. */
#ifndef CLI_CROSS_H
#define CLI_CROSS_H

#include <stdbool.h>

/* Whether $CC or $CFLAGS has a target triple of another architecture than this one, as in
 * aarch64-linux-gnu-gcc or --target=riscv64-linux-gnu. */
bool compiler_is_cross(void);

#endif
