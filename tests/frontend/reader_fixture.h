/* What the tests of the readers share: a scratch directory, and writers of Paddle's formats that
 * have no code in common with the readers. */
#ifndef TESTS_FRONTEND_READER_FIXTURE_H
#define TESTS_FRONTEND_READER_FIXTURE_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "frontend/source.h"
#include "support/file.h"
#include "support/text.h"

/* Runs a test with a fresh `scratch`, in an empty working directory. */
#define READER_TEST(name) cmocka_unit_test_setup_teardown(name, fixture_set_up, fixture_tear_down)

extern Context *scratch;

int fixture_set_up(void **state);
int fixture_tear_down(void **state);

void put_file(const char *path, Bytes contents);
/* Reads a program and its weights, which must succeed. */
SourceProgram *read_model(const char *path, const char *params);
/* Reading must fail, with a message that holds `expected`. */
void expect_refusal(const char *path, const char *params, const char *expected);
void expect_text(const char *text, const char *expected);
/* Reads `model` with `path` holding each prefix of `contents`, and then each of many one-byte
 * changes. Returns how many were refused; the others must print. */
int count_refused_damage(const char *model, const char *path, Bytes contents);

#define NO_BYTES ((Bytes){0})
#define JOIN(...) join_bytes((const Bytes[]){__VA_ARGS__}, COUNT_OF(((Bytes[]){__VA_ARGS__})))
#define ARRAY_BYTES(Type, ...)                                                                     \
    ((Bytes){(const unsigned char *)(const Type[]){__VA_ARGS__}, sizeof((Type[]){__VA_ARGS__})})

Bytes join_bytes(const Bytes *parts, size_t count);
Bytes text_bytes(const char *text);

/* Protobuf fields. */
Bytes field_integer(int number, int64_t value);
Bytes field_bytes(int number, Bytes contents);
Bytes field_text(int number, const char *text);

/* The fields of a ProgramDesc. A shape is written as "2 -1", and a type as its VarType code. */
enum { INT64 = 3, FLOAT16 = 4, FLOAT32 = 5, INT8 = 21, BFLOAT16 = 22, COMPLEX64 = 23 };
Bytes saved_block(int index, int parent, Bytes contents);
Bytes saved_variable(const char *name, int type, const char *shape, bool is_persistable);
/* An op with the slots X and Out, either of which may be NULL. */
Bytes saved_op(const char *type, const char *input, const char *output, Bytes attributes);
Bytes saved_attribute(const char *name, int type, Bytes value);
/* A tensor as a weights file holds it. */
Bytes saved_tensor(int type, const char *shape, Bytes elements);

#endif
