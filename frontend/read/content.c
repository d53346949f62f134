/* The signatures of the files that pdcc is given, rightly or wrongly. */
#include "frontend/read/content.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { CONTENT_HEAD_BYTES = 512 };

#define UNPACK "an archive; unpack it first"
#define PICKLE "a Python pickle, such as a .pdparams checkpoint; " EXPORT_ADVICE
#define WEB_PAGE "a web page; download the file itself"

static const struct {
    size_t offset;
    const char *signature;
    const char *mistake;
} mistakes[] = {
    {0, "version https://git-lfs", "a Git LFS pointer; fetch the file with 'git lfs pull'"},
    {0, "PK\x03\x04", UNPACK},
    {0, "\x1f\x8b", UNPACK},
    {0, "\x80\x02", PICKLE},
    {0, "\x80\x03", PICKLE},
    {0, "\x80\x04", PICKLE},
    {0, "\x80\x05", PICKLE},
    {0, "<!DOCTYPE", WEB_PAGE},
    {0, "<html", WEB_PAGE},
    {257, "ustar", UNPACK},
};

Bytes content_head(Context *context, const char *path) {
    unsigned char *data = NEW_ARRAY(context, unsigned char, CONTENT_HEAD_BYTES + 1);
    FILE *file = fopen(path, "rb");
    if (!file) {
        context_fail(context, "cannot read '%s': %s", path, strerror(errno));
    }
    const size_t size = fread(data, 1, CONTENT_HEAD_BYTES, file);
    fclose(file);
    return (Bytes){data, size};
}

bool content_is_json(Bytes head) {
    const char *text = (const char *)head.data;
    return text[strspn(text, " \t\r\n")] == '{';
}

bool content_is_tensor(Bytes head) {
    return head.size >= 4 && memcmp(head.data, "\0\0\0\0", 4) == 0;
}

const char *content_mistake(Bytes head) {
    if (head.size == 0) {
        return "empty; copy or download it again";
    }
    for (size_t index = 0; index < COUNT_OF(mistakes); index++) {
        const size_t offset = mistakes[index].offset;
        const size_t length = strlen(mistakes[index].signature);
        if (head.size >= offset + length &&
            memcmp(head.data + offset, mistakes[index].signature, length) == 0) {
            return mistakes[index].mistake;
        }
    }
    return NULL;
}
