/* Reading JPEG and PNG files. stb decodes them; here are the checks before, and the tidying after.
 */
#include "image_file.h"

#include <errno.h>
#include <stb_image.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_FILE_MEBIBYTES = 512, MOST_MEGAPIXELS = 200, FIRST_READ = 1 << 16 };

typedef struct Bytes {
    uint8_t *data;
    size_t size;
} Bytes;

static bool holds(Bytes bytes, size_t offset, const char *text) {
    const size_t length = strlen(text);
    return offset + length <= bytes.size && memcmp(bytes.data + offset, text, length) == 0;
}

static bool is_jpeg(Bytes file) {
    return holds(file, 0, "\xFF\xD8\xFF");
}

static bool check_format(Bytes file, Failure *failure) {
    static const struct {
        size_t offset;
        const char *magic, *name;
    } others[] = {
        {0, "%PDF", "a PDF"},
        {0, "GIF8", "a GIF"},
        {0, "II*", "a TIFF"},
        {0, "BM", "a BMP"},
        {8, "WEBP", "a WebP"},
        {4, "ftyp", "a HEIF, AVIF or video"},
        {0, "version https://git-lfs", "a Git LFS pointer"},
    };
    if (is_jpeg(file) || holds(file, 0, "\x89PNG")) {
        return true;
    }
    for (size_t i = 0; i < sizeof others / sizeof *others; i++) {
        if (holds(file, others[i].offset, others[i].magic)) {
            return FAIL(failure, "it is %s file, expected JPEG or PNG", others[i].name);
        }
    }
    return FAIL(failure, file.size == 0 ? "it is empty" : "it is neither JPEG nor PNG");
}

/* Whatever the outcome, the data is the caller's to free. */
static bool read_all(FILE *stream, Bytes *file, Failure *failure) {
    for (size_t room = FIRST_READ; room <= (size_t)MOST_FILE_MEBIBYTES << 20; room *= 2) {
        uint8_t *data = realloc(file->data, room);
        if (!data) {
            return FAIL(failure, "out of memory");
        }
        file->data = data;
        file->size += fread(data + file->size, 1, room - file->size, stream);
        if (ferror(stream)) {
            return FAIL(failure, "cannot read it: %s", strerror(errno));
        }
        if (!check_format(*file, failure)) {
            return false;
        }
        if (file->size < room) {
            return true;
        }
    }
    return FAIL(failure, "it is past the limit of %d MiB", MOST_FILE_MEBIBYTES);
}

/* An unsigned field, or 0 if it lies past the end. */
static size_t field(Bytes bytes, size_t offset, size_t size, bool is_big_endian) {
    size_t value = 0;
    for (size_t i = 0; offset < bytes.size && size <= bytes.size - offset && i < size; i++) {
        value = value << 8 | bytes.data[offset + (is_big_endian ? i : size - 1 - i)];
    }
    return value;
}

/* Exif data is a TIFF file, and the orientation is an entry of its first directory. */
static int exif_orientation(Bytes tiff) {
    enum { ORIENTATION = 0x112, ENTRY_BYTES = 12 };
    static const int turns[] = {0,        0,         MIRROR_X,   TURN_OVER,
                                MIRROR_Y, TRANSPOSE, TURN_RIGHT, TURN_OVER | TRANSPOSE,
                                TURN_LEFT};
    const bool is_big = holds(tiff, 0, "MM");
    const size_t directory = field(tiff, 4, 4, is_big);
    for (size_t i = 0; i < field(tiff, directory, 2, is_big); i++) {
        const size_t entry = directory + 2 + i * ENTRY_BYTES;
        if (field(tiff, entry, 2, is_big) == ORIENTATION) {
            const size_t value = field(tiff, entry + 8, 2, is_big);
            return value < sizeof turns / sizeof *turns ? turns[value] : 0;
        }
    }
    return 0;
}

static int jpeg_orientation(Bytes file) {
    enum { APP1 = 0xFFE1, START_OF_SCAN = 0xFFDA, EXIF_HEADER = 10 };
    for (size_t at = 2; holds(file, at, "\xFF"); at += 2 + field(file, at + 2, 2, true)) {
        const size_t marker = field(file, at, 2, true);
        if (marker == START_OF_SCAN) {
            break;
        }
        if (marker == APP1 && holds(file, at + 4, "Exif") && at + EXIF_HEADER < file.size) {
            return exif_orientation(
                (Bytes){file.data + at + EXIF_HEADER, file.size - at - EXIF_HEADER});
        }
    }
    return 0;
}

/* Lays pixels of red, green, blue and alpha on a backdrop that they stand out from. */
static void flatten(uint8_t *pixels, size_t count) {
    int64_t lightness = 0;
    for (const uint8_t *pixel = pixels; pixel < pixels + 4 * count; pixel += 4) {
        lightness += (int64_t)pixel[3] * (pixel[0] + pixel[1] + pixel[2] - 3 * 128);
    }
    const int backdrop = lightness > 0 ? 0 : 255;
    for (uint8_t *pixel = pixels; pixel < pixels + 4 * count; pixel += 4) {
        for (int i = 0; i < CHANNELS; i++) {
            pixel[i] = (uint8_t)((pixel[i] * pixel[3] + backdrop * (255 - pixel[3]) + 127) / 255);
        }
    }
}

static bool reject_contents(Bytes file, Failure *failure) {
    const char *reason = stbi_failure_reason();
    return FAIL(failure, "the %s is truncated, damaged, or of a kind that stb cannot decode (%s)",
                is_jpeg(file) ? "JPEG" : "PNG", reason && *reason ? reason : "no reason given");
}

static bool decode(Bytes file, Image *image, Failure *failure) {
    int width = 0;
    int height = 0;
    if (!stbi_info_from_memory(file.data, (int)file.size, &width, &height, NULL)) {
        return reject_contents(file, failure);
    }
    if ((double)width * height > MOST_MEGAPIXELS * 1e6) {
        return FAIL(failure, "it has %d by %d pixels, past the limit of %d million", width, height,
                    MOST_MEGAPIXELS);
    }
    uint8_t *pixels = stbi_load_from_memory(file.data, (int)file.size, &width, &height, NULL, 4);
    if (!pixels) {
        return reject_contents(file, failure);
    }
    const size_t count = (size_t)width * (size_t)height;
    uint8_t least_alpha = 255;
    for (size_t i = 0; i < count; i++) {
        least_alpha &= pixels[4 * i + 3];
    }
    if (least_alpha < 255) {
        flatten(pixels, count);
    }
    const bool has_room = image_create(width, height, image, failure);
    for (int channel = 0; has_room && channel < CHANNELS; channel++) {
        uint8_t *restrict plane = image_row(image, channel, 0);
        const uint8_t *colour = pixels + (CHANNELS - 1 - channel);
        for (size_t i = 0; i < count; i++) {
            plane[i] = colour[4 * i];
        }
    }
    stbi_image_free(pixels);
    return has_room;
}

bool image_read(FILE *stream, Image *image, Failure *failure) {
    *image = (Image){0};
    Bytes file = {0};
    bool is_read = read_all(stream, &file, failure) && decode(file, image, failure);
    const int turn = is_read && is_jpeg(file) ? jpeg_orientation(file) : 0;
    free(file.data);
    if (turn != 0 && !image_reorient(image, turn, failure)) {
        image_free(image);
        is_read = false;
    }
    return is_read;
}
