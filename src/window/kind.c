#include "window/kind.h"

#include "base/key.h"

bool windows_emit(struct windows *windows, struct row *row, const struct accumulator *accumulator,
                  struct error *error)
{
    accumulator_results(windows->aggregator, accumulator, windows->values, &windows->texts);
    row->values = windows->values;
    bool ok = windows->receiver.receive(windows->receiver.context, row, error);
    arena_clear(&windows->texts);
    return ok;
}

bool windows_key_is_sound(struct windows *windows, struct slice key)
{
    struct value part;
    bool sound = true;
    while (sound && key.length > 0)
        sound = key_take(&key, &part, &windows->texts);
    arena_clear(&windows->texts);
    return sound;
}
