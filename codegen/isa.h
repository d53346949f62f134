/* The instruction sets that output can be compiled for. kernels/simd/isa.h is the other side. */
#ifndef CODEGEN_ISA_H
#define CODEGEN_ISA_H

/* Best first within an architecture. */
typedef enum Isa {
    ISA_AVX512,
    ISA_AVX2,
    ISA_NEON,
    ISA_NONE,
    ISA_COUNT,
    ISA_PORTABLE = ISA_COUNT /* all that the architecture has, chosen among at run time */
} Isa;

typedef struct IsaDefinition {
    const char *name;      /* as --isa spells it */
    const char *title;     /* for messages */
    const char *suffix;    /* that PDRT_ISA_NAME appends */
    const char *macro;     /* that selects it, or NULL where it is the default */
    const char *condition; /* for #if: whether it can be compiled; NULL if always */
    const char *test;      /* the function that says whether a CPU has it; NULL if all do */
} IsaDefinition;

extern const IsaDefinition isa_table[ISA_COUNT];

/* The best that the CPU running the compiler has. */
Isa isa_of_this_cpu(void);

#endif
