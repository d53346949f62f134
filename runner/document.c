/* Builds the tree from libyaml's events. */
#include "runner/document.h"

#include <string.h>
#include <sys/stat.h>
#include <yaml.h>

#include "support/map.h"
#include "support/text.h"

/* Merges can multiply a short text, so their total is limited. */
enum { MOST_DEPTH = 64, MOST_MERGED_ENTRIES = 100000, MOST_DOCUMENT_BYTES = 1 << 20 };

typedef struct Reader {
    Context *context;
    const char *path;
    Bytes contents;
    yaml_parser_t parser;
    yaml_event_t event; /* the current one */
    Map anchors;        /* of complete nodes only, so there are no cycles */
    int merged_entries;
} Reader;

static void release_reader(void *argument) {
    Reader *reader = argument;
    yaml_event_delete(&reader->event);
    yaml_parser_delete(&reader->parser);
}

static int line_at(Bytes contents, size_t offset) {
    int line = 1;
    for (size_t i = 0; i < offset && i < contents.size; i++) {
        line += contents.data[i] == '\n';
    }
    return line;
}

static bool is_indented_by_tab(Bytes contents, int line) {
    size_t at = 0;
    for (; line > 1 && at < contents.size; at++) {
        line -= contents.data[at] == '\n';
    }
    while (at < contents.size && contents.data[at] == ' ') {
        at++;
    }
    return at < contents.size && contents.data[at] == '\t';
}

static _Noreturn void fail_to_parse(const Reader *reader) {
    const yaml_parser_t *parser = &reader->parser;
    const char *problem = parser->problem ? parser->problem : "out of memory";
    if (parser->error == YAML_READER_ERROR) {
        context_fail(reader->context, "%s:%d: %s; the file must be text in UTF-8", reader->path,
                     line_at(reader->contents, parser->problem_offset), problem);
    }
    const int line = (int)parser->problem_mark.line + 1;
    if (is_indented_by_tab(reader->contents, line)) {
        context_fail(reader->context, "%s:%d: this line is indented with a tab; YAML needs spaces",
                     reader->path, line);
    }
    const char *within = parser->context
                             ? string_printf(reader->context, " %s from line %d", parser->context,
                                             (int)parser->context_mark.line + 1)
                             : "";
    context_fail(reader->context, "%s:%d: this is not YAML: %s%s", reader->path, line, problem,
                 within);
}

static yaml_event_type_t advance(Reader *reader) {
    yaml_event_delete(&reader->event);
    if (!yaml_parser_parse(&reader->parser, &reader->event)) {
        fail_to_parse(reader);
    }
    return reader->event.type;
}

static const char *copy_name(const Reader *reader, const yaml_char_t *name) {
    return name ? string_printf(reader->context, "%s", (const char *)name) : NULL;
}

static void read_scalar(const Reader *reader, Node *node) {
    static const char *const nulls[] = {"", "~", "null", "Null", "NULL"};
    const yaml_event_t *event = &reader->event;
    const bool is_plain = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    node->kind = NODE_SCALAR;
    node->text = string_copy(reader->context, (const char *)event->data.scalar.value,
                             event->data.scalar.length);
    if (strlen(node->text) != event->data.scalar.length) {
        context_fail(reader->context, "%s:%d: a value cannot hold a zero byte", reader->path,
                     node->line);
    }
    for (size_t i = 0; is_plain && i < COUNT_OF(nulls); i++) {
        node->kind = string_equals(node->text, nulls[i]) ? NODE_NULL : node->kind;
    }
    digest_add_string(&node->digest, is_plain ? "plain" : "quoted");
    digest_add_string(&node->digest, node->text);
}

static const Node *read_node(Reader *reader, int depth);

static void read_list(Reader *reader, Node *node, int depth) {
    node->kind = NODE_LIST;
    digest_add_string(&node->digest, "list");
    while (advance(reader) != YAML_SEQUENCE_END_EVENT) {
        const Node *item = read_node(reader, depth + 1);
        PUSH(reader->context, &node->items, item);
        digest_add(&node->digest, &item->digest, sizeof item->digest);
    }
}

/* `places` holds each key's index among the entries. */
static Entry *add_entry(const Reader *reader, Node *node, Map *places, Entry entry) {
    const int *place = map_get(places, entry.key);
    if (place) {
        return &node->entries.items[*place];
    }
    map_put(places, entry.key, COPY_ARRAY(reader->context, int, &node->entries.count, 1));
    PUSH(reader->context, &node->entries, entry);
    return NULL;
}

static void merge(Reader *reader, Node *node, Map *places, const Node *source) {
    if (source->kind != NODE_MAPPING) {
        context_fail(reader->context, "%s:%d: only mappings can be merged with <<", reader->path,
                     node->line);
    }
    reader->merged_entries += source->entries.count + 1;
    if (reader->merged_entries > MOST_MERGED_ENTRIES) {
        context_fail(reader->context, "%s:%d: more than %d keys are merged with <<", reader->path,
                     node->line, MOST_MERGED_ENTRIES);
    }
    EACH(i, source->entries) {
        add_entry(reader, node, places, source->entries.items[i]);
    }
}

static void read_mapping(Reader *reader, Node *node, int depth) {
    Map places = {.context = reader->context};
    const Node *merged = NULL;
    node->kind = NODE_MAPPING;
    while (advance(reader) != YAML_MAPPING_END_EVENT) {
        const Node *key = read_node(reader, depth + 1);
        if (!key->text) {
            context_fail(reader->context,
                         "%s:%d: a key must be text; a value that starts with { needs quotes",
                         reader->path, key->line);
        }
        advance(reader);
        const Node *value = read_node(reader, depth + 1);
        if (string_equals(key->text, "<<")) {
            merged = value;
            continue;
        }
        Entry *earlier = add_entry(reader, node, &places, (Entry){key->text, key->line, 0, value});
        if (earlier) {
            *earlier = (Entry){key->text, key->line, earlier->line, value};
        }
    }
    if (merged && merged->kind != NODE_LIST) {
        merge(reader, node, &places, merged);
    }
    for (int i = 0; merged && i < merged->items.count; i++) {
        merge(reader, node, &places, merged->items.items[i]);
    }
    digest_add_string(&node->digest, "mapping");
    EACH(i, node->entries) {
        digest_add_string(&node->digest, node->entries.items[i].key);
        digest_add(&node->digest, &node->entries.items[i].value->digest, sizeof(Digest));
    }
}

/* The node that starts with the current event. */
static const Node *read_node(Reader *reader, int depth) {
    const yaml_event_t *event = &reader->event;
    const int line = (int)event->start_mark.line + 1;
    if (depth > MOST_DEPTH) {
        context_fail(reader->context, "%s:%d: values nest more than %d deep", reader->path, line,
                     MOST_DEPTH);
    }
    if (event->type == YAML_ALIAS_EVENT) {
        const char *name = (const char *)event->data.alias.anchor;
        const Node *target = map_get(&reader->anchors, name);
        if (!target) {
            context_fail(reader->context, "%s:%d: no anchor &%s comes before this alias",
                         reader->path, line, name);
        }
        return target;
    }
    Node *node = NEW(reader->context, Node);
    node->line = line;
    const char *anchor = NULL;
    if (event->type == YAML_SCALAR_EVENT) {
        anchor = copy_name(reader, event->data.scalar.anchor);
        read_scalar(reader, node);
    } else if (event->type == YAML_SEQUENCE_START_EVENT) {
        anchor = copy_name(reader, event->data.sequence_start.anchor);
        read_list(reader, node, depth);
    } else {
        anchor = copy_name(reader, event->data.mapping_start.anchor);
        read_mapping(reader, node, depth);
    }
    if (anchor) {
        map_put(&reader->anchors, anchor, node);
    }
    return node;
}

Bytes document_read(Context *context, const char *path) {
    struct stat status;
    if (stat(path, &status) == 0 && status.st_size > MOST_DOCUMENT_BYTES) {
        context_fail(context,
                     "%s is too large to be a config: it has %jd bytes, and the limit is %d MiB",
                     path, (intmax_t)status.st_size, MOST_DOCUMENT_BYTES >> 20);
    }
    return file_read(context, path);
}

const Node *document_parse(Context *context, const char *path, Bytes contents) {
    static const unsigned char byte_order_mark[] = {0xEF, 0xBB, 0xBF};
    if (contents.size >= 3 && memcmp(contents.data, byte_order_mark, 3) == 0) {
        contents = (Bytes){contents.data + 3, contents.size - 3};
    }
    Reader *reader = NEW(context, Reader);
    *reader = (Reader){
        .context = context, .path = path, .contents = contents, .anchors = {.context = context}};
    context_defer(context, release_reader, reader);
    if (!yaml_parser_initialize(&reader->parser)) {
        context_fail(context, "out of memory while reading %s", path);
    }
    yaml_parser_set_input_string(&reader->parser, contents.size ? contents.data : byte_order_mark,
                                 contents.size);
    advance(reader);
    if (advance(reader) == YAML_STREAM_END_EVENT) {
        return COPY_ARRAY(context, Node, (&(Node){.kind = NODE_NULL, .line = 1}), 1);
    }
    advance(reader);
    const Node *root = read_node(reader, 0);
    advance(reader);
    if (advance(reader) != YAML_STREAM_END_EVENT) {
        context_fail(context, "%s:%d: a second document starts here, and a config has only one",
                     path, (int)reader->event.start_mark.line + 1);
    }
    return root;
}

const Node *node_get(const Node *node, const char *key) {
    for (int i = 0; node && i < node->entries.count; i++) {
        const Entry *entry = &node->entries.items[i];
        if (string_equals(entry->key, key)) {
            return entry->value->kind == NODE_NULL ? NULL : entry->value;
        }
    }
    return NULL;
}

/* A name may itself hold dots. */
static const Node *follow_if_named(const Node *child, const char *name, const char *path) {
    if (!name || !string_starts_with(path, name)) {
        return NULL;
    }
    const char *rest = path + strlen(name);
    return *rest == '\0' ? child : *rest == '.' ? node_follow(child, rest + 1) : NULL;
}

const Node *node_follow(const Node *node, const char *path) {
    const Node *found = NULL;
    for (int i = 0; !found && i < node->entries.count; i++) {
        found = follow_if_named(node->entries.items[i].value, node->entries.items[i].key, path);
    }
    for (int i = 0; !found && i < node->items.count; i++) {
        const Node *name = node_get(node->items.items[i], "name");
        found = follow_if_named(node->items.items[i], name ? name->text : NULL, path);
    }
    return found;
}
