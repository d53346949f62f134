/* Looks up an embedded file. */
#include "codegen/embedded_text.h"

#include <assert.h>
#include <string.h>

#include "codegen/embedded.h"

const char *embedded_text(const char *path) {
    int index = 0;
    while (index < embedded_file_count && strcmp(embedded_files[index].path, path) != 0) {
        index++;
    }
    assert(index < embedded_file_count);
    return embedded_files[index].text;
}
