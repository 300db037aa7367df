#include "expr/template.h"

#include "expr/parser.h"

static const char opener[] = "${";

/* Takes the text up to the next opener, and the expression there. */
static bool take_part(struct scope *scope, struct lexer *lexer, const char **next, struct template_part *part)
{
    const char *start = *next, *opening = strstr(start, opener);
    part->text = (struct slice){start, opening ? (size_t)(opening - start) : strlen(start)};
    if (!opening) {
        *next += part->text.length;
        return true;
    }
    if (!parse_expression(scope, lexer, opening + strlen(opener), "}", &part->expr))
        return false;
    part->is_time = part->expr->type == TYPE_TIME;
    *next = lexer->token.spelling.data + 1;
    return true;
}

bool template_compile(struct scope *scope, struct lexer *lexer, const struct template **compiled)
{
    size_t most_parts = 1;
    for (const char *at = lexer->text; (at = strstr(at, opener)); at++)
        most_parts++;
    struct template *made = arena_zeroed(lexer->arena, 1, sizeof *made + most_parts * sizeof *made->parts);
    for (const char *next = lexer->text; *next;)
        if (!take_part(scope, lexer, &next, &made->parts[made->part_count++]))
            return false;
    *compiled = made;
    return true;
}
