/* The programs of a phase: those in a saved program's folder, or those that a model.py builds. */
#ifndef CLI_PROJECT_PROGRAMS_H
#define CLI_PROJECT_PROGRAMS_H

#include "cli/options.h"
#include "runner/job.h"

typedef struct Programs {
    const char *main;
    const char *startup; /* NULL if there is none */
    bool has_weights;    /* beside the main program */
    bool is_exported;    /* from a model.py, for training or for inference as was asked */
} Programs;

/* Both set the network's feeds, metrics and summaries. */

/* Takes them from the cache, unless something that the model reads has changed. Then it runs the
 * Python of --python. */
Programs project_export(Context *context, const Options *options, const Config *config, bool trains,
                        Network *network);

Programs project_find_saved(Context *context, Network *network);

#endif
