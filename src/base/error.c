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
    if (detail && length < sizeof message)
        snprintf(message + length, sizeof message - length, ": %s", detail);
    memcpy(error->message, message, sizeof message);
}

void error_describe(struct error *error, enum error_kind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    describe(error, NULL, format, arguments);
    va_end(arguments);
    error->kind = kind;
}

void error_describe_errno(struct error *error, const char *format, ...)
{
    int cause = errno;
    va_list arguments;
    va_start(arguments, format);
    describe(error, strerror(cause), format, arguments);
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
