/* Preloaded into a job, it makes other threads hear of events late, and keeps the process alive for them
 * after the libraries' destructors have run. A busy machine does the same now and then. */
#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "real.h"

enum {
    LATE_SECONDS = 1
};

static int report_late(int count)
{
    int saved = errno;
    if (gettid() != getpid())
        sleep(LATE_SECONDS);
    errno = saved;
    return count;
}

/* Which of these two libuv calls depends on its version. */
int epoll_pwait(int epfd, struct epoll_event *events, int maxevents, int timeout, const sigset_t *ss)
{
    return report_late(REAL(epoll_pwait)(epfd, events, maxevents, timeout, ss));
}

int epoll_wait(int epfd, struct epoll_event *events, int maxevents, int timeout)
{
    return epoll_pwait(epfd, events, maxevents, timeout, NULL);
}

static void linger(int status, void *context)
{
    (void)status, (void)context;
    sleep(2 * LATE_SECONDS);
}

/* Registered before the handler that runs the destructors, so it runs after them. */
__attribute__((constructor)) static void begin(void)
{
    on_exit(linger, NULL);
}
