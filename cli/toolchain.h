/* Compiling and linking a package with the system's C compiler. */
#ifndef CLI_TOOLCHAIN_H
#define CLI_TOOLCHAIN_H

#include "cli/cuda_toolkit.h"
#include "cli/options.h"
#include "codegen/package.h"
#include "support/hash.h"

typedef struct Toolchain {
    Context *context;
    Strings compiler;         /* its path, our flags, then the user's */
    const char *linker_flags; /* the user's, or NULL */
    CudaToolkit cuda;
    Isa isa;
    bool is_tuned;       /* for this very CPU */
    Digest identity;     /* of all that affects its output, besides the sources */
    const char *scratch; /* a directory that goes with the context */
} Toolchain;

/* Uses $CC, or else clang, or else cc, with $CFLAGS. */
Toolchain toolchain_find(Context *context, const Options *options);
/* For programs that pdcc runs itself, whatever $CC compiles for. They are plain C, and so round
 * alike on every CPU. */
Toolchain toolchain_for_host(Context *context);

/* Stands for all that affects a linked program, besides its sources. */
Digest toolchain_digest(const Toolchain *toolchain);

/* Both take a package that has the driver, and return the path of its executable. The first embeds
 * the weights. The second does not, so that one cached program serves any weights. */
const char *toolchain_build(const Toolchain *toolchain, const Package *package);
const char *toolchain_build_cached(const Toolchain *toolchain, const Package *package);

/* Takes a package without the driver, and returns the path of a shared library that has the weights
 * and exports only the API. Programs that link with it will look for it as `file_name`. */
const char *toolchain_build_shared(const Toolchain *toolchain, const Package *package,
                                   const char *file_name);

/* The same without the weights, and cached, for pdcc itself to load. */
const char *toolchain_build_loadable(const Toolchain *toolchain, const Package *package);

#endif
