/* The signatures of legacy v2 files. */
#include "frontend/read/legacy.h"

#include <string.h>

#define ZLIB_CONST
#include <zlib.h>

enum { PARAMETER_HEADER_BYTES = 16, TAR_HEADER_BYTES = 512, TAR_MAGIC_AT = 257, GZIP_ONLY = 16 };

static bool has_at(Bytes head, size_t offset, const char *signature, size_t length) {
    return head.size >= offset + length && memcmp(head.data + offset, signature, length) == 0;
}

/* A ModelConfig starts with its type, and then its layers. Before it may come a merged model's
 * length, and the heading of an enclosing TrainerConfig. */
bool legacy_is_network(Bytes head) {
    static const char *const starts[] = {"\n\002nn\022", "\n\014recurrent_nn\022",
                                         "\n\010multi_nn\022", "type: \"nn\"\n",
                                         "type: \"recurrent_nn\"\n"};
    enum { LATEST_START = 14 };
    for (size_t index = 0; index < COUNT_OF(starts); index++) {
        for (size_t offset = 0; offset <= LATEST_START; offset++) {
            if (has_at(head, offset, starts[index], strlen(starts[index]))) {
                return true;
            }
        }
    }
    return false;
}

/* The format 0, the size of a float, and a count. A tensor of today that starts with the same eight
 * bytes has zeros where the count is. */
bool legacy_is_parameter(Bytes head) {
    return head.size >= PARAMETER_HEADER_BYTES && has_at(head, 0, "\0\0\0\0\4\0\0\0", 8) &&
           !has_at(head, 8, "\0\0\0\0", 4);
}

static bool is_tar_of_parameters(Bytes head) {
    return head.size > TAR_HEADER_BYTES && has_at(head, TAR_MAGIC_AT, "ustar", 5) &&
           legacy_is_parameter((Bytes){head.data + TAR_HEADER_BYTES, head.size - TAR_HEADER_BYTES});
}

bool legacy_is_archive(Bytes head) {
    unsigned char start[TAR_HEADER_BYTES + PARAMETER_HEADER_BYTES];
    z_stream stream = {.next_in = head.data,
                       .avail_in = (uInt)head.size,
                       .next_out = start,
                       .avail_out = sizeof start};
    if (!has_at(head, 0, "\x1f\x8b", 2) || inflateInit2(&stream, GZIP_ONLY + MAX_WBITS) != Z_OK) {
        return is_tar_of_parameters(head);
    }
    inflate(&stream, Z_SYNC_FLUSH);
    inflateEnd(&stream);
    return is_tar_of_parameters((Bytes){start, sizeof start - stream.avail_out});
}
