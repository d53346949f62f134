/* Which vector instructions this CPU and its operating system can run.
 *
 * SPDX-License-Identifier: 0BSD */
#ifndef PDRT_CPU_H
#define PDRT_CPU_H

#include <stdbool.h>

/* AVX2 with FMA. */
bool pdrt_cpu_has_avx2(void);
/* The F, VL, BW and DQ parts of AVX-512. */
bool pdrt_cpu_has_avx512(void);

#endif
