/* A YAML document as a tree that knows its lines. Aliases and merges are resolved. */
#ifndef RUNNER_DOCUMENT_H
#define RUNNER_DOCUMENT_H

#include "support/file.h"
#include "support/hash.h"

typedef enum NodeKind { NODE_NULL, NODE_SCALAR, NODE_LIST, NODE_MAPPING } NodeKind;

typedef struct Node Node;

typedef struct Entry {
    const char *key;
    int line;
    int earlier_line; /* of an equal key that this one replaces, or 0 */
    const Node *value;
} Entry;

struct Node {
    NodeKind kind;
    int line;
    const char *text;           /* of a scalar */
    VECTOR(const Node *) items; /* of a list */
    VECTOR(Entry) entries;      /* of a mapping, each key once */
    Digest digest;              /* of the content, whatever its layout and comments */
};

/* The contents of a file. One that is too large for a document is refused unread. */
Bytes document_read(Context *context, const char *path);

/* `path` is for messages. An empty document gives a null node. */
const Node *document_parse(Context *context, const char *path, Bytes contents);

/* The value of a key. It is NULL if that is absent or null, or if `node` is no mapping. */
const Node *node_get(const Node *node, const char *key);

/* Follows a path such as "dataset.train.batch_size", in which a list's items go by their `name`. */
const Node *node_follow(const Node *node, const char *path);

#endif
