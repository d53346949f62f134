/* A program cut at its feeds and fetches. */
#ifndef FRONTEND_SURVEY_H
#define FRONTEND_SURVEY_H

#include "frontend/flow.h"
#include "frontend/frontend.h"

/* Marks the needed ops in `flow`. */
FrontendSurvey survey_flow(Flow *flow, const FrontendOptions *options);
/* Such as "a, b and 12 more". */
const char *survey_list_names(Context *context, Strings names);

#endif
