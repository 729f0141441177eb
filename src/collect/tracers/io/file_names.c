#include "collect/tracers/io/file_names.h"

#include <arpa/inet.h>
#include <glib.h>
#include <sys/un.h>

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    struct sockaddr_un local;
} Address;

static char *file_name(const char *text)
{
    static const char anonymous[] = "anon_inode:";
    if (!g_str_has_prefix(text, anonymous))
        return g_strdup(*text ? text : "<no name>");
    const char *kind = text + strlen(anonymous);
    kind += *kind == '[';
    return g_strdup_printf("<%.*s>", (int)strcspn(kind, "]"), kind);
}

static const char *protocol_name(int family, int type)
{
    if (family == AF_INET || family == AF_INET6)
        return type == SOCK_STREAM ? "tcp" : type == SOCK_DGRAM ? "udp" : "ip";
    return family == AF_UNIX ? "unix" : family == AF_NETLINK ? "netlink" : "other";
}

// NULL for a socket that is not bound.
static char *address_text(const Address *address, size_t size)
{
    char host[INET6_ADDRSTRLEN];
    int family = address->any.sa_family;
    if (family == AF_INET && address->v4.sin_port && inet_ntop(family, &address->v4.sin_addr, host, sizeof host))
        return g_strdup_printf("%s:%u", host, ntohs(address->v4.sin_port));
    if (family == AF_INET6 && address->v6.sin6_port && inet_ntop(family, &address->v6.sin6_addr, host, sizeof host))
        return g_strdup_printf("[%s]:%u", host, ntohs(address->v6.sin6_port));
    if (family != AF_UNIX || size <= offsetof(struct sockaddr_un, sun_path))
        return NULL;
    const char *path = address->local.sun_path;
    int length = (int)(size - offsetof(struct sockaddr_un, sun_path));
    return *path ? g_strndup(path, length) : g_strdup_printf("@%.*s", length - 1, path + 1);
}

char *rk_io_name(const RkIoNameRecord *record)
{
    if (record->kind == RK_NAME_TEXT) {
        g_autofree char *text = g_strndup(record->bytes, record->size);
        return file_name(text);
    }
    Address address = {.local = {0}};
    size_t size = MIN(record->size, sizeof address.local);
    memcpy(&address, record->bytes, size);
    const char *protocol = protocol_name(address.any.sa_family, record->socket_type);
    g_autofree char *place = address_text(&address, size);
    if (!place)
        return g_strdup_printf("<%s socket>", protocol);
    return g_strdup_printf("<%s %s %s>", protocol, record->kind == RK_NAME_PEER_ADDRESS ? "to" : "on", place);
}
