/* Text with expressions in it: "${window_start}, user ${uid}: ${total}". */
#pragma once

#include "expr/expr.h"

struct template_part {
    struct slice text;       /* As the job wrote it. */
    const struct expr *expr; /* What follows the text, or NULL. */
    bool is_time;
};

struct template
{
    size_t part_count;
    struct template_part parts[];
};

struct scope;
struct lexer;

/* Of the lexer's text. The result lives in the lexer's arena. */
bool template_compile(struct scope *scope, struct lexer *lexer, const struct template **compiled);
