/* Writing what was read, for people or as JSON. */
#include "print.h"

#include "utf8.h"

#include <math.h>

void print_rows(FILE *stream, const char *path, const Page *page) {
    for (const Line *line = page->lines; line < page->lines + page->count; line++) {
        if (path) {
            fprintf(stream, "%s\t", path);
        }
        for (int i = 0; i < 4; i++) {
            const Point corner = line->box.corners[i];
            fprintf(stream, "%ld,%ld%c", lround(corner.x), lround(corner.y), i < 3 ? ' ' : '\t');
        }
        fprintf(stream, "%.3f\t%s\n", line->score, line->text);
    }
}

/* A path may hold any bytes, and JSON only Unicode. */
static void print_string(FILE *stream, const char *text) {
    fputc('"', stream);
    while (*text) {
        const int length = utf8_length(text);
        if (length == 0) {
            fputs("\\ufffd", stream);
        } else if (*text == '"' || *text == '\\') {
            fprintf(stream, "\\%c", *text);
        } else if ((unsigned char)*text < ' ') {
            fprintf(stream, "\\u%04x", (unsigned)*text);
        } else {
            fwrite(text, 1, (size_t)length, stream);
        }
        text += length > 0 ? length : 1;
    }
    fputc('"', stream);
}

void print_json(FILE *stream, const char *path, const Page *page) {
    fputs("{\"image\": ", stream);
    print_string(stream, path);
    fprintf(stream, ", \"width\": %d, \"height\": %d, \"lines\": [", page->width, page->height);
    for (const Line *line = page->lines; line < page->lines + page->count; line++) {
        fputs(line > page->lines ? ", {\"text\": " : "{\"text\": ", stream);
        print_string(stream, line->text);
        fprintf(stream, ", \"score\": %.4f, \"box\": [", line->score);
        for (int i = 0; i < 4; i++) {
            const Point corner = line->box.corners[i];
            fprintf(stream, "[%ld, %ld]%s", lround(corner.x), lround(corner.y),
                    i < 3 ? ", " : "]}");
        }
    }
    fputs("]}\n", stream);
}
