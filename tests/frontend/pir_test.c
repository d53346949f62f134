/* Translating PIR to the source form. The JSON is written with ' for ". */
#include "tests/frontend/reader_fixture.h"

#include <string.h>

#define TENSOR(element, shape)                                                                     \
    "{'#':'0.t_dtensor','D':[{'#':'0.t_" element "'},[" shape "],'NCHW',[],0]}"
#define F32 TENSOR("f32", "2")
#define I64 TENSOR("i64", "1")
#define PAIR "{'#':'0.t_vec','D':[" F32 "," F32 "]}"
#define NONE "{'#':'NULL'}"

#define USE(id) "{'%':" #id "}"
#define RESULT(id, type) "{'%':" #id ",'TT':" type "}"
#define ATTRIBUTE(name, kind, data) "{'N':'" name "','AT':{'#':'" kind "','D':" data "}}"
#define STRING(name, text) ATTRIBUTE(name, "0.a_str", "'" text "'")
#define INTEGER(name, value) ATTRIBUTE(name, "0.a_i32", #value)
#define DTYPE(name) ATTRIBUTE("dtype", "1.a_dtype", "'" name "'")
#define PERSISTABLE                                                                                \
    ",'OA':[" ATTRIBUTE("persistable", "0.a_array", "[{'#':'0.a_bool','D':true}]") "]"

#define OP_WITH(name, operands, results, attributes, more)                                         \
    "{'#':'" name "','I':[" operands "],'O':[" results "],'A':[" attributes "]" more "}"
#define OP(name, operands, results, attributes) OP_WITH(name, operands, results, attributes, "")
#define DATA(id, name, type) OP("1.data", "", RESULT(id, type), STRING("name", name))
#define FULL(id, value, dtype)                                                                     \
    OP("1.full", "", RESULT(id, I64),                                                              \
       ATTRIBUTE("shape", "1.a_intarray", "[1]") "," ATTRIBUTE("value", "0.a_f64",                 \
                                                               #value) "," DTYPE(dtype))
#define REGION(arguments, ops) "{'blocks':[{'args':[" arguments "],'ops':[" ops "]}]}"
#define X DATA(1, "x", F32)

#define PROGRAM(...) program_of((const char *const[]){__VA_ARGS__, NULL})

static Bytes program_of(const char *const *ops) {
    Text text = {.context = scratch};
    text_append(&text, "{'base_code':{'magic':'pir'},'program':{'regions':[{'blocks':[{'ops':[");
    for (; *ops; ops++) {
        text_printf(&text, "%s%s", *ops, ops[1] ? "," : "]}]}]}}");
    }
    for (char *quote = strchr(text.characters, '\''); quote; quote = strchr(quote, '\'')) {
        *quote = '"';
    }
    return text_bytes(text_string(&text));
}

static const char *translate(Bytes program) {
    put_file("net.json", program);
    return source_print(scratch, read_model(".", NULL));
}

static void expect_program_refused(Bytes program, const char *message) {
    put_file("net.json", program);
    expect_refusal("net.json", NULL, message);
}

static void spells_ops_as_program_desc_does(void **state) {
    (void)state;
    put_file("net.pdiparams", saved_tensor(FLOAT32, "2", ARRAY_BYTES(float, 1, 2)));
    const char *text = translate(
        PROGRAM(X, "{'#':'p','A':[0,1,1,'w'],'O':" RESULT(2, F32) "}",
                OP("1.add", USE(1) "," USE(2), RESULT(3, F32), ""), FULL(4, 0.1, "float32"),
                OP("1.scale", USE(3) "," USE(4), RESULT(5, F32),
                   "{'N':'bias','AT':{'#':'0.a_f32','VD':'-INF'}}"),
                OP("1.full_int_array", "", RESULT(6, I64),
                   ATTRIBUTE("value", "0.a_array", "[]") "," DTYPE("int64")),
                OP("1.sum", USE(5) "," USE(6), RESULT(7, TENSOR("f32", "")), INTEGER("keepdim", 0)),
                OP("0.shadow_output", USE(3), "", STRING("output_name", "inner")),
                OP("1.fetch", USE(7), RESULT(8, F32), STRING("name", "total"))));
    assert_string_equal(
        text, "PIR, Paddle 3\n"
              "feed x: f32[2]\n"
              "block 0\n"
              "  persistable w: f32[2]\n"
              "  Out=%3: f32[2] = elementwise_add(X=x, Y=w) {axis=-1}  # pd_op.add\n"
              "  Out=%4: i64[1] = fill_constant() {shape=1, value=0.1, dtype=5}  # pd_op.full\n"
              "  Out=%5: f32[2] = scale(X=%3) {bias=-inf, scale=0.1}  # pd_op.scale\n"
              "  Out=%6: i64[1] = assign_value() {values=[], dtype=3, shape=0}"
              "  # pd_op.full_int_array\n"
              "  Out=%7: f32[] = reduce_sum(X=%5) {keep_dim=0, reduce_all=1, out_dtype=5, dim=[]}"
              "  # pd_op.sum\n"
              "fetch total = %7: f32[]\n"
              "fetch inner = %3: f32[2]\n");
}

static void dissolves_lists(void **state) {
    (void)state;
    const char *text = translate(
        PROGRAM(X, FULL(2, 0, "int32"), DATA(3, "n", I64),
                OP("1.split_with_num", USE(1) "," USE(2), RESULT(4, PAIR), INTEGER("num", 2)),
                OP("0.split", USE(4), RESULT(5, F32) "," RESULT(6, F32), ""),
                OP("0.slice", USE(4), RESULT(7, F32), INTEGER("index", 1)),
                OP("0.combine", USE(7) "," USE(5), RESULT(8, PAIR), ""),
                OP("1.concat", USE(8) "," USE(3), RESULT(9, F32), ""),
                OP("0.combine", USE(2) "," USE(3), RESULT(10, PAIR), ""),
                OP("1.reshape", USE(9) "," USE(10), RESULT(11, F32), "")));
    expect_text(text, "Out=[%5: f32[2], %6: f32[2]] = split(X=x) {num=2, axis=0}");
    expect_text(text, "concat(X=[%6, %5]) {axis=n}");
    expect_text(text, "reshape2(X=%9) {shape=[%2,n]}");
    expect_text(text, "Out=%2: i64[1] = fill_constant()");
}

#define LOOP_BODY                                                                                  \
    OP("1.cumsum", USE(-1) "," USE(2), RESULT(5, F32), "")                                         \
    "," OP("1.increment_", USE(2), RESULT(6, I64), INTEGER("value", 1)) "," OP(                    \
        "1.array_write_", USE(3) "," USE(5) "," USE(6), RESULT(7, NONE),                           \
        "") "," OP("2.yield", USE(1) "," USE(5), "", "")

static Bytes loop_program(void) {
    return PROGRAM(X, FULL(2, 0, "int64"),
                   OP("1.create_array", "",
                      RESULT(3, "{'#':'1.t_dense_tensor_array','D':[{'#':'0.t_f32'},[2]]}"), ""),
                   OP_WITH("1.while", USE(1) "," USE(1), RESULT(4, F32), "",
                           ",'regions':[" REGION("{'#':-1,'TT':" F32 "}", LOOP_BODY) "]"));
}

static void keeps_changes_in_place_inside_a_loop(void **state) {
    (void)state;
    expect_text(
        translate(loop_program()),
        "while_loop(Condition=x, X=x) {sub_block=block 1, arguments=\"%-1\"}  # pd_op.while\n"
        "    block 1\n"
        "      Out=%5: f32[2] = cumsum(X=%-1) {axis=%2}  # pd_op.cumsum\n"
        "      Out=%2: i64[1] = increment(X=%2) {step=1}  # pd_op.increment_\n"
        "      Out=%3: array f32[2] = write_to_array(X=%5, I=%2)  # pd_op.array_write_\n"
        "      yield(X=[x, %5])  # cf.yield\n");
}

static void pops_an_array_in_place(void **state) {
    (void)state;
    expect_text(
        translate(PROGRAM(OP("1.create_array", "", RESULT(1, F32), ""),
                          OP("1.array_pop", USE(1), RESULT(2, F32) "," RESULT(3, F32), ""))),
        "array_out=%1: f32[2], out=%3: f32[2] = array_pop(input=%1)");
}

#define YIELD_X REGION("", OP("2.yield", USE(1), "", ""))

static void reads_both_branches(void **state) {
    (void)state;
    expect_text(translate(PROGRAM(X, OP_WITH("1.if", USE(1), RESULT(2, F32), "",
                                             ",'regions':[" YIELD_X "," YIELD_X "]"))),
                "Out=%2: f32[2] = if(Cond=x) {true_block=block 1, false_block=block 2}");
}

static void keeps_unlisted_ops_positional(void **state) {
    (void)state;
    const char *text = translate(PROGRAM(X, OP("1.novel", USE(1) "," USE(1), RESULT(2, F32), ""),
                                         OP("3.add", USE(2), RESULT(3, F32), "")));
    expect_text(text, "Out=%2: f32[2] = novel(X=[x, x])  # pd_op.novel");
    expect_text(text, "Out=%3: f32[2] = add(X=%2)  # custom_op.add");
}

static void pairs_gradients_and_updates_state(void **state) {
    (void)state;
    put_file("rate", saved_tensor(FLOAT32, "2", ARRAY_BYTES(float, 1, 2)));
    const char *text = translate(PROGRAM(
        X, OP_WITH("1.data", "", RESULT(2, F32), STRING("name", "rate"), PERSISTABLE),
        OP("1.leaky_relu", USE(1), RESULT(3, F32), INTEGER("negative_slope", 2)),
        OP("1.leaky_relu", USE(1), RESULT(4, F32), INTEGER("negative_slope", 3)),
        OP("1.leaky_relu", USE(4), RESULT(5, F32), INTEGER("negative_slope", 2)),
        OP("1.leaky_relu_grad", USE(1) "," USE(5), RESULT(6, F32), INTEGER("negative_slope", 2)),
        OP("1.sgd_", USE(1) "," USE(2) "," USE(6) "," USE(0), RESULT(7, F32) "," RESULT(8, NONE),
           "")));
    expect_text(text, "X@GRAD=%6: f32[2] = leaky_relu_grad(X=x, Out@GRAD=%5, Out=%3) {alpha=2}");
    expect_text(text, "ParamOut=x: f32[2] = sgd(Param=x, LearningRate=rate, Grad=%6)");
    expect_text(text, "feed x: f32[2]\nblock 0\n  persistable rate");
}

static void reads_a_startup_program(void **state) {
    (void)state;
    const char *text =
        translate(PROGRAM(OP_WITH("1.randperm", "", RESULT(1, I64), "", PERSISTABLE),
                          OP("0.set_parameter", USE(1), "", STRING("parameter_name", "w")),
                          OP("0.shadow_output", USE(1), "", STRING("output_name", "moment"))));
    expect_text(text, "persistable w: i64[1]\n  persistable moment: i64[1]\n");
    expect_text(text, "Out=w: i64[1] = assign(X=%1)");
    expect_text(text, "Out=moment: i64[1] = assign(X=%1)");
}

static void refuses_malformed_programs(void **state) {
    (void)state;
    expect_program_refused(PROGRAM(OP("1.relu", USE(7), RESULT(1, F32), "")),
                           "net.json: op 0 of block 0, pd_op.relu: value %7 is used before");
    expect_program_refused(PROGRAM(X, X), "value %1 is defined twice");
    expect_program_refused(PROGRAM(DATA(1, "%2", F32)), "could be taken for a value's id");
    expect_program_refused(PROGRAM("{}"), "expected a string for \"#\"");
    expect_program_refused(PROGRAM(X, OP("1.relu", USE(1) "," USE(1), "", "")),
                           "it has 2 operands where pdcc expects 1");
    expect_program_refused(PROGRAM(X, OP("1.reshape", USE(1), "", "")), "where pdcc expects 2");
    expect_program_refused(PROGRAM(X, OP("0.slice", USE(1), RESULT(2, F32), INTEGER("index", 1))),
                           "past the end of a list of 1");
    expect_program_refused(PROGRAM(X, OP("1.if", USE(1), "", "")), "as its true_block");
    expect_program_refused((Bytes){PROGRAM(X).data, 90}, "the program is truncated");
}

static void refuses_deep_nesting(void **state) {
    (void)state;
    const char *op = OP("2.yield", "", "", "");
    for (int depth = 0; depth <= SOURCE_DEPTH_LIMIT; depth++) {
        op = string_printf(scratch, "{'#':'1.while','regions':[" REGION("", "%s") "]}", op);
    }
    expect_program_refused(PROGRAM(op), "nest more than 64 deep");
    char *brackets = NEW_ARRAY(scratch, char, 100001);
    memset(brackets, '[', 100000);
    expect_program_refused(PROGRAM(brackets), "invalid JSON");
}

static void survives_damage(void **state) {
    (void)state;
    const Bytes program = loop_program();
    assert_true(count_refused_damage("net.json", "net.json", program) > (int)program.size);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        READER_TEST(spells_ops_as_program_desc_does),
        READER_TEST(dissolves_lists),
        READER_TEST(keeps_changes_in_place_inside_a_loop),
        READER_TEST(pops_an_array_in_place),
        READER_TEST(reads_both_branches),
        READER_TEST(keeps_unlisted_ops_positional),
        READER_TEST(pairs_gradients_and_updates_state),
        READER_TEST(reads_a_startup_program),
        READER_TEST(refuses_malformed_programs),
        READER_TEST(refuses_deep_nesting),
        READER_TEST(survives_damage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
