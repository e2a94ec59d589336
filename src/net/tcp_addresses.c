/* tcp_reachable_addresses() of tcp.h. */
#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <unistd.h>

#include "net/tcp.h"

/* Bridges for containers and guests have the same address on every machine. */
static bool is_outward(const struct ifaddrs *interface)
{
    return interface->ifa_addr && interface->ifa_addr->sa_family == AF_INET &&
           interface->ifa_flags & IFF_UP && !(interface->ifa_flags & IFF_LOOPBACK) &&
           !str_after(interface->ifa_name, "docker") && !str_after(interface->ifa_name, "virbr") &&
           !str_after(interface->ifa_name, "br-") && !str_after(interface->ifa_name, "podman");
}

void tcp_reachable_addresses(const struct address *listener, struct strv *addresses)
{
    struct address address = *listener;
    struct ifaddrs *interfaces = NULL;
    bool wildcard = str_equal(address.host, "0.0.0.0") || str_equal(address.host, "::");
    if (wildcard && getifaddrs(&interfaces) == 0) {
        for (const struct ifaddrs *each = interfaces; each; each = each->ifa_next) {
            const struct sockaddr_in *ipv4 = (const void *)each->ifa_addr;
            if (is_outward(each) &&
                inet_ntop(AF_INET, &ipv4->sin_addr, address.host, sizeof address.host))
                strv_adopt(addresses, address_format(&address));
        }
        freeifaddrs(interfaces);
    }
    if (wildcard)
        gethostname(address.host, sizeof address.host - 1);
    strv_adopt(addresses, address_format(&address));
}
