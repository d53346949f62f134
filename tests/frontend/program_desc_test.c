/* Finding programs, and reading ProgramDesc. */
#include "tests/frontend/reader_fixture.h"

static Bytes column(int position) {
    return saved_attribute("col", 0, field_integer(3, position));
}

static Bytes runs_block(int index) {
    return saved_op("while", NULL, NULL, saved_attribute("sub_block", 8, field_integer(12, index)));
}

/* Feeds are saved in reverse order. */
static Bytes small_program(void) {
    const Bytes main_block =
        JOIN(saved_variable("a", FLOAT16, "-1 3", false), saved_variable("b", INT64, "", false),
             saved_variable("c", COMPLEX64, "2", false), saved_op("feed", "feed", "b", column(1)),
             saved_op("feed", "feed", "a", column(0)), runs_block(1),
             saved_op("fetch", "c", "fetch", column(0)));
    return JOIN(saved_block(0, -1, main_block),
                saved_block(1, 0, saved_op("relu", "a", "c", NO_BYTES)),
                field_bytes(4, field_integer(1, 2006002)));
}

static void reads_blocks_feeds_and_fetches(void **state) {
    (void)state;
    put_file("__model__", small_program());
    assert_string_equal(source_print(scratch, read_model(".", NULL)),
                        "ProgramDesc, Paddle 2.6.2\n"
                        "feed a: f32[?,3]\n"
                        "feed b: i64[]\n"
                        "block 0\n"
                        "  while() {sub_block=block 1}\n"
                        "    block 1\n"
                        "      Out=c: complex64[2] = relu(X=a)\n"
                        "fetch c: complex64[2]\n");
}

static void reads_every_width_of_attribute(void **state) {
    (void)state;
    const Bytes scalar = JOIN(field_integer(1, 2), field_integer(3, INT64_MAX - 1));
    const Bytes attributes = JOIN(
        saved_attribute("ints", 3, JOIN(field_integer(6, -1), field_integer(6, 2))),
        saved_attribute("floats", 4, field_bytes(7, ARRAY_BYTES(float, -2.5F, 1e30F))),
        saved_attribute("none", 11, NO_BYTES), saved_attribute("flag", 6, field_integer(10, 1)),
        saved_attribute("scalar", 16, field_bytes(20, scalar)),
        saved_attribute("text", 2, field_text(5, "a\nb")),
        saved_attribute("axis", 13, field_text(17, "v")));
    put_file("model", saved_block(0, -1, saved_op("op", NULL, NULL, attributes)));
    const SourceProgram *program = read_model(".", NULL);
    expect_text(source_print(scratch, program),
                "op() {ints=[-1,2], floats=[-2.5,1e+30], none=[], flag=1, "
                "scalar=9223372036854775806, text=\"a\\");
    const SourceOp *op = program->blocks.items[0]->ops.items[0];
    assert_int_equal(source_find_attribute(op, "floats")->integers.items[0], -2);
    assert_int_equal(source_find_attribute(op, "floats")->integers.items[1], INT64_MAX);
    assert_int_equal(source_find_attribute(op, "axis")->kind, SOURCE_VARIABLES);
    assert_null(source_find_attribute(op, "absent"));
    assert_int_equal(source_slot(&op->inputs, "X").count, 0);
}

static void finds_a_program_by_directory_prefix_or_content(void **state) {
    (void)state;
    expect_refusal(".", NULL, "no program in '.'");
    expect_refusal("net", NULL, "no model at 'net'");
    put_file("net.pdparams", text_bytes("\x80\x02}"));
    expect_refusal(".", NULL, "has weights only");
    put_file("labels.json", text_bytes("{\"cat\": 1}"));
    put_file("any.bin", small_program());
    assert_string_equal(read_model(".", NULL)->path, "./any.bin");
    put_file("net.pdmodel", small_program());
    put_file("._net.pdmodel", text_bytes("resource fork"));
    assert_string_equal(read_model(".", NULL)->path, "./net.pdmodel");
    assert_string_equal(read_model("net", NULL)->path, "net.pdmodel");
    put_file("other.pdmodel", small_program());
    expect_refusal(".", NULL, "2 programs: './net.pdmodel', './other.pdmodel'");
}

static void says_what_a_wrong_file_is(void **state) {
    (void)state;
    const Bytes program = small_program();
    const struct {
        Bytes contents;
        const char *message;
    } files[] = {
        {NO_BYTES, "it is empty"},
        {text_bytes("version https://git-lfs.github.com/spec/v1\n"), "a Git LFS pointer"},
        {text_bytes("PK\x03\x04"), "an archive"},
        {text_bytes("\x80\x04"), "a Python pickle"},
        {text_bytes("hello"), "neither a ProgramDesc nor PIR JSON"},
        {text_bytes("{}"), "this JSON is not a Paddle program"},
        {saved_tensor(FLOAT32, "0", NO_BYTES), "a weights file"},
        {{program.data, 20}, "__model__: the program is truncated: it has 20 bytes"},
        {JOIN(program, text_bytes("\x07")), "cannot be decoded"},
    };
    for (size_t index = 0; index < COUNT_OF(files); index++) {
        put_file("__model__", files[index].contents);
        expect_refusal(".", NULL, files[index].message);
    }
}

static void expect_program_refused(Bytes program, const char *message) {
    put_file("__model__", program);
    expect_refusal(".", NULL, message);
}

static void refuses_blocks_that_form_no_tree(void **state) {
    (void)state;
    const Bytes empty = saved_block(0, -1, NO_BYTES);
    expect_program_refused(JOIN(empty, saved_block(1, 2, NO_BYTES), saved_block(2, 1, NO_BYTES)),
                           "block 1 lies inside itself");
    expect_program_refused(JOIN(empty, saved_block(1, 0, runs_block(1))), "inside itself");
    expect_program_refused(JOIN(empty, saved_block(1, 9, NO_BYTES)), "refers to block 9");
    expect_program_refused(saved_block(0, -1, runs_block(0)), "more than one place");
    expect_program_refused(
        JOIN(saved_block(0, -1, JOIN(runs_block(1), runs_block(1))), saved_block(1, 0, NO_BYTES)),
        "more than one place");
    Bytes deep = NO_BYTES;
    for (int index = 0; index <= SOURCE_DEPTH_LIMIT + 1; index++) {
        deep = JOIN(deep, saved_block(index, index - 1, NO_BYTES));
    }
    expect_program_refused(deep, "inside more than 64 others");
}

static void refuses_malformed_ops(void **state) {
    (void)state;
    expect_program_refused(saved_block(0, -1, saved_op("feed", NULL, "x", NO_BYTES)),
                           "the feed 'x' is not declared");
    expect_program_refused(saved_block(0, -1, saved_op("fetch", NULL, NULL, NO_BYTES)),
                           "names 0 variables");
    expect_program_refused(
        saved_block(0, -1, saved_op("op", NULL, NULL, saved_attribute("a", 99, NO_BYTES))),
        "attribute 'a' has the unknown type 99");
}

static void survives_damage(void **state) {
    (void)state;
    const Bytes program = small_program();
    assert_true(count_refused_damage(".", "__model__", program) > (int)program.size);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        READER_TEST(reads_blocks_feeds_and_fetches),
        READER_TEST(reads_every_width_of_attribute),
        READER_TEST(finds_a_program_by_directory_prefix_or_content),
        READER_TEST(says_what_a_wrong_file_is),
        READER_TEST(refuses_blocks_that_form_no_tree),
        READER_TEST(refuses_malformed_ops),
        READER_TEST(survives_damage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
