/* Changes one field of a ProgramDesc and mends the lengths around it. Changes to raw bytes seldom
 * get past the decoder, and it is the importers behind it that have the most to check. */
#include "tests/fuzz/fuzz.h"

#include <math.h>
#include <string.h>

#include "support/text.h"

enum { VARINT = 0, FIXED_64 = 1, DELIMITED = 2, FIXED_32 = 5, MAX_DEPTH = 8 };

typedef struct Field Field;
typedef VECTOR(Field *) Fields;

struct Field {
    uint64_t tag;
    uint64_t place; /* stands for the tags from the root down, and so for the field's meaning */
    uint64_t number;
    Bytes bytes;
    Fields fields; /* if the bytes are a message */
    int copies;
};

static bool take_varint(Bytes *bytes, uint64_t *value) {
    *value = 0;
    for (int shift = 0; shift < 64 && bytes->size > 0; shift += 7) {
        const unsigned byte = *bytes->data++;
        bytes->size--;
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            return true;
        }
    }
    return false;
}

/* Adds the fields to `parent` and to `all`, or returns false if the bytes are no message. */
static bool parse(Context *context, Bytes bytes, Field *parent, Fields *all, int depth) {
    const int count = all->count;
    while (bytes.size > 0) {
        Field *field = NEW(context, Field);
        bool is_sound = take_varint(&bytes, &field->tag) && field->tag >= 8;
        const uint64_t type = field->tag & 7;
        if (type == VARINT || type == DELIMITED) {
            is_sound = is_sound && take_varint(&bytes, &field->number);
        } else {
            is_sound = is_sound && (type == FIXED_32 || type == FIXED_64);
            field->number = type == FIXED_32 ? 4 : 8;
        }
        const uint64_t length = type == VARINT ? 0 : field->number;
        if (!is_sound || length > bytes.size) {
            parent->fields.count = 0;
            all->count = count;
            return false;
        }
        field->place = parent->place * 1021 + field->tag;
        field->bytes = (Bytes){bytes.data, length};
        field->copies = 1;
        bytes = (Bytes){bytes.data + length, bytes.size - length};
        PUSH(context, &parent->fields, field);
        PUSH(context, all, field);
        /* Each message of the format starts with a low tag, and no name does. */
        if (type == DELIMITED && length > 0 && depth < MAX_DEPTH && field->bytes.data[0] < '%') {
            parse(context, field->bytes, field, all, depth + 1);
        }
    }
    return true;
}

static void put_varint(Text *text, uint64_t value) {
    do {
        const unsigned char byte = (unsigned char)((value & 0x7f) | (value > 0x7f ? 0x80 : 0));
        text_append_bytes(text, &byte, 1);
        value >>= 7;
    } while (value > 0);
}

static Bytes write_message(Context *context, Fields fields) {
    Text text = {.context = context};
    EACH(i, fields) {
        const Field *field = fields.items[i];
        const Bytes bytes =
            field->fields.count ? write_message(context, field->fields) : field->bytes;
        for (int copy = 0; copy < field->copies; copy++) {
            put_varint(&text, field->tag);
            if ((field->tag & 7) == VARINT || (field->tag & 7) == DELIMITED) {
                put_varint(&text, (field->tag & 7) == VARINT ? field->number : bytes.size);
            }
            text_append_bytes(&text, bytes.data, bytes.size);
        }
    }
    return (Bytes){(const unsigned char *)text_string(&text), text.length};
}

static void change(Context *context, Field *field, Fields all, uint64_t *random) {
    static const double reals[] = {0, -1, 1, 0.5, 1e-30, 1e30, -1e30, 3e9, INFINITY, NAN};
    const double real = reals[fuzz_choose(random, COUNT_OF(reals))];
    const uint64_t type = field->tag & 7;
    const size_t choice = fuzz_choose(random, 8);
    if (choice < 2) {
        field->copies = (int)choice * 2;
    } else if (type == VARINT) {
        field->number = (uint64_t)fuzz_awkward_integer(random, (int64_t)field->number);
    } else if (type == FIXED_32) {
        field->bytes.data = context_copy(context, &(float){(float)real}, 1, sizeof(float));
    } else if (type == FIXED_64) {
        field->bytes.data = context_copy(context, &real, 1, sizeof real);
    } else {
        /* Fields of one place are at one depth, so neither holds the other. */
        for (int tries = 0; tries < 200; tries++) {
            const Field *other = all.items[fuzz_choose(random, (size_t)all.count)];
            if (other != field && other->place == field->place) {
                *field = *other;
                break;
            }
        }
    }
}

size_t mutate_protobuf(Context *context, uint8_t *data, size_t size, size_t room,
                       uint64_t *random) {
    Field root = {0};
    Fields all = {0};
    if (!parse(context, (Bytes){data, size}, &root, &all, 0) || all.count == 0) {
        return 0;
    }
    /* Most fields are names and their types, to which a change only brings a quick refusal. */
    Field *field = NULL;
    for (int tries = 0; tries < 4 && (!field || field->tag < 16 || (field->tag & 7) == DELIMITED);
         tries++) {
        field = all.items[fuzz_choose(random, (size_t)all.count)];
    }
    change(context, field, all, random);
    const Bytes changed = write_message(context, root.fields);
    if (changed.size > room) {
        return 0;
    }
    memcpy(data, changed.data, changed.size);
    return changed.size;
}
