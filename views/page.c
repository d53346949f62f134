/* Fills the template in page/ with its style, its scripts, and the model as JSON; page/model.js
 * describes that. A model's names reach the page nowhere else, and never with a bare `<`, so they
 * cannot end their element. */
#include "views/page.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

#include "codegen/embedded_text.h"
#include "support/text.h"
#include "views/profile.h"
#include "views/step_code.h"
#include "views/summary.h"
#include "views/timeline.h"
#include "views/units.h"

#define PAGE_DIRECTORY "views/page/"

struct Page {
    Context *context;
    const char *title;
    const char *problem;
    Strings strings; /* each is in the page once, and known by its number */
    Map string_numbers;
    Text facts;
    Text stages;
    Text schedule;
    Graph graph;       /* of the last stage */
    const char *nodes; /* the same, as JSON */
};

static int intern(Page *page, const char *string) {
    int *number = map_get(&page->string_numbers, string);
    if (!number) {
        number = COPY_ARRAY(page->context, int, &page->strings.count, 1);
        map_put(&page->string_numbers, string, number);
        PUSH(page->context, &page->strings, string);
    }
    return *number;
}

/* Starts an item of a list that `text` holds alone, or has just opened. */
static void separate(Text *text) {
    const bool is_first = text->length == 0 || text->characters[text->length - 1] == '[';
    text_append(text, is_first ? "" : ",");
}

static void append_interned(Page *page, Text *text, Strings strings) {
    text_append(text, "[");
    EACH(i, strings) {
        text_printf(text, "%s%d", i > 0 ? "," : "", intern(page, strings.items[i]));
    }
    text_append(text, "]");
}

static void append_strings(Text *text, int count, const char *const *strings) {
    text_append(text, "[");
    for (int i = 0; i < count; i++) {
        separate(text);
        text_append_json(text, strings[i]);
    }
    text_append(text, "]");
}

Page *page_create(Context *context, const char *title) {
    Page *page = NEW(context, Page);
    *page = (Page){context, title, "", .string_numbers = {.context = context}, .nodes = ""};
    page->facts = page->stages = page->schedule = (Text){.context = context};
    return page;
}

void page_add_fact(Page *page, const char *name, const char *value, const char *note) {
    separate(&page->facts);
    append_strings(&page->facts, 3, (const char *const[]){name, value, note});
}

void page_add_problem(Page *page, const char *message) {
    page->problem =
        string_printf(page->context, "%s%s%s", page->problem, *page->problem ? "\n" : "", message);
}

static void append_node(Page *page, Text *text, const GraphNode *node) {
    const char *const strings[] = {node->title, node->origin, node->type, node->text};
    separate(text);
    text_printf(text, "[%d,%d,", node->kind, node->depth);
    for (size_t i = 0; i < COUNT_OF(strings); i++) {
        text_printf(text, "%d,", intern(page, strings[i]));
    }
    append_interned(page, text, node->names);
    EACH(i, node->inputs) {
        text_printf(text, ",%" PRId64, node->inputs.items[i]);
    }
    text_append(text, "]");
}

void page_add_stage(Page *page, const char *name, Graph graph) {
    Text nodes = {.context = page->context};
    text_append(&nodes, "[");
    EACH(i, graph.nodes) {
        append_node(page, &nodes, &graph.nodes.items[i]);
    }
    text_append(&nodes, "]");
    const bool is_same = string_equals(page->nodes, text_string(&nodes));
    page->graph = graph;
    page->nodes = text_string(&nodes);
    separate(&page->stages);
    text_printf(&page->stages, "\n[%d,%s]", intern(page, name), is_same ? "null" : page->nodes);
}

static void append_steps(Page *page, Module *module, const char *prefix, const char *profile) {
    Text *text = &page->schedule;
    const Steps steps = steps_generate(module);
    const StepCode *codes = step_code_cut(page->context, &steps, prefix);
    const ProfileRow *rows = profile ? profile_read(page->context, profile, steps.labels) : NULL;
    double milliseconds = 0;
    text_append(text, ",\n\"steps\":[");
    EACH(i, steps.labels) {
        separate(text);
        text_printf(text, "[%d,%d,%d,", graph_find(&page->graph, steps.ops.items[i]),
                    intern(page, steps.labels.items[i]),
                    intern(page, codes[i].statements ? codes[i].statements : ""));
        append_interned(page, text, codes[i].functions);
        if (rows) {
            text_printf(text, ",%.6g,%.6g,%.6g,%.6g", rows[i].milliseconds, rows[i].gigaflops,
                        rows[i].bytes, rows[i].calls);
            milliseconds += rows[i].milliseconds;
        }
        text_append(text, "]");
    }
    text_append(text, "]");
    if (rows) {
        page_add_fact(page, "Time", string_printf(page->context, "%.3f ms", milliseconds),
                      "a run, as profiled");
    }
}

static void append_memory(Page *page, const Module *module) {
    Text *text = &page->schedule;
    const Timeline timeline = timeline_create(module);
    const char *sizes = summary_guess_inputs(module);
    text_printf(text, ",\n\"memory\":{\"sizes\":%d,\"bytes\":%.15g,\"steps\":[",
                intern(page, sizes), timeline.arena_bytes);
    EACH(i, timeline.steps) {
        separate(text);
        text_printf(text, "%d", graph_find(&page->graph, timeline.steps.items[i]));
    }
    text_append(text, "],\"buffers\":[");
    EACH(i, timeline.buffers) {
        const TimedBuffer *buffer = timeline.buffers.items[i];
        separate(text);
        text_printf(text, "[%d,%d,%.15g,%.15g]", buffer->first, buffer->last, buffer->offset,
                    buffer->bytes);
    }
    text_append(text, "]}");
    page_add_fact(page, "Activations", units_bytes(page->context, timeline.arena_bytes),
                  string_printf(page->context, "at %s", sizes));
}

void page_add_schedule(Page *page, Module *module, const char *prefix, const char *profile) {
    append_memory(page, module);
    append_steps(page, module, prefix, profile);
}

static void append_model(Text *html, const Page *page) {
    Text json = {.context = page->context};
    text_append(&json, "{\"title\":");
    text_append_json(&json, page->title);
    text_append(&json, ",\"problem\":");
    text_append_json(&json, page->problem);
    text_append(&json, ",\"kinds\":");
    append_strings(&json, NODE_KIND_COUNT, node_kind_names);
    text_printf(&json,
                ",\n\"facts\":[%s],\n\"stages\":[%s]%s,\n\"strings\":", text_string(&page->facts),
                text_string(&page->stages), text_string(&page->schedule));
    append_strings(&json, page->strings.count, page->strings.items);
    text_append(&json, "}");
    for (const char *at = text_string(&json); *at;) {
        const size_t length = strcspn(at, "<");
        text_append_bytes(html, at, length);
        text_append(html, at[length] ? "\\u003c" : "");
        at += length + (at[length] != '\0');
    }
}

static const char *page_file(Context *context, const char *name, size_t length) {
    return embedded_text(string_printf(context, PAGE_DIRECTORY "%.*s", (int)length, name));
}

/* In the template, {{model}} stands for the JSON, and {{NAME}} for that file. */
const char *page_print(const Page *page) {
    Text html = {.context = page->context};
    const char *at = embedded_text(PAGE_DIRECTORY "page.html");
    for (const char *mark = strstr(at, "{{"); mark; mark = strstr(at, "{{")) {
        const char *end = strstr(mark, "}}");
        assert(end);
        text_append_bytes(&html, at, (size_t)(mark - at));
        if (string_starts_with(mark, "{{model}}")) {
            append_model(&html, page);
        } else {
            text_append(&html, page_file(page->context, mark + 2, (size_t)(end - mark) - 2));
        }
        at = end + 2;
    }
    text_append(&html, at);
    return text_string(&html);
}
