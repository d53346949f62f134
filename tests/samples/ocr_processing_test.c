/* All that samples/ocr does before and after its models. */
#include "samples/ocr/dictionary.h"
#include "samples/ocr/image_file.h"
#include "samples/ocr/regions.h"
#include "samples/ocr/sizes.h"
#include "tests/runtime/assertions.h"

#include <math.h>
#include <stdlib.h>

#ifndef __clang_analyzer__ /* stb's code is not ours to lint */
#define STB_IMAGE_WRITE_IMPLEMENTATION
#endif
#include <stb_image_write.h>

static Failure failure;

static void assert_box(const Box *box, Box expected) {
    for (int i = 0; i < 4; i++) {
        assert_float_equal(box->corners[i].x, expected.corners[i].x, 1e-4);
        assert_float_equal(box->corners[i].y, expected.corners[i].y, 1e-4);
    }
}

static Box upright(double left, double top, double right, double bottom) {
    return (Box){{{left, top}, {right, top}, {right, bottom}, {left, bottom}}};
}

static Image grey(int width, int height, const uint8_t *shades) {
    Image image;
    assert_true(image_create(width, height, &image, &failure));
    for (int channel = 0; channel < CHANNELS; channel++) {
        memcpy(image_row(&image, channel, 0), shades, (size_t)width * (size_t)height);
    }
    return image;
}

/* Frees the image too. */
static void assert_grey(Image image, int width, int height, const uint8_t *shades) {
    assert_int_equal(image.width, width);
    assert_int_equal(image.height, height);
    for (int channel = 0; channel < CHANNELS; channel++) {
        assert_memory_equal(image_row(&image, channel, 0), shades, (size_t)width * (size_t)height);
    }
    image_free(&image);
}

static void fits_the_least_rectangle(void **state) {
    (void)state;
    Pixel scratch[12];
    Box box = box_around((Pixel[]){{8, 8}, {3, 0}, {8, 10}, {6, 5}, {11, 6}, {0, 4}}, 6, scratch);
    box_start_at_top_left(&box);
    assert_box(&box, (Box){{{3, 0}, {11, 6}, {8, 10}, {0, 4}}});
    box = box_around((Pixel[]){{2, 3}}, 1, scratch);
    assert_box(&box, upright(2, 3, 2, 3));
    box = box_around((Pixel[]){{0, 0}, {6, 8}, {3, 4}, {6, 8}}, 4, scratch);
    assert_float_equal(box_side(&box, 0) + box_side(&box, 1), 10, 0);
}

/* The corners are those of cv2.boxPoints(cv2.minAreaRect(...)), in OpenCV 4.11. */
static void rounds_a_rectangle_as_opencv_does(void **state) {
    (void)state;
    Pixel scratch[16];
    Pixel low[] = {{667, 513}, {684, 514}, {684, 520}, {666, 521},
                   {457, 521}, {364, 520}, {364, 514}, {448, 513}};
    Box box = box_around(low, 8, scratch);
    box_start_at_top_left(&box);
    assert_true(box.corners[0].x == 363.99997F && box.corners[2].y == 520.99994F);
    Pixel exact[] = {{239, 549}, {250, 550}, {250, 565}, {247, 566},
                     {208, 566}, {190, 565}, {190, 550}, {192, 549}};
    box = box_around(exact, 8, scratch);
    box_start_at_top_left(&box);
    assert_true(box.corners[0].y == 549 && box.corners[2].y == 566);
}

static void grows_by_area_over_perimeter(void **state) {
    (void)state;
    const Box flat = upright(20, 20, 120, 40);
    Box grown = box_grow(&flat, 1.6);
    assert_box(&grown, upright(7, 7, 133, 53));
    grown = box_grow(&(Box){{{30, 0}, {110, 60}, {80, 100}, {0, 40}}}, 1.5);
    assert_float_equal(fmax(box_side(&grown, 0), box_side(&grown, 1)), 150, 1.5);
    assert_float_equal(fmin(box_side(&grown, 0), box_side(&grown, 1)), 100, 1.5);
}

static void sorts_by_lines(void **state) {
    (void)state;
    Box boxes[] = {upright(0, 30, 9, 39), upright(50, 10, 59, 19), upright(5, 14, 9, 19)};
    boxes_sort(boxes, 3);
    assert_true(boxes[0].corners[0].x == 5 && boxes[1].corners[0].x == 50);
}

enum { MAP_SIDE = 96 };
static float map_values[MAP_SIDE][MAP_SIDE];

static void paint(int left, int top, int right, int bottom, float value) {
    for (int y = top; y <= bottom; y++) {
        for (int x = left; x <= right; x++) {
            map_values[y][x] = value;
        }
    }
}

/* Finds the boxes on an image twice as large, and clears the map. */
static void assert_boxes(int count, const Box *expected) {
    Boxes boxes;
    const Map map = {(const float *)map_values, MAP_SIDE, MAP_SIDE};
    assert_true(regions_find(&map, 2 * MAP_SIDE, 2 * MAP_SIDE, &boxes, &failure));
    assert_int_equal(boxes.count, count);
    for (int i = 0; i < count; i++) {
        assert_box(&boxes.items[i], expected[i]);
    }
    free(boxes.items);
    memset(map_values, 0, sizeof map_values);
}

static void finds_regions_that_are_large_and_sure(void **state) {
    (void)state;
    assert_boxes(0, NULL);
    paint(10, 10, 49, 19, 0.9F);
    paint(10, 40, 49, 49, 0.4F);
    paint(70, 70, 71, 71, 1);
    paint(56, 86, 95, 95, 0.9F);
    assert_boxes(2, (Box[]){upright(8, 8, 112, 52), upright(100, 160, 191, 191)});
    paint(0, 0, MAP_SIDE - 1, MAP_SIDE - 1, 1);
    assert_boxes(1, (Box[]){upright(0, 0, 191, 191)});
    paint(0, 0, MAP_SIDE - 1, MAP_SIDE - 1, NAN);
    assert_boxes(0, NULL);
}

static void joins_what_touches(void **state) {
    (void)state;
    paint(10, 10, 49, 19, 1); /* two arms that meet only below, and a gap of one pixel */
    paint(20, 10, 23, 15, 0);
    paint(40, 10, 40, 19, 0);
    assert_boxes(1, (Box[]){upright(8, 8, 112, 52)});
}

static void bounds_the_sizes(void **state) {
    (void)state;
    const Size cases[][2] = {
        {{640, 480}, {992, 736}}, {{1000, 800}, {992, 800}}, {{4000, 3000}, {1984, 1504}},
        {{1, 1}, {736, 736}},     {{1, 60000}, {96, 5888}},  {{2000, 1}, {4000, 992}},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        Size size = working_size(cases[i][0]);
        size.height += 2 * letterbox_rows(size);
        size = detector_size(size);
        assert_int_equal(size.width, cases[i][1].width);
        assert_int_equal(size.height, cases[i][1].height);
    }
    assert_int_equal(recogniser_width((Size){305, 39}, 48, 320), 375);
    assert_int_equal(recogniser_width((Size){39, 39}, 48, 320), 320);
    assert_int_equal(recogniser_width((Size){4000, 4}, 48, 320), 9600);
    assert_int_equal(scaled_width((Size){1, 2000}, 48, 320), 1);
}

static void resizes_between_centres(void **state) {
    (void)state;
    Image image = grey(2, 2, (uint8_t[]){0, 100, 200, 40});
    Image resized;
    assert_true(image_resize(&image, 4, 3, &resized, &failure));
    assert_grey(resized, 4, 3, (uint8_t[]){0, 25, 75, 100, 100, 93, 78, 70, 200, 160, 80, 40});
    assert_true(image_resize(&image, 1, 1, &resized, &failure));
    assert_grey(resized, 1, 1, (uint8_t[]){85});
    assert_true(image_resize(&image, 2, 2, &resized, &failure));
    assert_grey(resized, 2, 2, image.pixels);
    image_free(&image);
}

static void turns_pads_and_normalises(void **state) {
    (void)state;
    Image image = grey(3, 2, (uint8_t[]){1, 2, 3, 4, 5, 6});
    assert_true(image_reorient(&image, TURN_LEFT, &failure));
    assert_memory_equal(image.pixels, ((uint8_t[]){3, 6, 2, 5, 1, 4}), 6);
    assert_true(image_reorient(&image, TURN_OVER, &failure));
    assert_true(image_letterbox(&image, 1, &failure));
    assert_grey(image, 2, 5, (uint8_t[]){0, 0, 4, 1, 5, 2, 6, 3, 0, 0});
    float values[9];
    memset(values, 1, sizeof values);
    image_normalise(&(Image){(uint8_t[]){0, 255, 255, 0, 51, 0}, 2, 1}, 3, values);
    assert_memory_equal(values, ((float[]){-1, 1, 0, 1, -1, 0, -0.6F, -1, 0}), sizeof values);
}

static void crops_at_any_angle(void **state) {
    (void)state;
    uint8_t ramp[24][24];
    for (int i = 0; i < 24 * 24; i++) {
        ramp[i / 24][i % 24] = (uint8_t)(5 * (i / 24) + 5 * (i % 24));
    }
    Image image = grey(24, 24, (const uint8_t *)ramp);
    Image crop;
    const Box corner = upright(22, 22, 25, 24);
    assert_true(image_crop(&image, &corner, &crop, &failure));
    assert_grey(crop, 3, 2, (uint8_t[]){220, 225, 225, 225, 230, 230});
    assert_true(image_crop(&image, &(Box){{{8, 4}, {16, 10}, {13, 14}, {5, 8}}}, &crop, &failure));
    assert_true(crop.width == 10 && crop.height == 5);
    for (int i = 0; i < 50; i++) {
        assert_true(abs(crop.pixels[i] - (60 + 7 * (i % 10) + i / 10)) <= 1);
    }
    image_free(&crop);
    assert_true(image_crop(&image, &(Box){{{0, 0}, {9, 0}, {9, 0}, {0, 9}}}, &crop, &failure));
    assert_true(crop.width == 12 && crop.pixels[8] == 30);
    image_free(&crop);
    image_free(&image);
}

static uint8_t file[4096];
static size_t file_bytes;

static void append(void *unused, void *data, int bytes) {
    (void)unused;
    memcpy(file + file_bytes, data, (size_t)bytes);
    file_bytes += (size_t)bytes;
}

static void write_png(int width, int channels, const uint8_t *row) {
    file_bytes = 0;
    assert_true(stbi_write_png_to_func(append, NULL, width, 1, channels, row, 0));
}

static bool read_bytes(const void *bytes, size_t count, Image *image) {
    FILE *stream = tmpfile();
    assert_int_equal(fwrite(bytes, 1, count, stream), count);
    rewind(stream);
    const bool is_read = image_read(stream, image, &failure);
    fclose(stream);
    return is_read;
}

static void reads_colour_and_transparency(void **state) {
    (void)state;
    Image image;
    write_png(2, 3, (uint8_t[]){1, 2, 3, 4, 5, 6});
    assert_true(read_bytes(file, file_bytes, &image));
    assert_memory_equal(image.pixels, ((uint8_t[]){3, 6, 2, 5, 1, 4}), 6);
    image_free(&image);
    write_png(3, 2, (uint8_t[]){0, 255, 0, 55, 0, 0});
    assert_true(read_bytes(file, file_bytes, &image));
    assert_grey(image, 3, 1, (uint8_t[]){0, 200, 255});
    write_png(2, 2, (uint8_t[]){255, 255, 255, 0});
    assert_true(read_bytes(file, file_bytes, &image));
    assert_grey(image, 2, 1, (uint8_t[]){255, 0});
}

static void turns_a_photo_as_its_exif_says(void **state) {
    (void)state;
    enum { EXIF_BYTES = 30, ORIENTATION = 31, DIRECTORY = 16 };
    static const uint8_t lit[16][24] = {{255}};
    /* Where the top left pixel belongs, for orientations 1 to 8. */
    const Pixel places[] = {{0, 0}, {23, 0}, {23, 15}, {0, 15}, {0, 0}, {15, 0}, {15, 23}, {0, 23}};
    file_bytes = EXIF_BYTES + 4;
    assert_true(stbi_write_jpg_to_func(append, NULL, 24, 16, 1, lit, 100));
    memset(file, 0, EXIF_BYTES + 6);
    const char exif[] = "\xFF\xD8\xFF\xE1\0\x20"
                        "Exif\0\0MM\0*\0\0\0\x08\0\1\x01\x12\0\3\0\0\0\1";
    memcpy(file, exif, sizeof exif);
    Image image;
    for (int i = 0; i < 8; i++) {
        file[ORIENTATION] = (uint8_t)(i + 1);
        assert_true(read_bytes(file, file_bytes, &image));
        assert_int_equal(image.width, i < 4 ? 24 : 16);
        assert_true(image_row(&image, 0, places[i].y)[places[i].x] > 200);
        image_free(&image);
    }
    file[DIRECTORY] = 0xFF;
    assert_true(read_bytes(file, file_bytes, &image));
    assert_int_equal(image.width, 24);
    image_free(&image);
    for (size_t count = 0; count < file_bytes - 2; count += 7) {
        assert_false(read_bytes(file, count, &image));
    }
}

static void says_what_is_wrong_with_a_file(void **state) {
    (void)state;
    const char *cases[][2] = {{"", "it is empty"},
                              {"%PDF-1.7", "it is a PDF file"},
                              {"RIFF....WEBP", "it is a WebP file"},
                              {"<html>", "neither JPEG nor PNG"},
                              {"\xFF\xD8\xFF", "the JPEG is truncated"}};
    Image image;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_false(read_bytes(cases[i][0], strlen(cases[i][0]), &image));
        assert_contains(failure.message, cases[i][1]);
    }
    write_png(2, 1, (uint8_t[]){1, 2});
    assert_false(read_bytes(file, file_bytes - 20, &image));
    assert_contains(failure.message, "the PNG is truncated");
    file[18] = file[22] = 0x40;
    assert_false(read_bytes(file, file_bytes, &image));
    assert_contains(failure.message, "16386 by 16385 pixels, past the limit");
}

static void reads_dictionaries_as_people_have_them(void **state) {
    (void)state;
    const char *texts[] = {
        "天\n'\n　\n",
        "\xEF\xBB\xBF天\r\n'\r\n\r\n　",
        "天 \n'\t\n　 \n   \n",
        "PostProcess:\r\n  character_dict:\r\n  - 天\r\n  - ''''\r\n  - 　\r\n  name: CTC\r\n",
        "character_dict:\n- \"\\u5929\"\n- \"\\x27\"\n- '　'",
    };
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        Dictionary dictionary;
        assert_true(dictionary_parse(texts[i], strlen(texts[i]), &dictionary, &failure));
        assert_int_equal(dictionary.count, 3);
        assert_string_equal(dictionary.entries[0], "天");
        assert_string_equal(dictionary.entries[1], "'");
        assert_string_equal(dictionary.entries[2], "　");
        dictionary_free(&dictionary);
    }
    const char *faults[][2] = {{"\n", "no characters"},
                               {"a\n\xCC\xEC\n", "line 2 of the dictionary is not UTF-8"},
                               {"a\n \n  \nb", "entry 3 of the dictionary is only white space"},
                               {"character_dict:\n- 'a", "malformed entry: - 'a"},
                               {"character_dict:\n- \"\\", "malformed"}};
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        Dictionary dictionary;
        assert_false(dictionary_parse(faults[i][0], strlen(faults[i][0]), &dictionary, &failure));
        assert_contains(failure.message, faults[i][1]);
        dictionary_free(&dictionary);
    }
}

static void decodes_repeats_blanks_and_spaces(void **state) {
    (void)state;
    const float steps[] = {0, 0.5F, 0, 0, 0, 0.9F, 0, 0, 1, 0, 0, 0,
                           0, 0.5F, 0, 0, 0, 0,    0, 1, 0, 0, 1, 0};
    Dictionary dictionary;
    assert_true(dictionary_parse("a\n天", 5, &dictionary, &failure));
    double score = 0;
    char *text = dictionary_decode(&dictionary, steps, 6, 4, &score, &failure);
    assert_string_equal(text, "aa 天");
    assert_float_equal(score, 0.75, 0);
    free(text);
    text = dictionary_decode(&dictionary, steps + 8, 1, 4, &score, &failure);
    assert_true(*text == '\0' && score == 0);
    free(text);
    assert_null(dictionary_decode(&dictionary, steps, 4, 6, &score, &failure));
    assert_contains(failure.message, "needs a dictionary of 4 characters");
    dictionary_free(&dictionary);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fits_the_least_rectangle),
        cmocka_unit_test(rounds_a_rectangle_as_opencv_does),
        cmocka_unit_test(grows_by_area_over_perimeter),
        cmocka_unit_test(sorts_by_lines),
        cmocka_unit_test(finds_regions_that_are_large_and_sure),
        cmocka_unit_test(joins_what_touches),
        cmocka_unit_test(bounds_the_sizes),
        cmocka_unit_test(resizes_between_centres),
        cmocka_unit_test(turns_pads_and_normalises),
        cmocka_unit_test(crops_at_any_angle),
        cmocka_unit_test(reads_colour_and_transparency),
        cmocka_unit_test(turns_a_photo_as_its_exif_says),
        cmocka_unit_test(says_what_is_wrong_with_a_file),
        cmocka_unit_test(reads_dictionaries_as_people_have_them),
        cmocka_unit_test(decodes_repeats_blanks_and_spaces),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
