// Counts the distinct lines of its input, whatever their case. docs/tutorial.md finds out why it is slow.
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BUCKETS = 65536 };

typedef struct Entry {
    struct Entry *next;
    char *key;
} Entry;

static Entry *table[BUCKETS];

static Entry **bucket_of(const char *key)
{
    unsigned hash = 0;
    for (; *key; key++)
        hash += *key;
    return &table[hash % BUCKETS];
}

static Entry *find(Entry *entry, const char *key)
{
    while (entry && strcmp(entry->key, key) != 0)
        entry = entry->next;
    return entry;
}

static char *lowered(const char *line)
{
    char *key = strdup(line);
    if (!key)
        abort();
    for (char *at = key; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return key;
}

static int is_new(const char *line)
{
    char *key = lowered(line);
    Entry **bucket = bucket_of(key);
    if (find(*bucket, key))
        return 0;
    Entry *entry = malloc(sizeof *entry);
    if (!entry)
        abort();
    *entry = (Entry){*bucket, key};
    *bucket = entry;
    return 1;
}

static void clear(void)
{
    for (int i = 0; i < BUCKETS; i++) {
        for (Entry *entry = table[i], *next; entry; entry = next) {
            next = entry->next;
            free(entry->key);
            free(entry);
        }
    }
}

int main(void)
{
    int distinct = 0;
    for (char line[256]; fgets(line, sizeof line, stdin);)
        distinct += is_new(line);
    clear();
    printf("%d distinct lines\n", distinct);
    return 0;
}
