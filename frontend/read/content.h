/* Telling what a file holds from its first bytes. */
#ifndef FRONTEND_READ_CONTENT_H
#define FRONTEND_READ_CONTENT_H

#include "support/file.h"

#define EXPORT_ADVICE "export the model with paddle.jit.save or paddle.static.save_inference_model"

/* The first bytes of a regular file, followed by a zero byte. */
Bytes content_head(Context *context, const char *path);
/* Less the byte order mark that an editor may have put before text. */
Bytes content_without_mark(Bytes contents);
/* Whether a file starts as a JSON object. */
bool content_is_json(Bytes head);
/* Whether a file starts as a tensor that Paddle stored. */
bool content_is_tensor(Bytes head);
/* Whether a file starts as a pickle of protocol 2 to 5. */
bool content_is_pickle(Bytes head);
/* For an empty file, or one of a kind that people mistake for a model or for weights: what it is
 * and what to do, to follow "it is". Otherwise NULL. */
const char *content_mistake(Bytes head);

#endif
