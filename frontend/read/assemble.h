/* What the readers share in putting the source form together. */
#ifndef FRONTEND_READ_ASSEMBLE_H
#define FRONTEND_READ_ASSEMBLE_H

#include "frontend/source.h"

/* Ends the message about a program that Paddle cannot have written. */
#define DAMAGED "; the file is damaged, so save the model again"

enum { RANK_LIMIT = 64 };

/* Appends an empty block to the program. */
SourceBlock *assemble_block(Context *context, SourceProgram *program, SourceBlock *parent);
/* Declares a variable of kind SOURCE_OTHER, for the caller to fill in. */
SourceVariable *assemble_variable(Context *context, SourceBlock *block, const char *name);

/* Fails if a declaration has more axes or levels of sequences than any real one. */
void assemble_check_variable(Context *context, const SourceVariable *variable);

/* Each appends one number to both lists of an attribute. */
void assemble_integer(Context *context, SourceAttribute *attribute, int64_t value);
void assemble_real(Context *context, SourceAttribute *attribute, double value);

/* A feed or a fetch, with its place among the others. */
typedef struct Port {
    SourceFetch fetch;
    int64_t column;
    int arrival;
} Port;

typedef VECTOR(Port) Ports;

void assemble_port(Context *context, Ports *ports, SourceFetch fetch, int64_t column);
/* Gives the program its feeds and fetches, by column and then in order of arrival. */
void assemble_interface(Context *context, SourceProgram *program, Ports feeds, Ports fetches);

#endif
