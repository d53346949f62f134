/* The signatures of the files that pdcc is given, rightly or wrongly. */
#include "frontend/read/content.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "frontend/read/legacy.h"

enum { CONTENT_HEAD_BYTES = 1024 };

#define UNPACK "an archive; unpack it first"
#define WEB_PAGE "a web page; download the file itself"
#define LEGACY "legacy v2 engine, which Paddle removed in 1.3"
#define REBUILD "write the network again in today's Paddle, load the weights, and export it"

static const struct {
    size_t offset;
    const char *signature;
    const char *mistake;
} mistakes[] = {
    {0, "version https://git-lfs", "a Git LFS pointer; fetch the file with 'git lfs pull'"},
    {0, "PK\x03\x04", UNPACK},
    {0, "\x1f\x8b", UNPACK},
    {0, "BZh", UNPACK},
    {0, "\3757zXZ", UNPACK},
    {0, "7z\xbc\xaf", UNPACK},
    {0, "Rar!", UNPACK},
    {0, "\x28\xb5\x2f\xfd", UNPACK},
    {0, "\x93NUMPY", "a NumPy array; an input goes after --input"},
    {0, "<!DOCTYPE", WEB_PAGE},
    {0, "<!doctype", WEB_PAGE},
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

Bytes content_without_mark(Bytes contents) {
    const bool is_marked = contents.size >= 3 && memcmp(contents.data, "\xef\xbb\xbf", 3) == 0;
    return is_marked ? (Bytes){contents.data + 3, contents.size - 3} : contents;
}

bool content_is_json(Bytes head) {
    const char *text = (const char *)content_without_mark(head).data;
    return text[strspn(text, " \t\r\n")] == '{';
}

bool content_is_tensor(Bytes head) {
    return head.size >= 4 && memcmp(head.data, "\0\0\0\0", 4) == 0 && !legacy_is_parameter(head);
}

bool content_is_pickle(Bytes head) {
    return head.size >= 2 && head.data[0] == 0x80 && head.data[1] >= 2 && head.data[1] <= 5;
}

const char *content_mistake(Bytes head) {
    if (head.size == 0) {
        return "empty; copy or download it again";
    }
    if (legacy_is_network(head)) {
        return "a network for the " LEGACY ". It has layers instead of ops, and pdcc reads only "
               "programs of ops; " REBUILD;
    }
    if (legacy_is_parameter(head) || legacy_is_archive(head)) {
        return "weights from the " LEGACY ". Such files hold no network, which was Python source, "
               "so there is nothing to compile; " REBUILD;
    }
    if (content_is_pickle(head)) {
        return "a Python pickle, such as a .pdparams checkpoint; " EXPORT_ADVICE;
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
