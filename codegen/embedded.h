/* The files that pdcc writes out, such as runtime/ and kernels/, as they were when it was built. */
#ifndef CODEGEN_EMBEDDED_H
#define CODEGEN_EMBEDDED_H

typedef struct EmbeddedFile {
    const char *path; /* from the project's root */
    const char *text;
} EmbeddedFile;

/* Sorted by path. The build generates them. */
extern const EmbeddedFile embedded_files[];
extern const int embedded_file_count;

#endif
