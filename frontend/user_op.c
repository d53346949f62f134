/* Makes a kernel of a user's C file, and imports ops as calls of it. */
#include "frontend/user_op.h"

#include "frontend/state.h"
#include "frontend/user_rule.h"
#include "support/file.h"

#include <ctype.h>
#include <string.h>

#define RULE_PREFIX "#pragma pdcc "

typedef struct UserOp {
    Importer importer; /* first, so that it leads back to the rest */
    const char *path;
    const char *kernel;
    /* The file in two parts, each with its lines and columns where they were. */
    const char *rule;
    const char *code;
} UserOp;

static const char *kernel_name(Context *context, const char *type) {
    Text name = {.context = context};
    text_append(&name, "user_");
    for (const unsigned char *at = (const unsigned char *)type; *at; at++) {
        text_printf(&name, isalnum(*at) || *at == '_' ? "%c" : "x%02x", *at);
    }
    return text_string(&name);
}

/* In the code, the rule stays as comments. */
static void split_file(Context *context, UserOp *op, const char *line) {
    Text rule = {.context = context};
    Text code = {.context = context};
    while (*line) {
        const size_t length = strcspn(line, "\n");
        if (string_starts_with(line, RULE_PREFIX)) {
            const int margin = (int)strlen(RULE_PREFIX);
            text_printf(&rule, "%*s", margin, "");
            text_append_bytes(&rule, line + margin, length - (size_t)margin);
            text_append(&code, "// ");
        }
        text_append_bytes(&code, line, length);
        text_append(&code, "\n");
        text_append(&rule, "\n");
        line += length + (line[length] == '\n');
    }
    op->rule = text_string(&rule);
    op->code = text_string(&code);
}

/* The parameters of the kernel, or without their types the arguments that pass them on. */
static const char *list_parameters(const UserOp *op, const Op *call, bool has_types) {
    Text text = {.context = call->module->context};
    if (has_types) {
        text_printf(&text, "pdrt_context *context, const pdrt_%s_shape *shape", op->kernel);
    } else {
        text_append(&text, "context, shape");
    }
    for (int i = 0; i < call->argument_count + call->results.count; i++) {
        const bool is_input = i < call->argument_count;
        const int index = is_input ? i : i - call->argument_count;
        const Value *value = (is_input ? call->operands : call->results).items[index];
        text_append(&text, ", ");
        if (has_types) {
            text_printf(&text, "%s%s *", is_input ? "const " : "", element_c_type(value->element));
        }
        text_printf(&text, "%s%d", is_input ? "input" : "result", index);
    }
    return text_string(&text);
}

static const char *write_header(const UserOp *op, const Op *call) {
    Text text = {.context = call->module->context};
    text_printf(&text,
                "#ifndef PDRT_%s_H\n#define PDRT_%s_H\n\n#include \"runtime/core/step.h\"\n\n"
                "typedef struct pdrt_%s_shape {\n",
                op->kernel, op->kernel, op->kernel);
    for (int i = 1; i < call->attributes.count; i++) {
        const Attribute *field = &call->attributes.items[i];
        text_printf(&text, "    %s %s;\n", field->kind == ATTRIBUTE_REALS ? "double" : "int64_t",
                    field->name);
    }
    text_printf(&text, "} pdrt_%s_shape;\n\npdrt_status pdrt_%s(%s);\n\n#endif\n", op->kernel,
                op->kernel, list_parameters(op, call, true));
    return text_string(&text);
}

/* Declaring op_run first makes the C compiler check the user's parameters against the rule. */
static const char *write_source(const UserOp *op, const Op *call) {
    Text text = {.context = call->module->context};
    const char *parameters = list_parameters(op, call, true);
    text_printf(&text,
                "#include \"kernels/cpu/%s.h\"\n\n"
                "typedef pdrt_%s_shape op_shape;\n"
                "static pdrt_status op_run(%s);\n\n"
                "pdrt_status pdrt_%s(%s) {\n    return op_run(%s);\n}\n\n#line 1 ",
                op->kernel, op->kernel, parameters, op->kernel, parameters,
                list_parameters(op, call, false));
    text_append_quoted(&text, path_name(op->path));
    text_printf(&text, "\n%s", op->code);
    return text_string(&text);
}

/* The rule fixes the fields and the element types, so every use of the op has the same kernel. */
static void add_kernel(const UserOp *op, const Op *call) {
    Module *module = call->module;
    EACH(i, module->user_kernels) {
        if (string_equals(module->user_kernels.items[i].name, op->kernel)) {
            return;
        }
    }
    PUSH(module->context, &module->user_kernels,
         (UserKernel){op->kernel, write_header(op, call), write_source(op, call)});
}

static Lod passed_lod(const Import *import, SlotPlace from, const Value *value) {
    if (!from.slot || value->shape.rank == 0) {
        return (Lod){0};
    }
    const Content first = input_content(import, from.slot, from.index);
    return first.lod.levels > 0 && first.value->shape.dims[0] == value->shape.dims[0] ? first.lod
                                                                                      : (Lod){0};
}

static void import_user_op(Import *import) {
    const UserOp *op = (const UserOp *)import_frame(import)->importer;
    const UserCall use = user_rule_apply(import, op->kernel, op->path, op->rule);
    const Dim *zero = dim_constant(import->module, 0);
    if (use.call->attributes.count == 1) {
        op_set_integer(use.call, "unused", 0); /* C forbids an empty struct */
    }
    add_kernel(op, use.call);
    op_finish(use.call);
    const Dim **counts = NEW_ARRAY(import->context, const Dim *, use.results.count);
    EACH(i, use.results) {
        const UserResult *result = &use.results.items[i];
        Value *value = result->value;
        if (result->most) {
            ir_check_range(value, zero, dim_plus(result->most, 1), "the count that the op gave");
            counts[i] = dim_min(ir_bind(value, 0, MAX_EXTENT), result->most);
            continue;
        }
        if (result->counted_by >= 0) {
            value =
                ir_subview(value, zero, shape_with(value->shape, 0, counts[result->counted_by]));
        }
        output_with_lod(import, result->place.slot, result->place.index, value,
                        passed_lod(import, use.first_input, value));
    }
}

const Importer *user_op_load(Context *context, UserOpOption option) {
    const Bytes file = file_read(context, option.path);
    if (strlen((const char *)file.data) != file.size) {
        context_fail(context, "%s holds a zero byte, so it is not C source", option.path);
    }
    UserOp *op = NEW(context, UserOp);
    op->importer = (Importer){option.type, .import = import_user_op};
    op->path = option.path;
    op->kernel = kernel_name(context, option.type);
    split_file(context, op, (const char *)file.data);
    return &op->importer;
}
