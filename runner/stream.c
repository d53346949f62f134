/* zlib's own gzread is not used, as it silently drops whatever follows the last member. */
#include "runner/stream.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <zlib.h>

#include "support/text.h"

enum { STORED_BYTES = 64 * 1024, GZIP_ONLY = 16 + MAX_WBITS };

struct Stream {
    Context *context;
    FILE *file;
    const char *problem;
    bool is_gzipped;
    bool is_in_member;
    double stored_bytes;
    double text_bytes;
    z_stream inflater;
    unsigned char stored[STORED_BYTES];
};

static void close_file(Stream *stream) {
    if (stream->file) {
        fclose(stream->file);
        stream->file = NULL;
    }
}

static void release(void *argument) {
    Stream *stream = argument;
    close_file(stream);
    inflateEnd(&stream->inflater);
}

Stream *stream_create(Context *context) {
    Stream *stream = NEW(context, Stream);
    stream->context = context;
    context_defer(context, release, stream);
    if (inflateInit2(&stream->inflater, GZIP_ONLY) != Z_OK) {
        context_fail(context, "out of memory");
    }
    return stream;
}

static size_t read_stored(Stream *stream, void *buffer, size_t capacity) {
    const size_t got = fread(buffer, 1, capacity, stream->file);
    if (ferror(stream->file)) {
        stream->problem = string_printf(stream->context, "cannot read: %s", strerror(errno));
    }
    stream->stored_bytes += (double)got;
    return got;
}

static void report_damage(Stream *stream, const char *reason) {
    stream->problem = string_printf(stream->context, "the gzip data is damaged: %s", reason);
}

/* Members may follow one another, and so may the zeros with which tapes and archives pad. */
static void inflate_some(Stream *stream) {
    z_stream *inflater = &stream->inflater;
    if (!stream->is_in_member && *inflater->next_in == 0) {
        inflater->next_in++;
        inflater->avail_in--;
    } else if (!stream->is_in_member && *inflater->next_in != 0x1f) {
        report_damage(stream, "other data follows its end");
    } else {
        const int code = inflate(inflater, Z_NO_FLUSH);
        stream->is_in_member = code != Z_STREAM_END;
        if (code == Z_STREAM_END) {
            inflateReset(inflater);
        } else if (code != Z_OK) {
            report_damage(stream, code == Z_BUF_ERROR ? "unexpected end of file"
                                  : inflater->msg     ? inflater->msg
                                                      : zError(code));
        }
    }
}

static size_t read_inflated(Stream *stream, char *buffer, size_t capacity) {
    z_stream *inflater = &stream->inflater;
    inflater->next_out = (unsigned char *)buffer;
    inflater->avail_out = (unsigned)capacity;
    while (inflater->avail_out > 0 && !stream->problem) {
        if (inflater->avail_in == 0) {
            inflater->next_in = stream->stored;
            inflater->avail_in = (unsigned)read_stored(stream, stream->stored, STORED_BYTES);
        }
        if (stream->problem || (inflater->avail_in == 0 && !stream->is_in_member)) {
            break;
        }
        inflate_some(stream);
    }
    return capacity - inflater->avail_out;
}

size_t stream_read(Stream *stream, char *buffer, size_t capacity) {
    const size_t got = stream->problem      ? 0
                       : stream->is_gzipped ? read_inflated(stream, buffer, capacity)
                                            : read_stored(stream, buffer, capacity);
    stream->text_bytes += (double)got;
    return got;
}

static void skip_inflated(Stream *stream, int64_t count) {
    char dropped[16 * 1024];
    for (size_t got = 1; count > 0 && got > 0; count -= (int64_t)got) {
        got = stream_read(stream, dropped,
                          count < (int64_t)sizeof dropped ? (size_t)count : sizeof dropped);
    }
}

void stream_open(Stream *stream, const char *path, int64_t offset) {
    close_file(stream);
    stream->file = fopen(path, "rbe");
    char magic[2] = {0};
    stream->is_gzipped = stream->file && fread(magic, 1, sizeof magic, stream->file) == 2 &&
                         memcmp(magic, "\x1f\x8b", sizeof magic) == 0;
    if (!stream->file || fseeko(stream->file, stream->is_gzipped ? 0 : offset, SEEK_SET) != 0) {
        context_fail(stream->context, "cannot read '%s': %s", path, strerror(errno));
    }
    stream->problem = NULL;
    stream->is_in_member = false;
    stream->stored_bytes = stream->text_bytes = 0;
    stream->inflater.avail_in = 0;
    inflateReset(&stream->inflater);
    skip_inflated(stream, stream->is_gzipped ? offset : 0);
}

const char *stream_problem(const Stream *stream) {
    return stream->problem;
}

double stream_compression(const Stream *stream) {
    return (stream->stored_bytes - stream->inflater.avail_in) / (stream->text_bytes + 1);
}
