/* Recognises a compilation that was done before, without reading the model again.
 *
 * A memo notes every path that the compilation looks at, those that are absent included, and keeps
 * that list in the cache. The state of those paths, with the command line and pdcc itself, then
 * gives a key for the results. */
#ifndef CLI_MEMO_H
#define CLI_MEMO_H

#include "support/hash.h"
#include "support/vector.h"

typedef struct Memo Memo;

/* `words` are the command line's, and `setting` stands for whatever else affects the results. */
Memo *memo_create(Context *context, Strings words, Digest setting);

/* The key that an earlier compilation gave, if nothing has changed since. If something has, it is
 * a key under which nothing is stored. */
Digest memo_recall(const Memo *memo);

/* These enclose the compilation. The second returns false, and no key, if it cannot vouch that the
 * files stayed as they were throughout. */
void memo_begin(Memo *memo);
bool memo_end(Memo *memo, Digest *key);

#endif
