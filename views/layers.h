/* A profile's time, summed by the layers that the model's author wrote. */
#ifndef VIEWS_LAYERS_H
#define VIEWS_LAYERS_H

#include "frontend/source.h"
#include "support/text.h"

typedef struct LayerTime LayerTime;

struct LayerTime {
    const char *name;
    double milliseconds;       /* those of its parts included */
    VECTOR(LayerTime *) parts; /* slowest first */
};

/* The whole model, from the file at `path`, which holds what --profile printed. Fails if that is
 * no profile of this program. */
const LayerTime *layers_read(Context *context, const SourceProgram *program, const char *path);

/* An indented table, without the layers that take under a hundredth of the time. */
void layers_print(Text *text, const LayerTime *model);
void layers_print_json(Text *text, const LayerTime *model);

#endif
