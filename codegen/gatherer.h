/* Fills a package with generated files, and with the shipped ones that they include. */
#ifndef CODEGEN_GATHERER_H
#define CODEGEN_GATHERER_H

#include "codegen/package.h"

#define ISA_HEADER "kernels/simd/isa.h"

/* Until it is added to the package, a file is known by its path in the project. */
typedef struct Gatherer {
    Context *context;
    Package *package;
    Strings substitutes; /* directories whose files stand in for all others of the same name */
    Map available;       /* texts by path */
    Map added;           /* files by path */
    Map names;           /* paths by the name in the package */
} Gatherer;

/* With a package that has neither files nor weights. */
Gatherer gatherer_start(const Module *module, PackageOptions options);

/* `text` is written as shipped files are: with pdrt_ prefixes, and includes by path. */
PackageFile *gatherer_add(Gatherer *gatherer, const char *path, const char *name, FileRole role,
                          const char *text);
/* Adds a shipped file unless it is there, and with a header its source. NULL if there is none. */
PackageFile *gatherer_ship(Gatherer *gatherer, const char *path);
/* Adds the files of a package of another name, which may then be included by their names. */
void gatherer_adopt(Gatherer *gatherer, const Package *inner);
void gatherer_add_build_script(Gatherer *gatherer, const char *text);

/* The first line of each source, by which a later package knows it for one of its own. */
const char *package_banner(const Package *package);
/* What the file at `path` is called in the package. */
const char *package_file_name(const Package *package, const char *path);

#endif
