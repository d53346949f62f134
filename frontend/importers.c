/* Gathers the families' tables of importers, for look-up and for the manual. */
#include "frontend/importers.h"

#include "frontend/frontend.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#define FAMILY(name) extern const Importer name##_importers[];
#include "importer_families.h"
#undef FAMILY

typedef struct Family {
    const char *name;
    const Importer *importers;
} Family;

static const Family families[] = {
#define FAMILY(name) {#name, name##_importers},
#include "importer_families.h"
#undef FAMILY
    {0},
};

Map importers_by_type(Context *context) {
    Map importers = {.context = context};
    for (const Family *family = families; family->name; family++) {
        for (const Importer *importer = family->importers; importer->type; importer++) {
            map_put(&importers, importer->type, importer);
        }
    }
    return importers;
}

static bool any_is_complex(FlowVariables variables) {
    EACH(i, variables) {
        if (variables.items[i]->declaration->is_complex) {
            return true;
        }
    }
    return false;
}

const char *importer_name(Context *context, const FlowOp *op) {
    return any_is_complex(op->reads) || any_is_complex(op->outputs)
               ? string_printf(context, "%s[complex]", op->source->type)
               : op->source->type;
}

const void *importer_supplied(const Map *user_ops, const SourceOp *op) {
    const void *supplied = map_get(user_ops, op->saved_type);
    return supplied ? supplied : map_get(user_ops, op->type);
}

static int compare_types(const void *left, const void *right) {
    return strcmp(((const Importer *)left)->type, ((const Importer *)right)->type);
}

static void describe_family(Text *text, const Family *family) {
    VECTOR(Importer) sorted = {0};
    for (const Importer *importer = family->importers; importer->type; importer++) {
        PUSH(text->context, &sorted, *importer);
    }
    assert(sorted.count > 0);
    qsort(sorted.items, (size_t)sorted.count, sizeof *sorted.items, compare_types);

    enum { LINE_WIDTH = 120 };
    text_printf(text, "\n## %s\n\n", family->name);
    size_t line_start = text->length;
    EACH(i, sorted) {
        const char *type = sorted.items[i].type;
        if (text->length - line_start + strlen(type) + strlen(" ``,") > LINE_WIDTH) {
            text_append(text, "\n");
            line_start = text->length;
        }
        text_printf(text, "%s`%s`%s", text->length > line_start ? " " : "", type,
                    i + 1 < sorted.count ? "," : "\n");
    }
    const char *heading = "\n| Op | Limits |\n|---|---|\n";
    EACH(i, sorted) {
        if (sorted.items[i].limits) {
            text_printf(text, "%s| `%s` | %s |\n", heading, sorted.items[i].type,
                        sorted.items[i].limits);
            heading = "";
        }
    }
}

const char *frontend_describe_ops(Context *context) {
    Text text = {.context = context};
    text_printf(&text,
                "# Supported ops\n\n"
                "pdcc imports %zu op types, listed here by their file under `frontend/ops/`. PIR "
                "ops go by their legacy names.\n`pdcc inspect MODEL` names every op of a model "
                "that is missing, and [a user op](user-ops.md) can supply one.\nThis page is "
                "generated from the importer tables.\n\n"
                "`TYPE[array]` takes a tensor array, and `TYPE[complex]` takes or gives complex "
                "numbers. Any op is "
                "refused if oneDNN's\npasses have fused others into its attributes.\n",
                importers_by_type(context).count);
    for (const Family *family = families; family->name; family++) {
        describe_family(&text, family);
    }
    return text_string(&text);
}
