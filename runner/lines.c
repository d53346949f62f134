/* Cuts the streams of the files into lines, and shuffles those. */
#include "runner/lines.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "runner/stream.h"
#include "support/file.h"
#include "support/text.h"

enum { READ_BYTES = 256 * 1024, LONGEST_LINE = 16 << 20 };

/* A line in the shuffle's buffer. */
typedef struct Held {
    size_t start;
    int64_t line;
    int32_t length;
    int32_t file;
} Held;

/* The text fills the buffer from the front, and a Held for each line from the back. */
typedef struct Shuffle {
    char *buffer;
    size_t capacity;
    Held *lines;
    int64_t count;
    Cursor start; /* of these lines, with how many have been taken */
    double start_fraction;
} Shuffle;

struct Lines {
    Context *context;
    const DataFiles *data;
    DataFile *files; /* in this pass's order */
    Order order;
    Stream *stream;
    bool is_open;  /* whether the stream is on the cursor's file */
    Cursor cursor; /* of the unread text, which lies in `buffer` from `begin` to `end` */
    char *buffer;
    size_t capacity;
    size_t begin;
    size_t end;
    bool has_read_all;
    int64_t earlier_bytes; /* of the files before the cursor's */
    Shuffle shuffle;
};

static void list_under(Context *context, const char *path, DataFiles *data) {
    struct stat status;
    if (stat(path, &status) != 0) {
        context_fail(context, "cannot read '%s': %s", path, strerror(errno));
    }
    if (S_ISREG(status.st_mode)) {
        PUSH(context, &data->files, (DataFile){path, status.st_size});
        return;
    }
    if (!S_ISDIR(status.st_mode)) {
        context_fail(context, "cannot read '%s': it is neither a file nor a directory", path);
    }
    const Strings names = directory_list(context, path);
    EACH(i, names) {
        if (names.items[i][0] != '.') {
            list_under(context, path_join(context, path, names.items[i]), data);
        }
    }
}

static int compare_files(const void *left, const void *right) {
    return strcmp(((const DataFile *)left)->path, ((const DataFile *)right)->path);
}

DataFiles data_files_list(Context *context, const char *path) {
    DataFiles data = {0};
    list_under(context, path, &data);
    if (data.files.count == 0) {
        context_fail(context, "there are no files in '%s'", path);
    }
    qsort(data.files.items, (size_t)data.files.count, sizeof(DataFile), compare_files);
    EACH(i, data.files) {
        const DataFile *file = &data.files.items[i];
        const char *name = file->path + strlen(path);
        data.bytes += file->bytes;
        digest_add_string(&data.digest, name + (name[0] == '/'));
        digest_add(&data.digest, &file->bytes, sizeof file->bytes);
    }
    return data;
}

/* SplitMix64. */
static uint64_t next_random(uint64_t *state) {
    uint64_t bits = *state += UINT64_C(0x9E3779B97F4A7C15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
    return bits ^ bits >> 31;
}

/* The permutation depends on the order's seed and epoch, and on the two numbers. */
static void permute(void *items, int64_t count, size_t size, Order order, int64_t file,
                    int64_t line) {
    const int64_t parts[] = {order.epoch, file, line};
    uint64_t state = order.seed;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        state = next_random(&state) ^ (uint64_t)parts[i];
    }
    for (size_t last = (size_t)count; last > 1; last--) {
        char *chosen = (char *)items + next_random(&state) % last * size;
        char *end = (char *)items + (last - 1) * size;
        for (size_t byte = 0; byte < size; byte++) {
            const char kept = end[byte];
            end[byte] = chosen[byte];
            chosen[byte] = kept;
        }
    }
}

static const char *current_path(const Lines *lines) {
    return lines->files[lines->cursor.file].path;
}

static void open_stream(Lines *lines) {
    stream_open(lines->stream, current_path(lines), lines->cursor.offset);
    lines->is_open = true;
    lines->begin = lines->end = 0;
    lines->has_read_all = false;
}

/* By the first bytes of a file, once it is unpacked. */
static void check_is_text(const Lines *lines) {
    static const char *const mistakes[][2] = {
        {"version https://git-lfs", "a Git LFS pointer; fetch the file with 'git lfs pull'"},
        {"\xFF\xFE", "UTF-16 text; save it as UTF-8"},
        {"\xFE\xFF", "UTF-16 text; save it as UTF-8"},
    };
    const char *mistake = memchr(lines->buffer, 0, lines->end < 512 ? lines->end : 512)
                              ? "not text; unpack any archive, and compress only with gzip"
                              : NULL;
    for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
        const size_t length = strlen(mistakes[i][0]);
        const bool matches = lines->end >= length && !memcmp(lines->buffer, mistakes[i][0], length);
        mistake = matches ? mistakes[i][1] : mistake;
    }
    if (mistake) {
        context_fail(lines->context, "'%s' is %s", current_path(lines), mistake);
    }
}

static void read_more(Lines *lines) {
    const size_t kept = lines->end - lines->begin;
    const char *unread = lines->buffer + lines->begin;
    if (kept > lines->capacity / 2) {
        lines->capacity *= 2;
        lines->buffer = NEW_ARRAY(lines->context, char, lines->capacity);
    }
    memmove(lines->buffer, unread, kept);
    const size_t got = stream_read(lines->stream, lines->buffer + kept, lines->capacity - kept);
    if (got == 0 && stream_problem(lines->stream)) {
        context_fail(lines->context, "%s:%" PRId64 ": %s", current_path(lines),
                     lines->cursor.line + 1, stream_problem(lines->stream));
    }
    lines->begin = 0;
    lines->end = kept + got;
    lines->has_read_all = got == 0;
    if (lines->cursor.offset == 0 && kept == 0) {
        check_is_text(lines);
    }
}

static void consume(Lines *lines, size_t length) {
    const size_t bytes = length + (lines->begin + length < lines->end);
    lines->begin += bytes;
    lines->cursor.offset += (int64_t)bytes;
    lines->cursor.line++;
}

static bool is_blank(const char *text, size_t length) {
    while (length > 0 && (*text == ' ' || *text == '\t' || *text == '\r')) {
        text++;
        length--;
    }
    return length == 0;
}

/* Moves the cursor to the next line in the files' order, and leaves it there. */
static bool peek(Lines *lines, Line *line) {
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    while (lines->cursor.file < lines->data->files.count) {
        if (!lines->is_open) {
            open_stream(lines);
        }
        const char *text = lines->buffer + lines->begin;
        const size_t unread = lines->end - lines->begin;
        const char *newline = memchr(text, '\n', unread);
        const size_t length = newline ? (size_t)(newline - text) : unread;
        if (length > LONGEST_LINE) {
            context_fail(lines->context,
                         "%s:%" PRId64 ": this line is longer than the limit of %d MiB; each row "
                         "must end with LF or CRLF",
                         current_path(lines), lines->cursor.line + 1, LONGEST_LINE >> 20);
        }
        if (!newline && !lines->has_read_all) {
            read_more(lines);
        } else if (unread == 0) {
            lines->is_open = false;
            lines->earlier_bytes += lines->files[lines->cursor.file].bytes;
            lines->cursor = (Cursor){.file = lines->cursor.file + 1};
        } else if (length >= 3 && !memcmp(text, byte_order_mark, 3)) {
            /* Files that were joined have one on a later line too. */
            lines->begin += 3;
            lines->cursor.offset += 3;
        } else if (is_blank(text, length)) {
            consume(lines, length);
        } else {
            *line = (Line){text, length, {current_path(lines), lines->cursor.line + 1}};
            return true;
        }
    }
    return false;
}

static double fraction_read(const Lines *lines) {
    const double bytes = (double)lines->earlier_bytes +
                         (double)lines->cursor.offset * stream_compression(lines->stream);
    return bytes < (double)lines->data->bytes ? bytes / (double)lines->data->bytes : 1;
}

/* The buffer always takes one line, however small the limit. */
static void refill(Lines *lines, int64_t taken) {
    Shuffle *shuffle = &lines->shuffle;
    const size_t limit = (size_t)lines->order.shuffle_bytes;
    Line line;
    bool has_line = peek(lines, &line);
    const size_t needed = has_line ? line.length + sizeof(Held) : 0;
    if (shuffle->capacity < needed || shuffle->capacity < limit) {
        shuffle->capacity =
            ((needed > limit ? 2 * needed : limit) / sizeof(Held) + 1) * sizeof(Held);
        shuffle->buffer = NEW_ARRAY(lines->context, char, shuffle->capacity);
    }
    shuffle->start = lines->cursor;
    shuffle->start.taken = taken;
    shuffle->start_fraction = fraction_read(lines);
    shuffle->lines = (Held *)(void *)(shuffle->buffer + shuffle->capacity);
    shuffle->count = 0;
    for (size_t used = 0; has_line; has_line = peek(lines, &line)) {
        const size_t total = used + line.length + (size_t)(shuffle->count + 1) * sizeof(Held);
        if (total > limit && shuffle->count > 0) {
            break;
        }
        memcpy(shuffle->buffer + used, line.text, line.length);
        *--shuffle->lines =
            (Held){used, line.origin.line, (int32_t)line.length, (int32_t)lines->cursor.file};
        shuffle->count++;
        used += line.length;
        consume(lines, line.length);
    }
    permute(shuffle->lines, shuffle->count, sizeof(Held), lines->order, shuffle->start.file,
            shuffle->start.line);
}

Lines *lines_open(Context *context, const DataFiles *data, Order order, Cursor start) {
    Lines *lines = NEW(context, Lines);
    *lines = (Lines){.context = context,
                     .data = data,
                     .files = COPY_ARRAY(context, DataFile, data->files.items, data->files.count),
                     .order = order,
                     .cursor = {start.file, start.offset, start.line, 0},
                     .buffer = NEW_ARRAY(context, char, READ_BYTES),
                     .capacity = READ_BYTES};
    lines->stream = stream_create(context);
    if (order.shuffles_files) {
        permute(lines->files, data->files.count, sizeof(DataFile), order, -1, 0);
    }
    for (int i = 0; i < start.file && i < data->files.count; i++) {
        lines->earlier_bytes += lines->files[i].bytes;
    }
    if (order.shuffle_bytes > 0) {
        refill(lines, start.taken);
    }
    return lines;
}

bool lines_next(Lines *lines, Line *line) {
    Shuffle *shuffle = &lines->shuffle;
    if (lines->order.shuffle_bytes == 0) {
        const bool has_line = peek(lines, line);
        if (has_line) {
            consume(lines, line->length);
        }
        return has_line;
    }
    if (shuffle->start.taken >= shuffle->count) {
        refill(lines, 0);
    }
    if (shuffle->count == 0) {
        return false;
    }
    const Held *held = &shuffle->lines[shuffle->start.taken++];
    *line = (Line){shuffle->buffer + held->start,
                   (size_t)held->length,
                   {lines->files[held->file].path, held->line}};
    return true;
}

Cursor lines_cursor(const Lines *lines) {
    return lines->order.shuffle_bytes > 0 ? lines->shuffle.start : lines->cursor;
}

double lines_fraction(const Lines *lines) {
    const Shuffle *shuffle = &lines->shuffle;
    const double unseen =
        shuffle->count > 0 ? 1 - (double)shuffle->start.taken / (double)shuffle->count : 0;
    return fraction_read(lines) - unseen * (fraction_read(lines) - shuffle->start_fraction);
}
