/* Streams the results to a draft, which takes the file's name at the end. */
#include "runner/dump.h"

#include <errno.h>
#include <string.h>

#include "runner/tensor_text.h"

struct Dump {
    const char *path;
    const char *draft;
    FILE *file;
    Text item;
    bool has_items;
};

static void discard_draft(void *argument) {
    const Dump *dump = argument;
    if (dump->file) {
        fclose(dump->file);
    }
    remove(dump->draft);
}

static void require_written(const Dump *dump, bool is_written) {
    if (!is_written) {
        context_fail(dump->item.context, "cannot write '%s': %s", dump->path, strerror(errno));
    }
}

Dump *dump_start(Context *context, const char *path) {
    Dump *dump = NEW(context, Dump);
    *dump = (Dump){path, string_printf(context, "%s.part", path), .item = {.context = context}};
    directory_create(context, path_parent(context, path));
    context_defer(context, discard_draft, dump);
    dump->file = fopen(dump->draft, "we");
    require_written(dump, dump->file && fputs("[", dump->file) != EOF);
    return dump;
}

void dump_add(Dump *dump, const Network *network) {
    Text *item = &dump->item;
    item->length = 0;
    text_append(item, dump->has_items ? ", {" : "{");
    EACH(i, network->metrics) {
        const char *variable = network->metrics.items[i].variable;
        const pdrt_tensor value = engine_result(item->context, network->engine, variable);
        text_append(item, i > 0 ? ", " : "");
        text_append_json(item, variable);
        text_append(item, ": ");
        text_append_nested(item, &value);
    }
    text_append(item, "}");
    require_written(dump, fputs(text_string(item), dump->file) != EOF);
    dump->has_items = true;
}

const char *dump_finish(Dump *dump) {
    require_written(dump, fputs("]", dump->file) != EOF);
    const bool is_closed = fclose(dump->file) == 0;
    dump->file = NULL;
    require_written(dump, is_closed && rename(dump->draft, dump->path) == 0);
    return dump->path;
}
