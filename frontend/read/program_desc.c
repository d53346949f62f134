/* ProgramDesc to the source form. protobuf-c decodes the file; this checks what a schema cannot,
 * that blocks form a tree, and lifts the feed and fetch ops out. */
#include "frontend/read/program_desc.h"

#include <inttypes.h>
#include <program_desc.pb-c.h>

#include "frontend/read/assemble.h"
#include "frontend/read/var_type.h"
#include "support/text.h"

enum { BLOCK_TAG = 0x0a, BLOCK_INDEX_TAG = 0x08 };
enum { TYPE_LOD_TENSOR = 7, TYPE_SELECTED_ROWS = 8, TYPE_TENSOR_ARRAY = 13 };
enum { SCALAR_BOOLEAN = 1, SCALAR_INTEGER, SCALAR_REAL };

typedef enum AttributeType {
    ATTRIBUTE_INT,
    ATTRIBUTE_FLOAT,
    ATTRIBUTE_STRING,
    ATTRIBUTE_INTS,
    ATTRIBUTE_FLOATS,
    ATTRIBUTE_STRINGS,
    ATTRIBUTE_BOOLEAN,
    ATTRIBUTE_BOOLEANS,
    ATTRIBUTE_BLOCK,
    ATTRIBUTE_LONG,
    ATTRIBUTE_BLOCKS,
    ATTRIBUTE_LONGS,
    ATTRIBUTE_FLOAT64S,
    ATTRIBUTE_VAR,
    ATTRIBUTE_VARS,
    ATTRIBUTE_FLOAT64,
    ATTRIBUTE_SCALAR,
    ATTRIBUTE_SCALARS
} AttributeType;

typedef struct Reader {
    Context *context;
    SourceProgram *program;
    SourceBlock *block;    /* being read */
    SourceBlock **runners; /* for each block, the one that holds the op that runs it */
    Ports feeds;
    Ports fetches;
} Reader;

static void *allocate(void *context, size_t size) {
    return context_allocate(context, 1, size);
}

static void leave_to_arena(void *context, void *memory) {
    (void)context;
    (void)memory;
}

static void *unpack(Context *context, const ProtobufCMessageDescriptor *descriptor, Bytes bytes) {
    ProtobufCAllocator allocator = {allocate, leave_to_arena, context};
    return protobuf_c_message_unpack(descriptor, &allocator, bytes.size, bytes.data);
}

/* Reads the tag and the length of a block at `*offset`, and moves past them. */
static bool read_block_heading(Bytes bytes, size_t *offset, uint64_t *length) {
    if (*offset >= bytes.size || bytes.data[(*offset)++] != BLOCK_TAG) {
        return false;
    }
    *length = 0;
    for (int shift = 0; shift < 35 && *offset < bytes.size; shift += 7) {
        const unsigned char byte = bytes.data[(*offset)++];
        *length |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            return true;
        }
    }
    return false;
}

bool program_desc_is_recognized(Bytes head) {
    size_t offset = 0;
    uint64_t length = 0;
    return read_block_heading(head, &offset, &length) && offset + 2 <= head.size &&
           head.data[offset] == BLOCK_INDEX_TAG && head.data[offset + 1] == 0;
}

static _Noreturn void fail_to_decode(Context *context, Bytes contents) {
    size_t offset = 0;
    uint64_t length = 0;
    while (read_block_heading(contents, &offset, &length)) {
        if (length > contents.size - offset) {
            context_fail(context,
                         "the program is truncated: it has %zu bytes and needs at least %" PRIu64
                         "; copy or download it again",
                         contents.size, offset + length);
        }
        offset += length;
    }
    context_fail(context, "the program cannot be decoded: it is damaged, or older than Paddle "
                          "0.12; copy it again as a binary file, or save the model again");
}

static Integers read_shape(Context *context, const Saved__Tensor *tensor) {
    Integers shape = {0};
    for (size_t axis = 0; axis < tensor->n_shape; axis++) {
        PUSH(context, &shape, tensor->shape[axis] < 0 ? -1 : tensor->shape[axis]);
    }
    return shape;
}

bool program_desc_read_tensor(Context *context, Bytes message, int *element_code, Integers *shape) {
    const Saved__Tensor *tensor = unpack(context, &saved__tensor__descriptor, message);
    if (!tensor) {
        return false;
    }
    *element_code = tensor->element;
    *shape = read_shape(context, tensor);
    return true;
}

static void read_variable(Reader *reader, const Saved__Variable *saved) {
    if (map_get(&reader->block->variables_by_name, saved->name)) {
        return;
    }
    SourceVariable *variable = assemble_variable(reader->context, reader->block, saved->name);
    variable->is_persistable = saved->is_persistable;
    const Saved__LodTensor *dense = NULL;
    const Saved__Tensor *tensor = NULL;
    if (saved->type->code == TYPE_LOD_TENSOR) {
        variable->kind = SOURCE_TENSOR;
        dense = saved->type->lod_tensor;
    } else if (saved->type->code == TYPE_TENSOR_ARRAY) {
        variable->kind = SOURCE_TENSOR_ARRAY;
        dense = saved->type->tensor_array;
    } else if (saved->type->code == TYPE_SELECTED_ROWS) {
        variable->kind = SOURCE_SELECTED_ROWS;
        tensor = saved->type->selected_rows;
    }
    if (dense) {
        variable->lod_levels = dense->lod_levels > 0 ? dense->lod_levels : 0;
        tensor = dense->tensor;
    }
    if (tensor) {
        var_type_declare(var_type_from_code(tensor->element), variable);
        variable->shape = read_shape(reader->context, tensor);
    }
    assemble_check_variable(reader->context, variable);
}

static Strings read_strings(Context *context, char *const *items, size_t count) {
    Strings strings = {0};
    for (size_t index = 0; index < count; index++) {
        PUSH(context, &strings, items[index] ? items[index] : "");
    }
    return strings;
}

static SourceSlots read_slots(Context *context, Saved__Slot *const *saved, size_t count) {
    SourceSlots slots = {0};
    for (size_t index = 0; index < count; index++) {
        const Saved__Slot *slot = saved[index];
        PUSH(context, &slots,
             (SourceSlot){slot->name, read_strings(context, slot->variables, slot->n_variables)});
    }
    return slots;
}

static SourceBlock *block_at(const Reader *reader, int index) {
    if (index < 0 || index >= reader->program->blocks.count) {
        context_fail(reader->context, "block %d refers to block %d, but there are %d" DAMAGED,
                     reader->block->index, index, reader->program->blocks.count);
    }
    return reader->program->blocks.items[index];
}

static void read_blocks(Reader *reader, const int32_t *indices, size_t count,
                        SourceAttribute *attribute) {
    attribute->kind = SOURCE_BLOCKS;
    for (size_t item = 0; item < count; item++) {
        SourceBlock *block = block_at(reader, indices[item]);
        if (block->index == 0 || reader->runners[block->index]) {
            context_fail(reader->context, "block %d is run from more than one place" DAMAGED,
                         block->index);
        }
        reader->runners[block->index] = reader->block;
        PUSH(reader->context, &attribute->blocks, block);
    }
}

static void read_scalars(Context *context, Saved__Scalar *const *scalars, size_t count,
                         SourceAttribute *attribute) {
    for (size_t index = 0; index < count; index++) {
        const Saved__Scalar *scalar = scalars[index];
        if (scalar->type == SCALAR_BOOLEAN) {
            assemble_integer(context, attribute, scalar->boolean != 0);
        } else if (scalar->type == SCALAR_INTEGER) {
            assemble_integer(context, attribute, scalar->integer);
        } else if (scalar->type == SCALAR_REAL) {
            assemble_real(context, attribute, scalar->real);
        } else {
            context_fail(context, "attribute '%s' is a complex number, which pdcc does not support",
                         attribute->name);
        }
    }
}

/* Of the lists of numbers, only the one that the attribute's type names has any items. */
static void read_number_lists(Context *context, const Saved__Attribute *saved,
                              SourceAttribute *attribute) {
    for (size_t index = 0; index < saved->n_booleans; index++) {
        assemble_integer(context, attribute, saved->booleans[index] != 0);
    }
    for (size_t index = 0; index < saved->n_int32s; index++) {
        assemble_integer(context, attribute, saved->int32s[index]);
    }
    for (size_t index = 0; index < saved->n_int64s; index++) {
        assemble_integer(context, attribute, saved->int64s[index]);
    }
    for (size_t index = 0; index < saved->n_floats; index++) {
        assemble_real(context, attribute, saved->floats[index]);
    }
    for (size_t index = 0; index < saved->n_doubles; index++) {
        assemble_real(context, attribute, saved->doubles[index]);
    }
    read_scalars(context, saved->scalars, saved->n_scalars, attribute);
}

static SourceAttribute read_attribute(Reader *reader, const Saved__Attribute *saved) {
    Context *context = reader->context;
    SourceAttribute attribute = {.name = saved->name, .kind = SOURCE_NUMBERS};
    switch (saved->type) {
    case ATTRIBUTE_BOOLEAN:
        assemble_integer(context, &attribute, saved->one_boolean != 0);
        break;
    case ATTRIBUTE_INT:
    case ATTRIBUTE_LONG:
        assemble_integer(context, &attribute,
                         saved->type == ATTRIBUTE_INT ? saved->one_int32 : saved->one_int64);
        break;
    case ATTRIBUTE_FLOAT:
    case ATTRIBUTE_FLOAT64:
        assemble_real(context, &attribute,
                      saved->type == ATTRIBUTE_FLOAT ? saved->one_float : saved->one_double);
        break;
    case ATTRIBUTE_SCALAR:
        read_scalars(context, &saved->one_scalar, saved->one_scalar != NULL, &attribute);
        break;
    case ATTRIBUTE_BOOLEANS:
    case ATTRIBUTE_INTS:
    case ATTRIBUTE_LONGS:
    case ATTRIBUTE_FLOATS:
    case ATTRIBUTE_FLOAT64S:
    case ATTRIBUTE_SCALARS:
        read_number_lists(context, saved, &attribute);
        break;
    case ATTRIBUTE_STRING:
        attribute.kind = SOURCE_STRINGS;
        attribute.strings = read_strings(context, &saved->one_string, 1);
        break;
    case ATTRIBUTE_STRINGS:
        attribute.kind = SOURCE_STRINGS;
        attribute.strings = read_strings(context, saved->strings, saved->n_strings);
        break;
    case ATTRIBUTE_VAR:
        attribute.kind = SOURCE_VARIABLES;
        attribute.strings = read_strings(context, &saved->one_variable, 1);
        break;
    case ATTRIBUTE_VARS:
        attribute.kind = SOURCE_VARIABLES;
        attribute.strings = read_strings(context, saved->variables, saved->n_variables);
        break;
    case ATTRIBUTE_BLOCK:
        read_blocks(reader, &saved->one_block, 1, &attribute);
        break;
    case ATTRIBUTE_BLOCKS:
        read_blocks(reader, saved->blocks, saved->n_blocks, &attribute);
        break;
    default:
        context_fail(context, "attribute '%s' has the unknown type %d" DAMAGED, saved->name,
                     saved->type);
    }
    return attribute;
}

static void read_port(Reader *reader, const SourceOp *op, Strings variables, Ports *ports) {
    if (variables.count != 1) {
        context_fail(reader->context, "a %s op names %d variables instead of one" DAMAGED, op->type,
                     variables.count);
    }
    const char *name = variables.items[0];
    if (ports == &reader->feeds && !source_find_variable(reader->block, name)) {
        context_fail(reader->context, "the feed '%s' is not declared" DAMAGED, name);
    }
    const SourceAttribute *column = source_find_attribute(op, "col");
    assemble_port(reader->context, ports, (SourceFetch){name, name},
                  column && column->integers.count > 0 ? column->integers.items[0] : 0);
}

static void read_op(Reader *reader, const Saved__Op *saved) {
    Context *context = reader->context;
    SourceOp *op = NEW(context, SourceOp);
    op->type = op->saved_type = saved->type;
    op->inputs = read_slots(context, saved->inputs, saved->n_inputs);
    op->outputs = read_slots(context, saved->outputs, saved->n_outputs);
    for (size_t index = 0; index < saved->n_attributes; index++) {
        PUSH(context, &op->attributes, read_attribute(reader, saved->attributes[index]));
    }
    const bool is_main = reader->block->index == 0;
    if (is_main && string_equals(op->type, "feed")) {
        read_port(reader, op, source_slot(&op->outputs, "Out"), &reader->feeds);
    } else if (is_main &&
               (string_equals(op->type, "fetch") || string_equals(op->type, "fetch_v2"))) {
        read_port(reader, op, source_slot(&op->inputs, "X"), &reader->fetches);
    } else {
        PUSH(context, &reader->block->ops, op);
    }
}

static void read_block(Reader *reader, const Saved__Block *saved) {
    for (size_t index = 0; index < saved->n_variables; index++) {
        read_variable(reader, saved->variables[index]);
    }
    for (size_t index = 0; index < saved->n_ops; index++) {
        read_op(reader, saved->ops[index]);
    }
    if (reader->block->index > 0) {
        reader->block->parent = block_at(reader, saved->parent);
    }
    /* Pruning renumbers the blocks and can leave this index behind. */
    if (saved->forward >= 0 && saved->forward < reader->program->blocks.count) {
        reader->block->forward = block_at(reader, saved->forward);
    }
}

/* Both ways up from a block, through parents and through the ops that run it, must end. */
static void check_nesting(const Reader *reader, const SourceBlock *block) {
    const SourceBlock *parent = block;
    const SourceBlock *runner = block;
    for (int depth = 0; parent || runner; depth++) {
        if (depth > SOURCE_DEPTH_LIMIT) {
            context_fail(
                reader->context,
                "block %d lies inside itself, or inside more than %d others, which is the limit",
                block->index, SOURCE_DEPTH_LIMIT);
        }
        parent = parent ? parent->parent : NULL;
        runner = runner ? reader->runners[runner->index] : NULL;
    }
}

void program_desc_read(Context *context, Bytes contents, SourceProgram *program) {
    const Saved__Program *saved = unpack(context, &saved__program__descriptor, contents);
    if (!saved || saved->n_blocks == 0) {
        fail_to_decode(context, contents);
    }
    const Saved__Version *version = saved->version ? saved->version : saved->early_version;
    program->format = SOURCE_PROGRAM_DESC;
    program->version = version ? version->number : 0;
    Reader reader = {.context = context,
                     .program = program,
                     .runners = NEW_ARRAY(context, SourceBlock *, saved->n_blocks)};
    for (size_t index = 0; index < saved->n_blocks; index++) {
        assemble_block(context, program, NULL);
    }
    EACH(index, program->blocks) {
        reader.block = program->blocks.items[index];
        read_block(&reader, saved->blocks[index]);
    }
    EACH(index, program->blocks) {
        check_nesting(&reader, program->blocks.items[index]);
    }
    assemble_interface(context, program, reader.feeds, reader.fetches);
}
