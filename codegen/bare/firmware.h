/* The sources of --target baremetal: C99 that needs no heap, and works in the caller's arena. */
#ifndef CODEGEN_BARE_FIRMWARE_H
#define CODEGEN_BARE_FIRMWARE_H

#include "codegen/package.h"

/* Contraction would round otherwise than the self-test expects, and may tip a quantisation. */
#define FIRMWARE_COMPILER_FLAGS                                                                    \
    "-O2 -fno-math-errno -ffp-contract=off -ffunction-sections -fdata-sections"

typedef struct Firmware {
    Context *context;
    const Module *module;
    const char *name;
    Strings input_fields;
    Strings output_fields;
    Steps steps;
    Strings weight_symbols; /* one for each stored tensor */
    Integers chunks;        /* as pdrt_context has them */
    int64_t arena_bytes;
    int64_t weight_bytes;
    Integers input_offsets; /* of each input in the self-test's memory, and then its size */
} Firmware;

/* Fails unless each input of an imported module has bounds. */
void firmware_check_inputs(const Module *module);

/* `module` has been through the last pass. Fails on what firmware cannot do. */
Firmware *firmware_create(Module *module, const char *name);

/* A program for the compiling machine, which writes to the file that its argument names what the
 * self-test is to expect. It exits with 1 if the model refuses the input. */
Package *firmware_recorder(const Firmware *firmware);
/* `recording` is that file, or NULL to do without a self-test. */
Package *firmware_package(const Firmware *firmware, const Bytes *recording);
/* The same sources, behind the hosted API. The two packages' names differ. */
Package *firmware_hosted(const Firmware *firmware, PackageOptions options);

/* Lines that name the largest tensors in the arena, or among the weights. */
const char *firmware_largest_tensors(const Firmware *firmware, bool of_weights);

#endif
