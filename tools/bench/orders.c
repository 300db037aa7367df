/* Writes a benchmark's input: orders SHAPE COUNT [CARDS] > FILE. The same arguments give the same bytes.
 *
 * There are 50,000 orders to a second of event time, each up to 2 s out of order, from 10,000 users
 * with 8 million cards. The shapes hold the same orders:
 *
 *     plain    flat JSON with integer keys and times
 *     varied   JSON with string keys, ISO 8601 times, and the members in a random order
 *     nested   JSON with the key and the amount inside objects
 *     skewed   as plain, but a few users place most orders
 *     csv      as plain, in CSV */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    USERS = 10000,
    ORDERS_A_MILLISECOND = 50,
    DISORDER_MS = 2000,
    MEMBERS = 6,
    MEMBER_BYTES = 64,
};

struct order {
    uint64_t id, uid, card, money, time_ms;
    const char *channel;
};

/* SplitMix64. */
static uint64_t draw(uint64_t *state)
{
    uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

static void print_plain(const struct order *order)
{
    printf("{\"order_id\":\"%016" PRIx64 "\",\"uid\":%" PRIu64 ",\"card\":%" PRIu64
           ",\"channel\":\"%s\",\"money\":%" PRIu64 ",\"ts\":%" PRIu64 "}\n",
           order->id, order->uid, order->card, order->channel, order->money, order->time_ms);
}

static void print_varied(const struct order *order)
{
    char members[MEMBERS][MEMBER_BYTES], date[24];
    struct tm parts;
    strftime(date, sizeof date, "%FT%T", gmtime_r(&(time_t){(time_t)(order->time_ms / 1000)}, &parts));
    snprintf(members[0], MEMBER_BYTES, "\"order_id\":\"%016" PRIx64 "\"", order->id);
    snprintf(members[1], MEMBER_BYTES, "\"uid\":\"user-%" PRIu64 "\"", order->uid);
    snprintf(members[2], MEMBER_BYTES, "\"card\":%" PRIu64, order->card);
    snprintf(members[3], MEMBER_BYTES, "\"channel\":\"%s\"", order->channel);
    snprintf(members[4], MEMBER_BYTES, "\"money\":%" PRIu64, order->money);
    snprintf(members[5], MEMBER_BYTES, "\"ts\":\"%s.%03" PRIu64 "Z\"", date, order->time_ms % 1000);

    uint64_t state = order->id;
    size_t unprinted[MEMBERS] = {0, 1, 2, 3, 4, 5};
    for (size_t left = MEMBERS; left > 0; left--) {
        size_t *chosen = &unprinted[draw(&state) % left];
        putchar(left == MEMBERS ? '{' : ',');
        fputs(members[*chosen], stdout);
        *chosen = unprinted[left - 1];
    }
    puts("}");
}

static void print_nested(const struct order *order)
{
    printf("{\"order_id\":\"%016" PRIx64 "\",\"user\":{\"uid\":%" PRIu64 ",\"tags\":[\"%s\",\"new\"]},"
           "\"payment\":{\"card\":%" PRIu64 ",\"money\":%" PRIu64 "},\"ts\":%" PRIu64 "}\n",
           order->id, order->uid, order->channel, order->card, order->money, order->time_ms);
}

/* The chance of a user falls about as the inverse of its number. */
static void print_skewed(const struct order *order)
{
    struct order skewed = *order;
    skewed.uid >>= order->id % 14;
    print_plain(&skewed);
}

static void print_csv(const struct order *order)
{
    printf("%016" PRIx64 ",%" PRIu64 ",%" PRIu64 ",%s,%" PRIu64 ",%" PRIu64 "\n", order->id, order->uid,
           order->card, order->channel, order->money, order->time_ms);
}

static const struct shape {
    const char *name, *header;
    void (*print)(const struct order *order);
} shapes[] = {
    {"plain", "", print_plain},
    {"varied", "", print_varied},
    {"nested", "", print_nested},
    {"skewed", "", print_skewed},
    {"csv", "order_id,uid,card,channel,money,ts\n", print_csv},
};

static void print_orders(const struct shape *shape, uint64_t count, uint64_t cards)
{
    static const char *const channels[] = {"web", "ios", "android", "store"};
    uint64_t state = 1;
    fputs(shape->header, stdout);
    for (uint64_t i = 0; i < count; i++) {
        struct order order;
        order.id = draw(&state);
        order.uid = draw(&state) % USERS;
        order.card = draw(&state) % cards;
        order.money = draw(&state) % 101;
        order.channel = channels[draw(&state) % 4];
        order.time_ms = UINT64_C(1717171202000) + i / ORDERS_A_MILLISECOND - draw(&state) % DISORDER_MS;
        shape->print(&order);
    }
}

int main(int count, char **arguments)
{
    uint64_t cards = count > 3 ? strtoull(arguments[3], NULL, 10) : 8000000;
    for (size_t i = 0; count > 2 && cards > 0 && i < sizeof shapes / sizeof *shapes; i++) {
        if (strcmp(arguments[1], shapes[i].name) == 0) {
            print_orders(&shapes[i], strtoull(arguments[2], NULL, 10), cards);
            return fflush(stdout) != 0 || ferror(stdout);
        }
    }
    fputs("usage: orders plain|varied|nested|skewed|csv COUNT [CARDS] > FILE\n", stderr);
    return 2;
}
