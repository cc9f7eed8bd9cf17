#include "common/rpc/address.h"

#include "common/base/escape.h"

#include <netdb.h>

#define DIGITS "0123456789"
#define NAME_CHARACTERS DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-_"

status *rpc_address_validate(const char *address) {
  bool bracketed = address[0] == '[';
  const char *host = address + bracketed;
  size_t host_size = strspn(host, bracketed ? DIGITS "abcdefABCDEF:." : NAME_CHARACTERS);
  const char *separator = bracketed ? "]:" : ":";
  if (host_size > 0 && strncmp(host + host_size, separator, strlen(separator)) == 0) {
    const char *port = host + host_size + strlen(separator);
    if (*port && !port[strspn(port, DIGITS)] && strtoul(port, NULL, 10) <= UINT16_MAX) return NULL;
  }
  return status_new(STATUS_INVALID_ARGUMENT,
                    "'%s' is not an address; write it as HOST:PORT, like 127.0.0.1:8086",
                    PRINTABLE(bytes_of_string(address)));
}

bytes rpc_address_host(const char *address) {
  return bytes_of(address, (size_t)(strrchr(address, ':') - address));
}

static address_reach reach_of(const struct sockaddr *found) {
  if (found->sa_family == AF_INET) {
    uint32_t ip = ntohl(((const struct sockaddr_in *)found)->sin_addr.s_addr);
    if (ip == INADDR_ANY) return REACH_WILDCARD;
    return ip >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET ? REACH_LOOPBACK : REACH_NETWORK;
  }
  const struct in6_addr *ip = &((const struct sockaddr_in6 *)found)->sin6_addr;
  if (IN6_IS_ADDR_UNSPECIFIED(ip)) return REACH_WILDCARD;
  return IN6_IS_ADDR_LOOPBACK(ip) ? REACH_LOOPBACK : REACH_NETWORK;
}

status *rpc_address_resolve(const char *address, struct addrinfo **out) {
  TRY(rpc_address_validate(address));
  int brackets = address[0] == '[';
  char *host =
      string_format("%.*s", (int)rpc_address_host(address).size - 2 * brackets, address + brackets);
  int error = getaddrinfo(host, strrchr(address, ':') + 1,
                          &(struct addrinfo){.ai_socktype = SOCK_STREAM}, out);
  free(host);
  if (error) {
    return status_new(STATUS_INVALID_ARGUMENT, "cannot resolve %s: %s", address,
                      gai_strerror(error));
  }
  return NULL;
}

status *rpc_address_reach(const char *address, address_reach *out) {
  struct addrinfo *found = NULL;
  TRY(rpc_address_resolve(address, &found));
  *out = REACH_LOOPBACK;
  for (const struct addrinfo *each = found; each; each = each->ai_next) {
    *out = MAX_OF(*out, reach_of(each->ai_addr));
  }
  freeaddrinfo(found);
  return NULL;
}
