/* Tells apart what a kernel does in registers, and what it leaves to a generated function. */
#ifndef CODEGEN_EPILOGUE_H
#define CODEGEN_EPILOGUE_H

#include "ir/flat_nest.h"

/* The fields of a pdrt_epilogue. Each is NULL or false if it is not needed. */
typedef struct Epilogue {
    const FlatOperand *bias;
    const FlatOperand *residual;
    const Expr *low;
    const Expr *high;
    bool hard_swish;
    const FlatNest *rest;
} Epilogue;

Epilogue epilogue_split(const Nest *nest);

#endif
