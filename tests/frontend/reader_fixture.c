/* The scratch directory and the file writers of the readers' tests. */
#include "tests/frontend/reader_fixture.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

Context *scratch;

static void enter_directory(void *argument) {
    const char *parent = getenv("TMPDIR");
    *(int *)argument = chdir(directory_create_temporary(scratch, parent ? parent : "/tmp"));
}

int fixture_set_up(void **state) {
    (void)state;
    int status = -1;
    scratch = context_create();
    return scratch && context_try(scratch, enter_directory, &status) ? status : -1;
}

int fixture_tear_down(void **state) {
    (void)state;
    context_destroy(scratch);
    return 0;
}

void put_file(const char *path, Bytes contents) {
    file_write(scratch, path, contents.data, contents.size);
}

typedef struct Attempt {
    Context *context;
    const char *path;
    const char *params;
    SourceProgram *program;
} Attempt;

static void attempt_to_read(void *argument) {
    Attempt *attempt = argument;
    attempt->program = source_read(attempt->context, attempt->path);
    source_read_weights(attempt->context, attempt->program, attempt->params);
    source_print(attempt->context, attempt->program);
}

SourceProgram *read_model(const char *path, const char *params) {
    Attempt attempt = {scratch, path, params, NULL};
    if (!context_try(scratch, attempt_to_read, &attempt)) {
        fail_msg("%s", context_message(scratch));
    }
    return attempt.program;
}

void expect_text(const char *text, const char *expected) {
    if (!strstr(text, expected)) {
        fail_msg("expected\n%s\nin\n%s", expected, text);
    }
}

void expect_refusal(const char *path, const char *params, const char *expected) {
    Attempt attempt = {scratch, path, params, NULL};
    if (context_try(scratch, attempt_to_read, &attempt)) {
        fail_msg("expected the failure: %s", expected);
    }
    expect_text(context_message(scratch), expected);
}

static bool is_refused(const char *model, const char *path, Bytes contents) {
    put_file(path, contents);
    Attempt attempt = {context_create(), model, NULL, NULL};
    assert_non_null(attempt.context);
    const bool is_read = context_try(attempt.context, attempt_to_read, &attempt);
    context_destroy(attempt.context);
    return !is_read;
}

int count_refused_damage(const char *model, const char *path, Bytes contents) {
    unsigned char *data = COPY_ARRAY(scratch, unsigned char, contents.data, contents.size);
    int refused = 0;
    for (size_t index = 0; index < contents.size; index++) {
        refused += is_refused(model, path, (Bytes){data, index});
        data[index] ^= 1U << index % 8;
        refused += is_refused(model, path, (Bytes){data, contents.size});
        data[index] = contents.data[index];
    }
    return refused;
}

Bytes join_bytes(const Bytes *parts, size_t count) {
    Text text = {.context = scratch};
    for (size_t index = 0; index < count; index++) {
        if (parts[index].size > 0) {
            text_append_bytes(&text, parts[index].data, parts[index].size);
        }
    }
    return (Bytes){(const unsigned char *)text_string(&text), text.length};
}

Bytes text_bytes(const char *text) {
    return (Bytes){(const unsigned char *)text, strlen(text)};
}

static Bytes varint(uint64_t value) {
    unsigned char *data = NEW_ARRAY(scratch, unsigned char, 10);
    size_t size = 0;
    do {
        data[size++] = (value & 0x7f) | (value > 0x7f ? 0x80 : 0);
        value >>= 7;
    } while (value);
    return (Bytes){data, size};
}

Bytes field_integer(int number, int64_t value) {
    return JOIN(varint((uint64_t)number << 3), varint((uint64_t)value));
}

Bytes field_bytes(int number, Bytes contents) {
    return JOIN(varint((uint64_t)number << 3 | 2), varint(contents.size), contents);
}

Bytes field_text(int number, const char *text) {
    return field_bytes(number, text_bytes(text));
}

static Bytes tensor_description(int type, const char *shape) {
    Bytes fields = field_integer(1, type);
    while (*shape) {
        char *end = NULL;
        const Bytes extent = field_integer(2, strtoll(shape, &end, 10));
        fields = JOIN(fields, extent);
        shape = end;
    }
    return fields;
}

Bytes saved_block(int index, int parent, Bytes contents) {
    return field_bytes(1, JOIN(field_integer(1, index), field_integer(2, parent), contents));
}

Bytes saved_variable(const char *name, int type, const char *shape, bool is_persistable) {
    const Bytes tensor = field_bytes(3, field_bytes(1, tensor_description(type, shape)));
    return field_bytes(3,
                       JOIN(field_text(1, name), field_bytes(2, JOIN(field_integer(1, 7), tensor)),
                            field_integer(3, is_persistable)));
}

static Bytes slot(int number, const char *name, const char *variable) {
    return variable ? field_bytes(number, JOIN(field_text(1, name), field_text(2, variable)))
                    : NO_BYTES;
}

Bytes saved_op(const char *type, const char *input, const char *output, Bytes attributes) {
    return field_bytes(
        4, JOIN(slot(1, "X", input), slot(2, "Out", output), field_text(3, type), attributes));
}

Bytes saved_attribute(const char *name, int type, Bytes value) {
    return field_bytes(4, JOIN(field_text(1, name), field_integer(2, type), value));
}

Bytes saved_tensor(int type, const char *shape, Bytes elements) {
    const Bytes description = tensor_description(type, shape);
    return JOIN(ARRAY_BYTES(uint32_t, 0, 0, 0, 0, (uint32_t)description.size), description,
                elements);
}
