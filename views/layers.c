/* A step is labelled with the variable that it computes and the ops that were fused for it. It
 * counts for the layer of its convolution or product, or else of its last op. Paddle 3 saves each
 * op's layer, and earlier releases any name scope. Without either, the variable's name stands in:
 * conv2d_3.tmp_0 counts for conv2d_3, within conv2d. Failing that too, the op's type does. */
#include "views/layers.h"

#include <stdlib.h>
#include <string.h>

#include "views/profile.h"

enum { DEEPEST = 16, MOST_FUSED_OPS = 64 };

/* The op that writes a variable, and the path of its layer. */
typedef struct Writer {
    const SourceOp *op;
    const char *scope;
} Writer;

typedef struct Tree {
    Context *context;
    LayerTime *root;
    Map by_path;
} Tree;

static const char *scope_from_name(Context *context, const char *variable) {
    const int layer = (int)strcspn(variable, ".");
    int kind = layer;
    while (kind > 0 && strchr("_0123456789", variable[kind - 1])) {
        kind--;
    }
    return variable[0] == '%' ? ""
           : kind == layer    ? string_copy(context, variable, (size_t)layer)
                           : string_printf(context, "%.*s/%.*s", kind, variable, layer, variable);
}

/* From each variable, as a profile shows its name, to its Writer. */
static Map find_writers(Context *context, const SourceProgram *program) {
    Map writers = {.context = context};
    EACH(b, program->blocks) {
        const SourceOps ops = program->blocks.items[b]->ops;
        EACH(k, ops) {
            const SourceAttribute *saved = source_find_attribute(ops.items[k], "op_namescope");
            const char *scope = saved && saved->strings.count > 0 ? saved->strings.items[0] : "";
            EACH(slot, ops.items[k]->outputs) {
                const Strings names = ops.items[k]->outputs.items[slot].variables;
                EACH(i, names) {
                    const char *name = string_printable(context, names.items[i]);
                    const char *path =
                        scope[strspn(scope, "/")] ? scope : scope_from_name(context, name);
                    Writer *writer = NEW(context, Writer);
                    *writer = (Writer){ops.items[k], *path ? path : ops.items[k]->type};
                    map_put(&writers, name, writer);
                }
            }
        }
    }
    return writers;
}

static bool is_product(const SourceOp *op) {
    return strstr(op->type, "conv") || strstr(op->type, "matmul") ||
           string_equals(op->type, "mul") || string_equals(op->type, "fc");
}

/* Walks back from a step's last op, through those of the types that its label lists. */
static const Writer *find_heaviest(Context *context, const Map *writers, const Writer *last,
                                   const char *types) {
    VECTOR(const Writer *) fused = {0};
    PUSH(context, &fused, last);
    for (int k = 0; k < fused.count && k < MOST_FUSED_OPS; k++) {
        const SourceOp *op = fused.items[k]->op;
        if (is_product(op)) {
            return fused.items[k];
        }
        EACH(slot, op->inputs) {
            const Strings names = op->inputs.items[slot].variables;
            EACH(i, names) {
                const Writer *before = map_get(writers, string_printable(context, names.items[i]));
                const char *type = before ? before->op->saved_type : NULL;
                if (type && strstr(types, strchr(type, '.') ? strchr(type, '.') + 1 : type)) {
                    PUSH(context, &fused, before);
                }
            }
        }
    }
    return last;
}

static void charge(Tree *tree, const char *scope, double milliseconds) {
    LayerTime *layer = tree->root;
    layer->milliseconds += milliseconds;
    const char *rest = scope + strspn(scope, "/");
    for (int depth = 0; *rest && depth < DEEPEST; depth++, rest += strspn(rest, "/")) {
        const char *name = string_copy(tree->context, rest, strcspn(rest, "/"));
        rest += strlen(name);
        const char *path = string_copy(tree->context, scope, (size_t)(rest - scope));
        LayerTime *part = map_get(&tree->by_path, path);
        if (!part) {
            part = NEW(tree->context, LayerTime);
            part->name = name;
            map_put(&tree->by_path, path, part);
            PUSH(tree->context, &layer->parts, part);
        }
        layer = part;
        layer->milliseconds += milliseconds;
    }
}

static int compare_layers(const void *left, const void *right) {
    const LayerTime *first = *(LayerTime *const *)left;
    const LayerTime *second = *(LayerTime *const *)right;
    return first->milliseconds == second->milliseconds  ? strcmp(first->name, second->name)
           : first->milliseconds > second->milliseconds ? -1
                                                        : 1;
}

static void sort_parts(LayerTime *layer) {
    if (layer->parts.count > 0) {
        qsort((void *)layer->parts.items, (size_t)layer->parts.count, sizeof(LayerTime *),
              compare_layers);
    }
    EACH(k, layer->parts) {
        sort_parts(layer->parts.items[k]);
    }
}

const LayerTime *layers_read(Context *context, const SourceProgram *program, const char *path) {
    const Map writers = find_writers(context, program);
    const ProfileTable table = profile_read_table(context, path);
    Tree tree = {context, NEW(context, LayerTime), {.context = context}};
    tree.root->name = "total";
    int unknown = 0;
    EACH(k, table) {
        const char *label = table.items[k].label;
        const char *end = strstr(label, " = ");
        const Writer *last =
            end ? map_get(&writers, string_copy(context, label, (size_t)(end - label))) : NULL;
        unknown += end && !last;
        charge(&tree, last ? find_heaviest(context, &writers, last, end)->scope : "(in no layer)",
               table.items[k].row.milliseconds);
    }
    /* A few may be a build's own, such as those of a loss that was added. */
    if (2 * unknown > table.count) {
        context_fail(context,
                     "'%s' is the profile of another model: %d of its %d steps are not here", path,
                     unknown, table.count);
    }
    sort_parts(tree.root);
    return tree.root;
}

static void print_layer(Text *text, const LayerTime *layer, double total, int depth) {
    text_printf(text, "%11.4f %5.1f%%  %*s%s\n", layer->milliseconds,
                total > 0 ? 100 * layer->milliseconds / total : 0, 2 * depth, "",
                string_printable(text->context, layer->name));
    for (int k = 0; k < layer->parts.count && layer->parts.items[k]->milliseconds >= total / 100;
         k++) {
        print_layer(text, layer->parts.items[k], total, depth + 1);
    }
}

void layers_print(Text *text, const LayerTime *model) {
    text_printf(text, "%11s %6s  %s\n", "time (ms)", "share", "layer");
    print_layer(text, model, model->milliseconds, 0);
}

void layers_print_json(Text *text, const LayerTime *model) {
    text_append(text, "{\"name\": ");
    text_append_json(text, model->name);
    text_printf(text, ", \"milliseconds\": %.9g, \"parts\": [", model->milliseconds);
    EACH(k, model->parts) {
        text_append(text, k > 0 ? ", " : "");
        layers_print_json(text, model->parts.items[k]);
    }
    text_append(text, "]}");
}
