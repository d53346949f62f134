/* Reads the list of a library's functions from its headers, so that there is no second list. */
#include "cli/exports.h"

#include <assert.h>
#include <ctype.h>
#include <string.h>

#include "support/text.h"

PackageFiles exports_headers(const Package *package) {
    const char *name = string_printf(package->context, "%s.h", package->options.name);
    PackageFile *header = NULL;
    EACH(i, package->files) {
        if (string_equals(package->files.items[i]->name, name)) {
            header = package->files.items[i];
        }
    }
    assert(header);
    return package_closure(package, header);
}

/* A declaration starts in the first column, and has its name before the first parenthesis. */
static void add_declared(Text *script, const char *line) {
    const char *end = line + strcspn(line, "(\n");
    if (!islower((unsigned char)line[0]) || *end != '(' || string_starts_with(line, "static ") ||
        string_starts_with(line, "typedef ")) {
        return;
    }
    const char *start = end;
    while (start > line && (isalnum((unsigned char)start[-1]) || start[-1] == '_')) {
        start--;
    }
    text_printf(script, "    %.*s;\n", (int)(end - start), start);
}

const char *exports_script(const Package *package) {
    Text script = {.context = package->context};
    text_append(&script, "{\n  global:\n");
    const PackageFiles headers = exports_headers(package);
    EACH(i, headers) {
        for (const char *at = strchr(headers.items[i]->text, '\n'); at; at = strchr(at + 1, '\n')) {
            add_declared(&script, at + 1);
        }
    }
    text_append(&script, "  local: *;\n};\n");
    return text_string(&script);
}
