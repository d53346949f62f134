/* Finding weights, and reading stored tensors. */
#include "tests/frontend/reader_fixture.h"

#include <math.h>

static const SourceVariable *variable(const SourceProgram *program, const char *name) {
    return source_find_variable(program->blocks.items[0], name);
}

static Bytes weight(const char *name, const char *shape) {
    return JOIN(saved_variable(name, FLOAT32, shape, true), saved_op("relu", name, "y", NO_BYTES));
}

/* Bytewise, w_10 sorts before w_2. */
static void put_two_weights(const char *path) {
    put_file(path, saved_block(0, -1, JOIN(weight("w_2", "2"), weight("w_10", "1"))));
}

static Bytes w_10(void) {
    return saved_tensor(FLOAT32, "1", ARRAY_BYTES(float, 10));
}

static Bytes w_2(void) {
    return saved_tensor(FLOAT32, "2", ARRAY_BYTES(float, 2, -2));
}

static void expect_two_weights(const char *path, const char *params) {
    const SourceProgram *program = read_model(path, params);
    assert_memory_equal(variable(program, "w_10")->data, (const float[]){10}, 4);
    assert_memory_equal(variable(program, "w_2")->data, ((const float[]){2, -2}), 8);
}

static void reads_separate_files(void **state) {
    (void)state;
    put_two_weights("__model__");
    expect_refusal(".", NULL, "no weights for './__model__' in '.'");
    put_file("w_2", w_2());
    expect_refusal(".", NULL, "no file for variable 'w_10' in '.', which lacks 1 of the 2");
    put_file("w_10", w_10());
    expect_two_weights(".", NULL);
    expect_two_weights("__model__", ".");
}

static void reads_combined_files(void **state) {
    (void)state;
    put_two_weights("__model__");
    put_file("net.pdiparams", JOIN(w_10(), w_2()));
    expect_refusal(".", NULL, "if they are in './net.pdiparams', give it with --params");
    expect_two_weights(".", "net.pdiparams");
    expect_refusal(".", "absent", "no weights at 'absent'");
    put_file("params", JOIN(w_10(), w_2()));
    expect_two_weights(".", NULL);
    put_file("__params__", JOIN(w_10(), w_2()));
    expect_refusal(".", NULL, "could be './__params__' or './params'");
    put_two_weights("net.pdmodel");
    expect_two_weights("net", NULL);
}

static void needs_only_what_is_read_before_it_is_written(void **state) {
    (void)state;
    const Bytes set = saved_op("fill_constant", NULL, "w", NO_BYTES);
    const Bytes unused = saved_variable("unused", FLOAT32, "1", true);
    put_file("__model__", saved_block(0, -1, JOIN(unused, set, weight("w", "1"))));
    assert_null(variable(read_model(".", NULL), "w")->data);

    const Bytes branch = saved_op("conditional_block", NULL, "w",
                                  saved_attribute("sub_block", 8, field_integer(12, 1)));
    put_file("__model__",
             JOIN(saved_block(0, -1, JOIN(branch, weight("w", "1"))), saved_block(1, 0, set)));
    expect_refusal(".", NULL, "such as 'w'");
}

static void stays_inside_the_directory(void **state) {
    (void)state;
    put_file("w", w_10());
    const char *inner = directory_create_temporary(scratch, ".");
    put_file(path_join(scratch, inner, "__model__"), saved_block(0, -1, weight("../w", "1")));
    expect_refusal(inner, NULL, "no weights for");
}

static const SourceVariable *read_stored(const char *declared_shape, Bytes tensor) {
    put_file("__model__", saved_block(0, -1, weight("w", declared_shape)));
    put_file("w", tensor);
    return variable(read_model(".", NULL), "w");
}

static void widens_half_precision(void **state) {
    (void)state;
    const Bytes halves = ARRAY_BYTES(uint16_t, 0x3c00, 0xc100, 0x0001, 0x7bff, 0xfc00, 0x8000);
    const float wide[] = {1, -2.5F, 0x1p-24F, 65504, -INFINITY, -0.0F};
    assert_memory_equal(read_stored("6", saved_tensor(FLOAT16, "6", halves))->data, wide, 24);
    const Bytes brains = ARRAY_BYTES(uint16_t, 0x3f80, 0xc020);
    assert_memory_equal(read_stored("2", saved_tensor(BFLOAT16, "2", brains))->data, wide, 8);
}

static void trusts_the_stored_type_and_shape(void **state) {
    (void)state;
    const SourceVariable *stored = read_stored("-1", saved_tensor(INT8, "2", text_bytes("ab")));
    assert_int_equal(stored->element, ELEMENT_I8);
    assert_int_equal(stored->shape.items[0], 2);
    assert_int_equal(read_stored("1 2", w_2())->shape.count, 1);
    stored = read_stored("1", saved_tensor(COMPLEX64, "1", ARRAY_BYTES(float, 1, 2)));
    assert_string_equal(stored->unsupported_element, "complex64");
    assert_null(stored->data);
}

static void passes_over_sequence_offsets(void **state) {
    (void)state;
    const Bytes plain = w_10();
    const Bytes with_offsets = JOIN(ARRAY_BYTES(uint32_t, 0), ARRAY_BYTES(uint64_t, 1, 16, 0, 1),
                                    (Bytes){plain.data + 12, plain.size - 12});
    assert_memory_equal(read_stored("1", with_offsets)->data, (const float[]){10}, 4);
}

static void names_the_fault_in_a_combined_file(void **state) {
    (void)state;
    put_two_weights("net.pdmodel");
    const Bytes whole = JOIN(w_10(), w_2());
    const struct {
        Bytes contents;
        const char *message;
    } files[] = {
        {NO_BYTES, "it is empty"},
        {text_bytes("version https://git-lfs"), "a Git LFS pointer"},
        {saved_block(0, -1, NO_BYTES), "it is a program"},
        {text_bytes("anything else"), "variable 'w_10' has a version other than 0"},
        {w_10(), "ends before variable 'w_2'"},
        {{whole.data, whole.size - 1}, "is truncated: variable 'w_2' needs 8 bytes"},
        {JOIN(whole, w_10()), "28 bytes left over after 'w_2'"},
        {JOIN(w_2(), w_10()),
         "float32[2] for variable 'w_10', but the program declares float32[1]"},
        {saved_tensor(INT64, "1", ARRAY_BYTES(int64_t, 1)), "holds int64[1] for variable 'w_10'"},
        {saved_tensor(99, "1", NO_BYTES), "an unknown element type"},
        {saved_tensor(FLOAT32, "-1", NO_BYTES), "an impossible shape"},
        {saved_tensor(FLOAT32, "4294967296 4294967296", NO_BYTES), "an impossible shape"},
    };
    for (size_t index = 0; index < COUNT_OF(files); index++) {
        put_file("net.pdiparams", files[index].contents);
        expect_refusal("net", NULL, files[index].message);
        expect_text(context_message(scratch), "'./net.pdiparams'");
    }
    assert_true(count_refused_damage("net", "net.pdiparams", whole) > (int)whole.size);
}

static void allocates_nothing_that_the_file_lacks(void **state) {
    (void)state;
    put_file("__model__", saved_block(0, -1, weight("w", "-1")));
    put_file("w", saved_tensor(FLOAT32, "1000000000000000", NO_BYTES));
    expect_refusal(".", NULL, "needs 4000000000000000 bytes");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        READER_TEST(reads_separate_files),
        READER_TEST(reads_combined_files),
        READER_TEST(needs_only_what_is_read_before_it_is_written),
        READER_TEST(stays_inside_the_directory),
        READER_TEST(widens_half_precision),
        READER_TEST(trusts_the_stored_type_and_shape),
        READER_TEST(passes_over_sequence_offsets),
        READER_TEST(names_the_fault_in_a_combined_file),
        READER_TEST(allocates_nothing_that_the_file_lacks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
