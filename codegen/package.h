/* A package: every file of a compiled model, held in memory until it is written or built. */
#ifndef CODEGEN_PACKAGE_H
#define CODEGEN_PACKAGE_H

#include "codegen/c/steps.h"
#include "codegen/isa.h"
#include "ir/ir.h"
#include "support/file.h"

/* What GCC and Clang need to vectorise the steps while keeping IEEE results. */
#define PACKAGE_COMPILER_FLAGS "-O2 -fno-math-errno -fno-trapping-math -ffp-contract=fast"

typedef struct PackageOptions {
    const char *name; /* the prefix of files and symbols */
    Isa isa;
    bool with_driver;       /* adds the main function of `pdcc build` */
    Integers architectures; /* of GPUs, rising, as in 80 and 90; only for CUDA */
} PackageOptions;

typedef enum FileRole {
    FILE_RUNTIME, /* also the driver; the same for every model of one name */
    FILE_KERNEL,
    FILE_STEPS,
    FILE_PROGRAM /* the model's interface, and its build script */
} FileRole;

typedef struct PackageFile PackageFile;
typedef VECTOR(PackageFile *) PackageFiles;

struct PackageFile {
    const char *name;
    const char *text;
    FileRole role;
    bool is_compiled;      /* rather than only included */
    PackageFiles includes; /* directly */
};

typedef struct Package {
    Context *context;
    PackageOptions options;
    const char *macro_prefix; /* the name in capitals */
    PackageFiles files;
    const char *weights_name; /* NULL where the weights are among the sources */
    Bytes weights;
    bool needs_blas;
    bool needs_cublas;
} Package;

/* `module` has been through the last pass. */
Package *package_create(Module *module, PackageOptions options);
/* The same, around steps that were generated otherwise. They may include the files of `inner`,
 * which may be NULL. */
Package *package_create_around(const Module *module, const Steps *steps, const Package *inner,
                               PackageOptions options);

/* `file` and all that it includes, directly or not, in a fixed order. */
PackageFiles package_closure(const Package *package, PackageFile *file);

/* Writes the files and the weights at the top of a directory, creating it if need be. It removes
 * the sources that an earlier package of the same name left there and this one lacks. */
void package_write(const Package *package, const char *directory);

#endif
