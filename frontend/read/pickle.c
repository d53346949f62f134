/* The stack machine of the pickle format, less everything that would run code. */
#include "frontend/read/pickle.h"

#include "support/map.h"

#include <stdlib.h>
#include <string.h>

typedef struct Machine {
    Context *context;
    Bytes contents;
    size_t position;
    VECTOR(Pickled *) stack;
    Integers marks; /* heights of the stack */
    Map memo;
} Machine;

static _Noreturn void fail(const Machine *machine, const char *problem) {
    context_fail(machine->context,
                 "the pickle %s at byte %zu; the file is damaged, or is no checkpoint from "
                 "paddle.save or paddle.static.save",
                 problem, machine->position);
}

static Bytes take(Machine *machine, uint64_t size) {
    if (size > machine->contents.size - machine->position) {
        fail(machine, "is cut short");
    }
    machine->position += size;
    return (Bytes){machine->contents.data + machine->position - size, size};
}

static uint64_t take_unsigned(Machine *machine, size_t size) {
    const Bytes bytes = take(machine, size);
    uint64_t value = 0;
    while (size > 0) {
        value = value << 8 | bytes.data[--size];
    }
    return value;
}

static Bytes take_line(Machine *machine) {
    const unsigned char *start = machine->contents.data + machine->position;
    const unsigned char *end = memchr(start, '\n', machine->contents.size - machine->position);
    Bytes line = take(machine, end ? (uint64_t)(end - start) + 1 : UINT64_MAX);
    line.size--;
    return line;
}

/* The line's end stops the conversion. */
static int64_t take_decimal(Machine *machine) {
    const Bytes line = take_line(machine);
    return line.size > 0 && line.data[0] > ' ' ? strtoll((const char *)line.data, NULL, 10) : 0;
}

static Pickled *push(Machine *machine, Pickled object) {
    Pickled *pushed = COPY_ARRAY(machine->context, Pickled, &object, 1);
    PUSH(machine->context, &machine->stack, pushed);
    return pushed;
}

static Pickled *top(const Machine *machine) {
    if (machine->stack.count == 0) {
        fail(machine, "uses an object that is not there");
    }
    return machine->stack.items[machine->stack.count - 1];
}

static Pickled *pop(Machine *machine) {
    Pickled *object = top(machine);
    machine->stack.count--;
    return object;
}

/* How many objects lie above the last mark, which is removed. */
static int count_to_mark(Machine *machine) {
    if (machine->marks.count == 0) {
        fail(machine, "lacks a mark");
    }
    return machine->stack.count - (int)machine->marks.items[--machine->marks.count];
}

/* Moves the top `count` objects into the one below them, or else into a new one of that kind. */
static void gather(Machine *machine, int count, const PickledKind *kind) {
    if (count < 0 || count > machine->stack.count) {
        fail(machine, "uses an object that is not there");
    }
    machine->stack.count -= count;
    Pickled *target = kind ? NEW(machine->context, Pickled) : top(machine);
    for (int k = 0; k < count; k++) {
        PUSH(machine->context, &target->items, machine->stack.items[machine->stack.count + k]);
    }
    if (kind) {
        target->kind = *kind;
        PUSH(machine->context, &machine->stack, target);
    }
}

static void push_integer(Machine *machine, int64_t integer) {
    push(machine, (Pickled){.kind = PICKLED_INTEGER, .integer = integer});
}

static void push_signed(Machine *machine, uint64_t size) {
    if (size > sizeof(int64_t)) {
        take(machine, size);
        push(machine, (Pickled){0});
        return;
    }
    const uint64_t sign = size > 0 ? UINT64_C(1) << (8 * size - 1) : 0;
    push_integer(machine, (int64_t)((take_unsigned(machine, size) ^ sign) - sign));
}

/* A string whose length comes first, in that many bytes. */
static void push_counted(Machine *machine, PickledKind kind, size_t width) {
    push(machine, (Pickled){.kind = kind, .bytes = take(machine, take_unsigned(machine, width))});
}

static unsigned hexadecimal(const Machine *machine, Bytes line, size_t at, size_t digits) {
    char text[5] = {0};
    if (at + digits > line.size) {
        fail(machine, "has an unfinished escape");
    }
    memcpy(text, line.data + at, digits);
    return (unsigned)strtoul(text, NULL, 16) & 0xffffU;
}

/* Protocol 0 writes bytes as a Python literal. */
static void push_literal(Machine *machine) {
    const Bytes line = take_line(machine);
    unsigned char *bytes = NEW_ARRAY(machine->context, unsigned char, line.size);
    size_t size = 0;
    for (size_t at = 1; at + 1 < line.size; at++) {
        unsigned char byte = line.data[at];
        if (byte == '\\') {
            byte = line.data[++at];
            byte = byte == 'n' ? '\n' : byte == 'r' ? '\r' : byte == 't' ? '\t' : byte;
            if (byte == 'x') {
                byte = (unsigned char)hexadecimal(machine, line, at + 1, 2);
                at += 2;
            }
        }
        bytes[size++] = byte;
    }
    push(machine, (Pickled){.kind = PICKLED_BYTES, .bytes = {bytes, size}});
}

/* And text as Latin-1, with \uXXXX for the rest. */
static void push_escaped_text(Machine *machine) {
    const Bytes line = take_line(machine);
    unsigned char *text = NEW_ARRAY(machine->context, unsigned char, 2 * line.size);
    size_t size = 0;
    for (size_t at = 0; at < line.size; at++) {
        unsigned code = line.data[at];
        if (code == '\\' && line.data[at + 1] == 'u') {
            code = hexadecimal(machine, line, at + 2, 4);
            at += 5;
        }
        if (code >= 0x800) {
            text[size++] = (unsigned char)(0xe0 | code >> 12);
        }
        if (code >= 0x80) {
            text[size++] = (unsigned char)((code >= 0x800 ? 0x80 : 0xc0) | (code >> 6 & 0x3f));
        }
        text[size++] = (unsigned char)(code >= 0x80 ? 0x80 | (code & 0x3f) : code);
    }
    push(machine, (Pickled){.kind = PICKLED_TEXT, .bytes = {text, size}});
}

/* Returns false if the opcode is not one that pushes a number or a string. */
static bool run_literal(Machine *machine, int opcode) {
    switch (opcode) {
    case 'N':
    case 'G':
        take(machine, opcode == 'G' ? sizeof(double) : 0);
        push(machine, (Pickled){0});
        break;
    case 'F':
        take_line(machine);
        push(machine, (Pickled){0});
        break;
    case 0x88:
    case 0x89:
        push_integer(machine, opcode == 0x88);
        break;
    case 'I':
    case 'L':
        push_integer(machine, take_decimal(machine));
        break;
    case 'K':
    case 'M':
        push_integer(machine, (int64_t)take_unsigned(machine, opcode == 'K' ? 1 : 2));
        break;
    case 'J':
    case 0x8a:
        push_signed(machine, opcode == 'J' ? 4 : take_unsigned(machine, 1));
        break;
    case 'S':
        push_literal(machine);
        break;
    case 'V':
        push_escaped_text(machine);
        break;
    case 'U':
    case 'C':
    case 0x8c:
        push_counted(machine, opcode == 0x8c ? PICKLED_TEXT : PICKLED_BYTES, 1);
        break;
    case 'T':
    case 'B':
    case 'X':
        push_counted(machine, opcode == 'X' ? PICKLED_TEXT : PICKLED_BYTES, 4);
        break;
    case 0x8e:
    case 0x96:
    case 0x8d:
        push_counted(machine, opcode == 0x8d ? PICKLED_TEXT : PICKLED_BYTES, 8);
        break;
    default:
        return false;
    }
    return true;
}

static bool run_container(Machine *machine, int opcode) {
    static const PickledKind sequence = PICKLED_SEQUENCE;
    static const PickledKind dict = PICKLED_DICT;
    switch (opcode) {
    case '(':
        PUSH(machine->context, &machine->marks, machine->stack.count);
        break;
    case ')':
    case ']':
    case 0x8f:
    case '}':
        gather(machine, 0, opcode == '}' ? &dict : &sequence);
        break;
    case 0x85:
    case 0x86:
    case 0x87:
        gather(machine, opcode - 0x84, &sequence);
        break;
    case 't':
    case 'l':
    case 0x91:
    case 'd':
        gather(machine, count_to_mark(machine), opcode == 'd' ? &dict : &sequence);
        break;
    case 'a':
    case 's':
        gather(machine, opcode == 'a' ? 1 : 2, NULL);
        break;
    case 'e':
    case 'u':
    case 0x90:
        gather(machine, count_to_mark(machine), NULL);
        break;
    default:
        return false;
    }
    return true;
}

static bool run_memo(Machine *machine, int opcode) {
    const bool stores = opcode == 'p' || opcode == 'q' || opcode == 'r' || opcode == 0x94;
    if (!stores && opcode != 'g' && opcode != 'h' && opcode != 'j') {
        return false;
    }
    const uint64_t key = opcode == 0x94 ? machine->memo.count
                         : opcode == 'p' || opcode == 'g'
                             ? (uint64_t)take_decimal(machine)
                             : take_unsigned(machine, opcode == 'q' || opcode == 'h' ? 1 : 4);
    if (stores) {
        map_put_bytes(&machine->memo, &key, sizeof key, top(machine));
        return true;
    }
    Pickled *object = map_get_bytes(&machine->memo, &key, sizeof key);
    if (!object) {
        fail(machine, "recalls an object that it never stored");
    }
    PUSH(machine->context, &machine->stack, object);
    return true;
}

static void run(Machine *machine, int opcode) {
    if (run_literal(machine, opcode) || run_container(machine, opcode) ||
        run_memo(machine, opcode)) {
        return;
    }
    if (opcode == 0x80 || opcode == 0x95) {
        take(machine, opcode == 0x80 ? 1 : 8); /* the protocol, or the length of a frame */
    } else if (opcode == 'c') {
        take_line(machine);
        push(machine, (Pickled){.kind = PICKLED_NAME, .bytes = take_line(machine)});
    } else if (opcode == 0x93) {
        const Pickled *name = pop(machine);
        pop(machine);
        push(machine, (Pickled){.kind = PICKLED_NAME, .bytes = name->bytes});
    } else if (opcode == 'R' || opcode == 0x81) {
        Pickled *arguments = pop(machine);
        Pickled *callee = pop(machine);
        push(machine, (Pickled){.kind = PICKLED_CALL, .callee = callee, .arguments = arguments});
    } else if (opcode == 'b') {
        Pickled *state = pop(machine);
        top(machine)->state = state;
    } else {
        fail(machine, "has an opcode that no checkpoint uses");
    }
}

Pickled *pickle_read(Context *context, Bytes contents) {
    Machine machine = {.context = context, .contents = contents, .memo = {.context = context}};
    for (int opcode = 0; (opcode = (int)take_unsigned(&machine, 1)) != '.';) {
        run(&machine, opcode);
    }
    return top(&machine);
}

bool pickled_equals(const Pickled *object, const char *text) {
    return object && object->bytes.data && object->bytes.size == strlen(text) &&
           memcmp(object->bytes.data, text, object->bytes.size) == 0;
}

const Pickled *pickled_item(const Pickled *sequence, int index) {
    return sequence && sequence->kind == PICKLED_SEQUENCE && index < sequence->items.count
               ? sequence->items.items[index]
               : NULL;
}

const Pickled *pickled_find(const Pickled *dict, const char *key) {
    for (int k = 0; dict && dict->kind != PICKLED_SEQUENCE && k + 1 < dict->items.count; k += 2) {
        if (pickled_equals(dict->items.items[k], key)) {
            return dict->items.items[k + 1];
        }
    }
    return NULL;
}

bool pickled_calls(const Pickled *object, const char *callee) {
    return object && object->kind == PICKLED_CALL && pickled_equals(object->callee, callee);
}
