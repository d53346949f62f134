/* One of the files in embedded.h, by its path. */
#ifndef CODEGEN_EMBEDDED_TEXT_H
#define CODEGEN_EMBEDDED_TEXT_H

/* The file must be there. */
const char *embedded_text(const char *path);

#endif
