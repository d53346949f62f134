/* From a saved program to a module. */
#ifndef FRONTEND_FRONTEND_H
#define FRONTEND_FRONTEND_H

#include "frontend/source.h"
#include "ir/ir.h"

/* The model flags, each as the user typed its value. */
typedef struct FrontendOptions {
    Strings feeds;    /* --feed VAR */
    Strings fetches;  /* --fetch VAR */
    Strings shapes;   /* --shape NAME=1,3,32..960/32,? */
    Strings user_ops; /* --op TYPE=FILE.c */
    bool trains;      /* --train */
    double clip_norm; /* --clip-norm, or 0 */
    int64_t seed;     /* --seed */
    int64_t max_size; /* --max-size, or 0 */
    bool uses_int8;   /* --int8 */
    Strings taps;     /* variables to give as outputs too, where they hold a tensor */
    /* Makes each unsupported op a call of no real kernel, so that the rest can be measured. */
    bool has_stand_ins;
    bool bounds_sequences; /* a feed has no more of them than it may have rows */
} FrontendOptions;

/* Fails if a value is malformed, whatever the model: that is wrong usage. */
void frontend_check_options(Context *context, const FrontendOptions *options);

/* What a program takes and gives once it is cut at the options' feeds and fetches. */
typedef struct FrontendSurvey {
    Strings feeds;
    VECTOR(SourceFetch) fetches;
    VECTOR(const SourceOp *) ops; /* those that the fetches need, from every block */
    Strings unsupported;          /* their types that have no importer, as saved, each once */
} FrontendSurvey;

/* It needs no weights. */
FrontendSurvey frontend_survey(Context *context, const SourceProgram *program,
                               const FrontendOptions *options);

/* Imports a program whose weights have been read. If ops are unsupported, it lists them all. */
Module *frontend_import(Context *context, const SourceProgram *program,
                        const FrontendOptions *options);

/* The Markdown page that lists the supported ops, from the importer tables. */
const char *frontend_describe_ops(Context *context);

#endif
