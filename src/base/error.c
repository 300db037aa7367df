#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void describe(struct error *error, const char *detail, const char *format, va_list arguments)
{
    /* The arguments and the detail may point into the message being replaced. */
    char message[sizeof error->message];
    size_t length = (size_t)vsnprintf(message, sizeof message, format, arguments);
    if (*detail && length < sizeof message)
        snprintf(message + length, sizeof message - length, ": %s", detail);
    memcpy(error->message, message, sizeof message);
}

void error_describe(struct error *error, enum error_kind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    describe(error, "", format, arguments);
    va_end(arguments);
    error->kind = kind;
}

/* For the causes whose cure is the same wherever they strike. */
static const char *cure_for(int cause)
{
    if (cause == ENOSPC || cause == EDQUOT)
        return "; free some space there, then run the same command again";
    if (cause == EFBIG)
        return "; raise the limit on file size (ulimit -f), or roll the output";
    return cause == EMFILE ? "; raise the limit on open files (ulimit -n)" : "";
}

void error_describe_errno(struct error *error, const char *format, ...)
{
    int cause = errno;
    va_list arguments;
    va_start(arguments, format);
    char detail[256];
    snprintf(detail, sizeof detail, "%s%s", strerror(cause), cure_for(cause));
    describe(error, detail, format, arguments);
    va_end(arguments);
    error->kind = ERROR_FAILED;
    errno = cause;
}

void error_add_context(struct error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    describe(error, error->message, format, arguments);
    va_end(arguments);
}
