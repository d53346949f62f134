/* The command line: reads each image in turn, and prints its lines. */
#define _GNU_SOURCE /* for sched_getaffinity */

#include "image_file.h"
#include "print.h"

#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

enum { DONE, AT_FAULT, WRONG_USAGE };
enum { MOST_DEFAULT_THREADS = 8, MOST_THREADS = 1024 };

static const char USAGE[] =
    "usage: ocr [OPTION]... IMAGE...\n"
    "\n"
    "Prints the corners, the score and the text of each line in JPEG and PNG images.\n"
    "An IMAGE of - is the standard input.\n"
    "\n"
    "  --json         print one JSON object for each image\n"
    "  --min-score R  drop lines whose score, from 0 to 1, is below R (default: 0.5)\n"
    "  --threads N    use N threads (default: one for each core, up to 8)\n"
    "  --help         print this\n";

/* CMake writes these from the dictionary's file. */
extern const unsigned char dictionary_text[];
extern const size_t dictionary_bytes;

typedef struct Options {
    bool is_json;
    double least_score;
    int threads;
} Options;

static int default_threads(void) {
    cpu_set_t cores;
    const int count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
    return count < MOST_DEFAULT_THREADS ? count : MOST_DEFAULT_THREADS;
}

static double parse_number(const char *flag, double least, double most, bool is_whole) {
    char *end = NULL;
    const double value = strtod(optarg, &end);
    if (end == optarg || *end || !(value >= least && value <= most) ||
        (is_whole && value != floor(value))) {
        fprintf(stderr, "ocr: %s is '%s', expected a %snumber from %g to %g\n", flag, optarg,
                is_whole ? "whole " : "", least, most);
        exit(WRONG_USAGE);
    }
    return value;
}

/* Leaves the images from `optind` on. */
static Options parse_options(int count, char **words) {
    static const struct option flags[] = {{"json", no_argument, NULL, 'j'},
                                          {"min-score", required_argument, NULL, 's'},
                                          {"threads", required_argument, NULL, 't'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    Options options = {.least_score = 0.5, .threads = default_threads()};
    for (int flag; (flag = getopt_long(count, words, "h", flags, NULL)) != -1;) {
        if (flag == 'j') {
            options.is_json = true;
        } else if (flag == 's') {
            options.least_score = parse_number("--min-score", 0, 1, false);
        } else if (flag == 't') {
            options.threads = (int)parse_number("--threads", 1, MOST_THREADS, true);
        } else {
            fputs(USAGE, flag == 'h' ? stdout : stderr);
            exit(flag == 'h' ? DONE : WRONG_USAGE);
        }
    }
    if (optind == count) {
        fputs(USAGE, stderr);
        exit(WRONG_USAGE);
    }
    return options;
}

static bool read_page(Reader *reader, const char *path, Page *page, Failure *failure) {
    FILE *stream = strcmp(path, "-") == 0 ? stdin : fopen(path, "rb");
    if (!stream) {
        return FAIL(failure, "cannot open it: %s", strerror(errno));
    }
    Image image;
    const bool is_read =
        image_read(stream, &image, failure) && reader_read(reader, &image, page, failure);
    image_free(&image);
    if (stream != stdin) {
        fclose(stream);
    }
    return is_read;
}

/* An image that is at fault does not stop the others. */
static int read_pages(Reader *reader, char **paths, int count, bool is_json) {
    int status = DONE;
    for (int i = 0; i < count; i++) {
        Page page = {0};
        Failure failure;
        if (!read_page(reader, paths[i], &page, &failure)) {
            fprintf(stderr, "ocr: %s: %s\n", paths[i], failure.message);
            status = AT_FAULT;
        } else if (is_json) {
            print_json(stdout, paths[i], &page);
        } else {
            print_rows(stdout, count > 1 ? paths[i] : NULL, &page);
        }
        page_free(&page);
        if (fflush(stdout) != 0 || ferror(stdout)) {
            fprintf(stderr, "ocr: cannot write the result: %s\n", strerror(errno));
            return AT_FAULT;
        }
    }
    return status;
}

int main(int count, char **words) {
    const Options options = parse_options(count, words);
    Failure failure;
    Dictionary dictionary;
    Reader *reader = NULL;
    if (dictionary_parse((const char *)dictionary_text, dictionary_bytes, &dictionary, &failure)) {
        reader = reader_create(&dictionary, options.threads, options.least_score, &failure);
    }
    int status = AT_FAULT;
    if (reader) {
        status = read_pages(reader, words + optind, count - optind, options.is_json);
    } else {
        fprintf(stderr, "ocr: %s\n", failure.message);
    }
    reader_destroy(reader);
    dictionary_free(&dictionary);
    return status;
}
